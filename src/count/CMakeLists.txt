collect_folder(HALF recording
  USES os event tasks capture attach toggle record)
