collect_folder(HALF recording
  USES os format event tasks stream capture attach toggle sinks)
