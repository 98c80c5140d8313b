collect_folder(HALF common
  USES os format event tasks stream decode
  LIBRARIES PkgConfig::liburing PkgConfig::libzstd)
