cmake_minimum_required(VERSION 3.26)
project(spikewake LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra)

file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c extension/binding/*.c)
Python_add_library(_runtime MODULE USE_SABI 3.11 WITH_SOABI extension/runtime_module.c ${runtime_sources})
target_include_directories(_runtime PRIVATE runtime)
install(TARGETS _runtime DESTINATION spikewake)

# `spikewake export c` hands these on.
install(DIRECTORY runtime integrations/cortex-m4 DESTINATION spikewake/c_sources)
install(FILES LICENSE DESTINATION spikewake/c_sources)

# The training kernels are a module of their own, so that detection never loads OpenMP.
Python_add_library(_kernels MODULE USE_SABI 3.11 WITH_SOABI extension/kernels_module.c)
file(GLOB kernel_sources CONFIGURE_DEPENDS extension/kernels/*.c)
function(add_instruction_set name)
  add_library(kernels_${name} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${name} PRIVATE ISA=${name})
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_link_libraries(_kernels PRIVATE kernels_${name})
endfunction()
add_instruction_set(base)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_instruction_set(avx2 -mavx2 -mfma)
  add_instruction_set(avx512 -mavx512f -mavx512dq -mfma)
  target_compile_definitions(_kernels PRIVATE WITH_X86_VARIANTS)
endif()
# PyTorch brings GCC's OpenMP, so the two share one pool of threads. A second OpenMP would clash with it.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  find_package(OpenMP REQUIRED)
  target_link_libraries(_kernels PRIVATE OpenMP::OpenMP_C)
endif()
target_link_libraries(_kernels PRIVATE m)
install(TARGETS _kernels DESTINATION spikewake)
