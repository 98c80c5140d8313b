collect_folder(HALF common
  USES os)

collect_write_syscall_names(${CMAKE_CURRENT_BINARY_DIR}/native_names.inc sys/syscall.h SYS_)
collect_write_syscall_names(${CMAKE_CURRENT_BINARY_DIR}/i386_names.inc asm/unistd_32.h __NR_)
target_include_directories(collect_syscalls SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
