collect_folder(HALF common
  LIBRARIES PkgConfig::libelf)

target_compile_definitions(collect_os PRIVATE COLLECT_VERSION="${PROJECT_VERSION}")
