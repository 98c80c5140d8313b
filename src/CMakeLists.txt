file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(collect STATIC ${sources})
set_target_properties(collect PROPERTIES POSITION_INDEPENDENT_CODE ON)
# Without this, position-independent code calls its own functions the slow way.
target_compile_options(collect PRIVATE -fno-semantic-interposition)
add_library(collect::collect ALIAS collect)

target_compile_features(collect PUBLIC cxx_std_20)
target_compile_definitions(collect PRIVATE COLLECT_VERSION="${PROJECT_VERSION}")
target_include_directories(collect
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(collect SYSTEM PRIVATE ${CONCURRENTQUEUE_INCLUDE_DIR})
collect_write_syscall_names(${CMAKE_CURRENT_BINARY_DIR}/generated/syscall_names.inc)
include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
collect_embed_page(${CMAKE_CURRENT_SOURCE_DIR}/analysis/page/page.html
  ${CMAKE_CURRENT_BINARY_DIR}/generated/page.inc)
target_include_directories(collect PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(collect PRIVATE
  Threads::Threads fmt::fmt $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::libtraceevent
  PkgConfig::liburing PkgConfig::libzstd PkgConfig::libelf PkgConfig::libdw)

# The library with its inner headers, for the command and the tests.
add_library(collect_internal INTERFACE)
target_include_directories(collect_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(collect_internal INTERFACE collect fmt::fmt Threads::Threads)

include(${PROJECT_SOURCE_DIR}/cmake/InstallLibrary.cmake)
