collect_folder(HALF reading
  USES os format tasks decode symbols syscalls analysis/profile analysis/waits)
