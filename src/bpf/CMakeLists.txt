collect_folder(HALF recording
  USES os format syscalls event tasks capture)

if(NOT COLLECT_BPF)
  target_sources(collect_bpf PRIVATE disabled/programs.cpp)
  return()
endif()

# The programs are compiled once, and embedded in the header that bpftool writes.
file(GLOB program_sources programs/* stage.h wait_settings.h ../syscalls/copying.h)
add_custom_command(OUTPUT tracepoints.skel.h
  COMMAND ${COLLECT_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Werror
    -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -I${PROJECT_SOURCE_DIR}/src
    "$<$<BOOL:${libbpf_INCLUDE_DIRS}>:-I$<JOIN:${libbpf_INCLUDE_DIRS},;-I>>"
    -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
    -c ${CMAKE_CURRENT_SOURCE_DIR}/programs/tracepoints.bpf.c -o tracepoints.bpf.o
  # Linking leaves out the DWARF, and keeps the BTF.
  COMMAND ${COLLECT_BPFTOOL} gen object tracepoints.o tracepoints.bpf.o
  COMMAND ${COLLECT_BPFTOOL} gen skeleton tracepoints.o name tracepoints > tracepoints.skel.h
  DEPENDS ${program_sources}
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(bpf_skeleton DEPENDS tracepoints.skel.h)
add_dependencies(collect_bpf bpf_skeleton)
target_include_directories(collect_bpf SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_sources(collect_bpf PRIVATE libbpf/kernel_btf.cpp libbpf/loaded_waits.cpp libbpf/programs.cpp)
target_link_libraries(collect_bpf PRIVATE PkgConfig::libbpf)
target_link_libraries(collect PRIVATE PkgConfig::libbpf)
set_property(GLOBAL APPEND PROPERTY collect_modules libbpf)
