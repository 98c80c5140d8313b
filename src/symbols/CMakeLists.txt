collect_folder(HALF reading
  USES os format tasks perfdata decode
  MODULES libelf libdw capstone)
