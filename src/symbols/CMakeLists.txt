collect_folder(HALF reading
  USES os format tasks perfdata decode
  MODULES libelf libdw capstone liblzma libzstd zlib)

# libiberty has no pkg-config file. Its Rust demangler is under the LGPL, with an exception that
# allows linking it into any program. libdebuginfod is loaded only when it is needed.
target_link_libraries(collect PRIVATE iberty ${CMAKE_DL_LIBS})
