collect_folder(HALF reading
  USES os format event stream decode symbols analysis/profile analysis/waits
  MODULES libtraceevent
  LIBRARIES nlohmann_json::nlohmann_json)
