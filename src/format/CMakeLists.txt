collect_folder(HALF common
  LIBRARIES PkgConfig::libzstd)
