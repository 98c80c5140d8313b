collect_folder(HALF reading
  USES os format event decode symbols analysis/profile analysis/waits
  MODULES libtraceevent
  LIBRARIES nlohmann_json::nlohmann_json)

collect_write_syscall_names(${CMAKE_CURRENT_BINARY_DIR}/syscall_names.inc)
target_include_directories(collect_export_text PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
