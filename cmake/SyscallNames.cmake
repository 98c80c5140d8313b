# Writes the system calls that HEADER defines to FILE, as {number, "name"} initializers. With PREFIX
# SYS_ the numbers are macros, which the including file must have. FILE is empty without HEADER.
function(collect_write_syscall_names file header prefix)
  file(WRITE ${file}.c "#if __has_include(<${header}>)\n#include <${header}>\n#endif\n")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -x c++ -E -dM ${file}.c
    OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "#define ${prefix}[a-z0-9_]+ [A-Za-z0-9_]+" names "${macros}")
  list(SORT names)
  list(TRANSFORM names REPLACE "#define ${prefix}([^ ]*) (.*)" "{\\2, \"\\1\"},")
  list(JOIN names "\n" text)
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}\n")
endfunction()
