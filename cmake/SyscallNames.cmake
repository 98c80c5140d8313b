# Writes the target architecture's system calls to FILE, as {number, "name"} initializers.
function(collect_write_syscall_names file)
  file(WRITE ${file}.c "#include <sys/syscall.h>\n")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -x c++ -E -dM ${file}.c
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "#define SYS_[a-z0-9_]+" names "${macros}")
  list(SORT names)
  list(TRANSFORM names REPLACE "#define SYS_(.*)" "{SYS_\\1, \"\\1\"},")
  list(JOIN names "\n" text)
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}\n")
endfunction()
