collect_folder(HALF reading
  USES os format tasks perfdata decode
  LIBRARIES PkgConfig::libelf PkgConfig::libdw)
