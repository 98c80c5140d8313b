collect_folder(HALF reading
  USES os format event decode symbols analysis/profile analysis/waits
  MODULES libtraceevent
  LIBRARIES nlohmann_json::nlohmann_json)
