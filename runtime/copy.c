/* A copy that is quick everywhere. A microcontroller's memmove may go byte by byte. */
#include "stages.h"

#ifdef SW_VECTORS
void sw_copy_samples(int16_t *to, const int16_t *from, int32_t count) {
    __builtin_memmove(to, from, (size_t)count * sizeof *to);
}
#elif defined(SW_DSP)
#include "dsp.h"

#define TWENTY_SAMPLES "ldmia r1!, {r3-r12}\n stmia r0!, {r3-r12}\n"

/* If both are aligned, it takes 80 samples at a time, and then 4. */
SW_NAKED void copy_samples(SW_UNUSED int16_t *to, SW_UNUSED const int16_t *from, SW_UNUSED int32_t count) {
    __asm__(".syntax unified\n"
            "orr r3, r0, r1\n lsls r3, r3, #30\n bne 6f\n push {r4-r11}\n subs r2, #80\n blt 2f\n"
            "1:" TWENTY_SAMPLES TWENTY_SAMPLES TWENTY_SAMPLES TWENTY_SAMPLES "subs r2, #80\n bge 1b\n"
            "2: pop {r4-r11}\n adds r2, #80\n beq 7f\n b 4f\n"
            "3: ldmia r1!, {r3, r12}\n stmia r0!, {r3, r12}\n"
            "4: subs r2, #4\n bge 3b\n adds r2, #4\n b 6f\n"
            "5: ldrh r3, [r1], #2\n strh r3, [r0], #2\n"
            "6: subs r2, #1\n bge 5b\n"
            "7: bx lr\n");
}

void sw_copy_samples(int16_t *to, const int16_t *from, int32_t count) { copy_samples(to, from, count); }
#else
SW_KERNEL void copy_samples(int16_t *to, const int16_t *from, int32_t count) {
    int32_t n = 0;
    if (((uintptr_t)to | (uintptr_t)from) % 4 == 0) {
        for (; n + 20 <= count; n += 20) { /* the usual counts are multiples of 5 */
            SW_UNROLL for (int i = 0; i < 10; i++) ((sw_word *)(to + n))[i] = ((const sw_word *)(from + n))[i];
        }
    }
    for (; n < count; n++) to[n] = from[n];
}

void sw_copy_samples(int16_t *to, const int16_t *from, int32_t count) { copy_samples(to, from, count); }
#endif
