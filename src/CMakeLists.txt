add_library(collect STATIC)
add_library(collect::collect ALIAS collect)
target_compile_features(collect PUBLIC cxx_std_20)
target_include_directories(collect PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(collect PRIVATE Threads::Threads fmt::fmt)

# The library with its inner headers, its analyses and its exports, for the command and the tests.
add_library(collect_internal STATIC)
target_include_directories(collect_internal PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(collect_internal PUBLIC collect fmt::fmt Threads::Threads)

# Each folder's own CMakeLists.txt says which half it is in, and which other folders it may use.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/InstallLibrary.cmake)
