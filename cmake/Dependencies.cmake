find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Each folder of src/ names the pkg-config modules that it needs.
find_package(PkgConfig REQUIRED)
pkg_check_modules(ncursesw REQUIRED IMPORTED_TARGET ncursesw)

if(COLLECT_BPF)
  pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.0)
  find_program(COLLECT_CLANG clang REQUIRED)
  # Ubuntu's bpftool command is a wrapper that insists on the running kernel's own version.
  file(GLOB ubuntu_tools /usr/lib/linux-tools/*)
  find_program(COLLECT_BPFTOOL bpftool HINTS ${ubuntu_tools} /usr/sbin REQUIRED)
endif()

# Debian's package has no CMake configuration, and its releases differ in where the header is.
find_path(CONCURRENTQUEUE_INCLUDE_DIR concurrentqueue.h REQUIRED
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel)
add_library(concurrentqueue INTERFACE IMPORTED)
target_include_directories(concurrentqueue INTERFACE ${CONCURRENTQUEUE_INCLUDE_DIR})
