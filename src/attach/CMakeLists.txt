collect_folder(HALF recording
  USES os format event tasks capture bpf)
