/* Arm's MPS2 board with the AN386 image, which qemu-system-arm emulates. For another board, change MEMORY. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x21000000, LENGTH = 16M
}

ENTRY(on_reset)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) KEEP(*(.init)) KEEP(*(.fini)) } > FLASH
    .rodata : { *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .init_array : { __init_array_start = .; KEEP(*(SORT(.init_array.*) .init_array)) __init_array_end = .; } > FLASH
    .fini_array : { __fini_array_start = .; KEEP(*(SORT(.fini_array.*) .fini_array)) __fini_array_end = .; } > FLASH
    .data : ALIGN(8) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
    data_in_flash = LOADADDR(.data);
    .bss : { __bss_start__ = .; *(.bss* COMMON) . = ALIGN(8); __bss_end__ = .; } > RAM
    end = .; /* the heap, which only newlib's stdio uses */
    __end__ = .;
}
