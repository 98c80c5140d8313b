# Makes the current folder of src/ a target, collect_<path>, whose objects go into the library.
# The public library has no use for analyses and exports, so those go into collect_internal.
#
#   HALF       common, recording, reading or top
#   USES       the other folders whose headers it may include
#   MODULES    the pkg-config modules that it needs
#   LIBRARIES  the other outside libraries whose headers it needs
#
# .ci/layers.py reads these calls, and checks every #include against them.
function(collect_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" HALF "USES;MODULES;LIBRARIES")
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE / _ target collect_${folder})
  set(library collect)
  if(folder MATCHES "^(analysis|export)/")
    set(library collect_internal)
  endif()
  list(TRANSFORM arg_USES REPLACE / _)
  list(TRANSFORM arg_USES PREPEND collect_)

  foreach(module ${arg_MODULES})
    pkg_check_modules(${module} REQUIRED QUIET IMPORTED_TARGET GLOBAL ${module})
    list(APPEND arg_LIBRARIES PkgConfig::${module})
    target_link_libraries(${library} PRIVATE PkgConfig::${module})
    set_property(GLOBAL APPEND PROPERTY ${library}_modules ${module})
  endforeach()

  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} OBJECT ${sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # Without this, position-independent code calls its own functions the slow way.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE fmt::fmt ${arg_USES} ${arg_LIBRARIES})
  target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()
