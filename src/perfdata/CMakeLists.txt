collect_folder(HALF common
  USES os format event tasks stream
  LIBRARIES PkgConfig::liburing PkgConfig::libzstd)
