find_package(GTest REQUIRED)
# The distribution's Python first: that is the one which has its pytest package.
find_program(COLLECT_PYTHON python3 HINTS /usr/bin REQUIRED)
set(COLLECT_WORKLOADS ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} CACHE PATH "Where collect-stress is")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources} support/main.cpp)
target_include_directories(unit_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(unit_tests PRIVATE collect_internal GTest::gtest)
# Optimizing the tests would only make the build slower.
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzzer.cpp)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  # Other builds have the target only so that the linters know how it is compiled.
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE collect_internal)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
endforeach()

if(NOT COLLECT_SANITIZE)
  add_library(faults MODULE support/faults.cpp)
  add_library(fake_pmu MODULE support/fake_pmu/machine.cpp support/fake_pmu/rules.cpp
    support/fake_pmu/preload.cpp)
  foreach(preloaded faults fake_pmu)
    set_target_properties(${preloaded} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    target_link_libraries(${preloaded} PRIVATE ${CMAKE_DL_LIBS})
  endforeach()

  add_executable(load-bpf-program guest/load_bpf_program.cpp)

  add_executable(collect-stress-nofp ${PROJECT_SOURCE_DIR}/tools/stress/workloads.cpp)
  target_compile_options(collect-stress-nofp PRIVATE -O2 -fomit-frame-pointer)
  target_link_libraries(collect-stress-nofp PRIVATE stress_main)
endif()

set(pytest ${COLLECT_PYTHON} -B -m pytest -q -ra -p no:cacheprovider
  --collect=$<TARGET_FILE:collect_command> --workloads=${COLLECT_WORKLOADS})
if(COLLECT_SANITIZE)
  set(wanted "not plain_build")
  if(COLLECT_SANITIZE STREQUAL "thread")
    string(APPEND wanted " and not one_thread")
  endif()
  list(APPEND pytest -m ${wanted})
  set(suites end_to_end soak)
else()
  set(suites end_to_end soak package guest)
endif()
foreach(suite ${suites})
  add_test(NAME ${suite} COMMAND ${pytest} ${suite})
endforeach()
set(sanitizer_options
  TSAN_OPTIONS=halt_on_error=1:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan.supp
  LSAN_OPTIONS=print_suppressions=0:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp)
set_tests_properties(unit ${suites} PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  RUN_SERIAL ON
  TIMEOUT 3600
  ENVIRONMENT "${sanitizer_options}")
# These may be asked to run for an hour or more, and have a limit for each test or trial.
set_tests_properties(soak end_to_end PROPERTIES TIMEOUT 0)
