# `cmake --build DIR --target package` makes a Debian package of all that is installed.
set(CPACK_PACKAGE_CONTACT "The collect authors" CACHE STRING
  "The package's Maintainer field; whoever hands it out adds an address")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "collect records perf events into perf.data files, with one reader for each CPU,
and accounts for every event that it could not keep. The package also holds its
C++ library, and systemd units for a flight recorder and a continuous profiler,
which are not enabled.")
# Depends comes from what the programs link. libpfm4 is loaded when an event's name needs it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libpfm4)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# collect loads this library only if DEBUGINFOD_URLS is set, and only the profiler's unit runs curl.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1, curl")
# Only those who link the library need the -dev packages.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "linux-perf, bash-completion, libfmt-dev, liburing-dev, libzstd-dev, libelf-dev, libdw-dev, \
libbpf-dev, libcapstone-dev, libiberty-dev, liblzma-dev, zlib1g-dev")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

include(CPack)
