/* A layer's filter over time, two taps to an instruction.
 *
 * The history has an order of its own here: [width / 4][taps / 2][4 neurons][2 slots].
 */
#include "dsp.h"
#include "stages.h"

SW_INLINE int sw_filter_fills_words(int32_t width, int32_t taps) { return width % 4 == 0 && taps % 2 == 0; }

/* The first neuron's place in a slot. Three more follow at every second place, and the next four 4 * taps later. */
SW_INLINE int16_t *sw_history_slot(int16_t *history, int32_t slot) { return history + 8 * (slot >> 1) + (slot & 1); }

typedef struct {
    int32_t zeros[4];
    uint32_t pairs_or_start; /* the pairs of taps, which the kernel turns into where its run of them starts */
    sw_pair *out;
    sw_pair row_ends[SW_MAX_FILTER_TAPS + 1]; /* of each slot's weights, with the last slot last, and a spare */
} sw_filter_job;

/* Four neurons at a time, counting up to 0. It needs every register, so it is in assembly. The sums are in r0, r1, r2
 * and r7, the history in r8, the neuron in r9 and the job in r12. */
SW_NAKED void sw_filter_fours(SW_UNUSED sw_filter_job *job, SW_UNUSED const sw_pair *history, SW_UNUSED int32_t n) {
    __asm__(".syntax unified\n"
            "push {r4-r11, lr}\n mov r12, r0\n mov r8, r1\n mov r9, r2\n"
            "adr.w r1, 3f\n adr.w r2, 2f\n subs r2, r1, r2\n movs r0, #12\n udiv r2, r2, r0\n" /* a pair's bytes */
            "ldr r0, [r12, #16]\n mls r1, r0, r2, r1\n orr r1, r1, #1\n str r1, [r12, #16]\n"
            "1: ldmia r12, {r0, r1, r2, r7, pc}\n"
            "2:\n"
            ".irp rows, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112\n"
            "ldrd r3, r4, [r12, #\\rows]\n ldr r3, [r3, r9]\n ldr r4, [r4, r9]\n"
            "pkhbt r10, r3, r4, lsl #16\n pkhtb r11, r4, r3, asr #16\n ldmia r8!, {r3-r6}\n"
            "sxtb16 lr, r10\n smlad r0, lr, r3, r0\n sxtb16 lr, r10, ror #8\n smlad r1, lr, r4, r1\n"
            "sxtb16 lr, r11\n smlad r2, lr, r5, r2\n sxtb16 lr, r11, ror #8\n smlad r7, lr, r6, r7\n"
            ".endr\n"
            "3: ldr r3, [r12, #20]\n stmia r3!, {r0, r1, r2, r7}\n str r3, [r12, #20]\n"
            "adds r9, r9, #4\n bmi 1b\n"
            "pop {r4-r11, pc}\n");
}

/* Two at a time, so it may write one too many. */
SW_INLINE void sw_list_rows(sw_pair *to, const sw_pair *end, uintptr_t row, int32_t width) {
    for (; to < end; row += 2 * width) sw_put_two(&to, row + width, row + 2 * width);
}

SW_KERNEL void sw_filter_sums(sw_pair *out, const int8_t *filter, const sw_pair *history, int32_t width, int32_t taps,
                              int32_t newest) {
    sw_filter_job job;
    sw_pair *end = job.row_ends + SW_MAX_FILTER_TAPS, *first = end - taps;
    SW_UNROLL for (int i = 0; i < 4; i++) job.zeros[i] = 0;
    job.pairs_or_start = (uint32_t)taps / 2, job.out = out;
    sw_list_rows(first, first + newest, (uintptr_t)(filter + (taps - newest) * width), width);
    sw_list_rows(first + newest, end, (uintptr_t)filter, width);
    sw_filter_fours(&job, history, -width);
}
