collect_folder(HALF common
  MODULES libzstd)
