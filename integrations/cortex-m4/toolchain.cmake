# Builds for the Cortex-M4 board that qemu-system-arm emulates as mps2-an386.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -mfloat-abi=soft -ffunction-sections -fdata-sections")
set(CMAKE_C_FLAGS_RELEASE "-Os" CACHE STRING "The hot loops are as fast as with -O2")
set(CMAKE_EXE_LINKER_FLAGS_INIT "--specs=rdimon.specs -Wl,--gc-sections -T \"${CMAKE_CURRENT_LIST_DIR}/board.ld\"")
set(BOARD_SOURCES "${CMAKE_CURRENT_LIST_DIR}/startup.c")
