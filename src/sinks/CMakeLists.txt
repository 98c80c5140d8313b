collect_folder(HALF recording
  USES os format tasks stream perfdata decode capture)
