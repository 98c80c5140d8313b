collect_folder(HALF common
  USES os format event tasks stream decode
  MODULES liburing libzstd)
