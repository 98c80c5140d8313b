# What the benchmarks need besides the command. Neither is installed.
foreach(name discard simulate)
  add_executable(collect-${name} ${name}.cpp)
  target_link_libraries(collect-${name} PRIVATE collect_internal)
endforeach()
