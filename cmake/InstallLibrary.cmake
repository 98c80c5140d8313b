# The library, its headers, and the files by which CMake and pkg-config find them.
include(CMakePackageConfigHelpers)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/collect)
get_property(collect_modules GLOBAL PROPERTY collect_modules)
list(REMOVE_DUPLICATES collect_modules)
list(JOIN collect_modules " " collect_modules)

install(TARGETS collect EXPORT collect-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/collect TYPE INCLUDE)
install(EXPORT collect-targets NAMESPACE collect:: DESTINATION ${config_dir})
write_basic_package_version_file(collect-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/collect-config.cmake.in collect-config.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/collect-config.cmake
  ${CMAKE_CURRENT_BINARY_DIR}/collect-config-version.cmake DESTINATION ${config_dir})

# Paths are relative to the file itself, so that the installed tree can be moved.
file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/collect.pc.in collect.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/collect.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
