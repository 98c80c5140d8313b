collect_folder(HALF top
  USES os event tasks perfdata decode toggle sinks record count symbols)
