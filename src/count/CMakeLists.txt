collect_folder(HALF recording
  USES os event tasks attach toggle record)
