collect_folder(HALF reading
  USES os format perfdata decode symbols)
