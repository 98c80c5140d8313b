collect_folder(HALF recording
  USES os format syscalls event tasks capture bpf)
