cmake_minimum_required(VERSION 3.22)
project(collect VERSION 0.1.0 DESCRIPTION "A Linux perf event recorder that loses nothing" LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(COLLECT_WERROR "Treat compiler warnings as errors" OFF)
include(CMakeDependentOption)
cmake_dependent_option(COLLECT_BPF "Capture tracepoints by BPF; needs libbpf, clang and bpftool" ON
  "CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64" OFF)
set(COLLECT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/CompileOptions.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)
include(cmake/Folder.cmake)
include(cmake/SyscallNames.cmake)

add_subdirectory(src)
add_subdirectory(tools)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(tools/package)
  include(cmake/Packaging.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT COLLECT_SANITIZE)
  add_subdirectory(perf-scripts)
endif()

if(BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
  enable_testing()
  add_subdirectory(tests)
endif()
