collect_folder(HALF common
  USES os format
  MODULES libelf)

# libpfm4 has no pkg-config file. Only its header is needed here, and that has its own copy of
# linux/perf_event.h, so the file that includes it is compiled alone.
find_path(LIBPFM_INCLUDE_DIR perfmon/pfmlib.h REQUIRED)
target_include_directories(collect_event SYSTEM PRIVATE ${LIBPFM_INCLUDE_DIR})
set_source_files_properties(vendor_events.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
