cmake_minimum_required(VERSION 3.26)
project(spikewake LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)
Python_add_library(_runtime MODULE USE_SABI 3.11 WITH_SOABI extension/runtime_module.c ${runtime_sources})
target_include_directories(_runtime PRIVATE runtime)
install(TARGETS _runtime DESTINATION spikewake)
