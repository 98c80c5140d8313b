collect_folder(HALF reading
  USES os format decode symbols)
