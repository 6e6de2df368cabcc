/* Starts a Cortex-M4 with no operating system. Files, arguments and the exit code go to the host by semihosting. */
#include <stdint.h>
#include <stdlib.h>

#define FAULT_STATUS 70

extern uint32_t stack_top[], data_in_flash[], data_start[], data_end[]; /* from board.ld */
void _start(void);                                                      /* newlib: clears .bss and calls main */

void on_reset(void) {
    const uint32_t *from = data_in_flash;
    for (uint32_t *to = data_start; to < data_end;) *to++ = *from++;
    _start();
}

static void on_fault(void) { _Exit(FAULT_STATUS); }

void on_tick(void) __attribute__((weak, alias("on_fault")));

/* The faults in between are off after a reset, so they arrive as hard faults. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*non_maskable)(void), (*hard_fault)(void), (*unused[11])(void), (*tick)(void);
} vectors = {stack_top, on_reset, on_fault, on_fault, {0}, on_tick};
