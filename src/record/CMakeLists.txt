collect_folder(HALF recording
  USES os format event tasks stream capture bpf attach toggle sinks)
