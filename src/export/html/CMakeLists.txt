collect_folder(HALF reading
  USES os decode symbols analysis/profile export/text
  LIBRARIES nlohmann_json::nlohmann_json)

foreach(page page diff)
  collect_embed_page(${CMAKE_CURRENT_SOURCE_DIR}/page/${page}.html
    ${CMAKE_CURRENT_BINARY_DIR}/${page}.inc)
endforeach()
target_include_directories(collect_export_html PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
