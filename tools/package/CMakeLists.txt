# What is installed beside the programs.
install(FILES completion.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME collect)
install(FILES collect-flight-recorder.service collect-profiler.service
  DESTINATION lib/systemd/system)
install(PROGRAMS collect-to-pyroscope TYPE BIN)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)

# The pages come from running the programs, which a cross build cannot do.
if(CMAKE_CROSSCOMPILING OR COLLECT_SANITIZE)
  message(STATUS "No man pages are made in a cross build or a sanitizer build")
  return()
endif()
set(pages ${PROJECT_BINARY_DIR}/man1)
add_custom_command(OUTPUT ${pages}/collect.1.gz
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-pages $<TARGET_FILE_DIR:collect_command> ${pages}
  DEPENDS man-pages man.awk collect-to-pyroscope collect_command collect-stress
  COMMENT "Writing the man pages")
add_custom_target(man_pages ALL DEPENDS ${pages}/collect.1.gz)
install(DIRECTORY ${pages} TYPE MAN)
