# In your own project: add_subdirectory(this folder), and link to @{name}_model.
cmake_minimum_required(VERSION 3.21)
project(@{name}_model LANGUAGES C)

set(CMAKE_C_STANDARD 99)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(NOT TARGET spikewake) # several models share one runtime
  add_library(spikewake STATIC
@{runtime_sources}
  )
  target_include_directories(spikewake PUBLIC runtime)
endif()

add_library(@{name}_model STATIC @{name}_model.c)
target_include_directories(@{name}_model PUBLIC .)
target_link_libraries(@{name}_model PUBLIC spikewake)

if(PROJECT_IS_TOP_LEVEL)
  add_executable(listen example/listen.c ${BOARD_SOURCES})
  target_link_libraries(listen PRIVATE @{name}_model)
endif()
