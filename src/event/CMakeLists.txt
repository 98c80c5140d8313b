collect_folder(HALF common
  USES os format
  MODULES libelf)
