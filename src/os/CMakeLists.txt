collect_folder(HALF common
  MODULES libelf)

target_compile_definitions(collect_os PRIVATE COLLECT_VERSION="${PROJECT_VERSION}")
