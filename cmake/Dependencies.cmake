find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(liburing REQUIRED IMPORTED_TARGET liburing)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw)
pkg_check_modules(ncursesw REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(libtraceevent REQUIRED IMPORTED_TARGET libtraceevent)

set(collect_modules liburing libzstd libelf libdw libtraceevent)
if(COLLECT_BPF)
  pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.0)
  list(APPEND collect_modules libbpf)
  find_program(COLLECT_CLANG clang REQUIRED)
  # Ubuntu's bpftool command is a wrapper that insists on the running kernel's own version.
  file(GLOB ubuntu_tools /usr/lib/linux-tools/*)
  find_program(COLLECT_BPFTOOL bpftool HINTS ${ubuntu_tools} /usr/sbin REQUIRED)
endif()
list(JOIN collect_modules " " collect_modules)

# Debian's package has no CMake configuration, and its releases differ in where the header is.
find_path(CONCURRENTQUEUE_INCLUDE_DIR concurrentqueue.h REQUIRED
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel)
add_library(concurrentqueue INTERFACE IMPORTED)
target_include_directories(concurrentqueue INTERFACE ${CONCURRENTQUEUE_INCLUDE_DIR})
