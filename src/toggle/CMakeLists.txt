collect_folder(HALF recording
  USES format event tasks stream decode capture)
