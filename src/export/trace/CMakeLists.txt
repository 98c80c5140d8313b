collect_folder(HALF reading
  USES os format decode symbols syscalls analysis/profile analysis/syscalls export/text
  LIBRARIES nlohmann_json::nlohmann_json)
