collect_folder(HALF common
  USES format)
