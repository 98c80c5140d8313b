collect_folder(HALF reading
  USES os format tasks decode symbols analysis/profile analysis/waits
  MODULES zlib)
