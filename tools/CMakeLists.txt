file(GLOB_RECURSE sources CONFIGURE_DEPENDS collect/*.cpp)
add_executable(collect_command ${sources})
set_target_properties(collect_command PROPERTIES OUTPUT_NAME collect)
target_include_directories(collect_command PRIVATE collect)
target_link_libraries(collect_command PRIVATE
  collect_internal nlohmann_json::nlohmann_json PkgConfig::ncursesw)
install(TARGETS collect_command)

# A sanitizer's runtime would add events of its own, so those builds use a plain build's workloads.
if(NOT COLLECT_SANITIZE)
  add_library(stress_main OBJECT stress/main.cpp stress/scheduler_workloads.cpp
    stress/wait_workloads.cpp)
  target_compile_options(stress_main PRIVATE -fno-omit-frame-pointer)
  target_link_libraries(stress_main PUBLIC CLI11::CLI11 fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

  add_executable(collect-stress stress/workloads.cpp)
  target_compile_options(collect-stress PRIVATE -fno-omit-frame-pointer)
  target_link_libraries(collect-stress PRIVATE stress_main)
  install(TARGETS collect-stress)

  foreach(plugin stress_first stress_second)
    add_library(${plugin} MODULE stress/plugin.cpp)
    target_compile_definitions(${plugin} PRIVATE STRESS_PLUGIN_FUNCTION=${plugin})
    target_compile_options(${plugin} PRIVATE -fno-omit-frame-pointer)
    set_target_properties(${plugin} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    add_dependencies(collect-stress ${plugin})
  endforeach()
endif()
