/* The spectrum's loops, two samples to a word. */
#include "dsp.h"

/* `earlier` is the pair that lies one sample before the first. */
SW_INLINE uint64_t append_eight(uint64_t energy, sw_pair **slopes, const sw_pair **samples, sw_pair earlier) {
    sw_four x = sw_load_four(samples);
    x.word[0] = sw_saturated_sub2(x.word[0], earlier);
    SW_UNROLL for (int i = 1; i < 4; i++) x.word[i] = sw_saturated_sub2(x.word[i], sw_straddle(*samples + i - 5));
    SW_UNROLL for (int i = 0; i < 4; i++) energy = sw_add_squares(energy, x.word[i]);
    sw_store_four(slopes, x);
    return energy;
}

SW_KERNEL uint64_t dsp_append_slopes(sw_pair *slopes, int32_t previous, const sw_pair *samples, int32_t count) {
    uint64_t energy = append_eight(0, &slopes, &samples, sw_lows((uint32_t)previous, *samples));
    for (count -= 8; count >= 24; count -= 24) SW_UNROLL for (int i = 0; i < 3; i++) {
        energy = append_eight(energy, &slopes, &samples, sw_straddle(samples - 1));
    }
    for (; count > 0; count -= 8) energy = append_eight(energy, &slopes, &samples, sw_straddle(samples - 1));
    return energy;
}

/* It needs every register, so it is in assembly. Eight slopes are in r4 to r7, their taper in r8 to r11, the shift in
 * r12 and its rounding in r3. Eights that do not fill a turn of five come last. */
#define TAPER(x, by)                                                                              \
    "smlabb lr, " x ", " by ", r3\n smlatt " x ", " x ", " by ", r3\n asr lr, r12\n asr " x ", r12\n" \
    "pkhbt " x ", lr, " x ", lsl #16\n"
#define TAPER_EIGHT                                                                               \
    "ldmia r0!, {r4-r7}\n ldmia r2!, {r8-r11}\n"                                                  \
    TAPER("r4", "r8") TAPER("r5", "r9") TAPER("r6", "r10") TAPER("r7", "r11") "stmia r1!, {r4-r7}\n"
SW_NAKED void dsp_taper(SW_UNUSED const sw_frame *frame, SW_UNUSED int16_t *out) {
    __asm__(".syntax unified\n"
            "push {r4-r11, lr}\n ldmia r0, {r0, r2, r4, r12}\n add r5, r0, r4, lsl #1\n sub r4, r5, #80\n"
            "push {r4, r5}\n movs r3, #1\n lsl r3, r12\n lsrs r3, #1\n b 3f\n"
            "1: .rept 4\n" TAPER_EIGHT ".endr\n"
            "2:" TAPER_EIGHT
            "3: ldrd r4, r5, [sp]\n cmp r0, r4\n bls 1b\n cmp r0, r5\n bne 2b\n"
            "pop {r0, r1, r4-r11, pc}\n");
}

typedef struct {
    const int16_t *bin_count, *first_bin, *offset_q8;
    const uint8_t *weights;
    int16_t *levels_q8;
    const int16_t *levels_end, *powers;
    const uint8_t *octave_q8;
    int32_t scale_q8;
} band_job;

/* Each band's weighted sum and its level. It needs every register, so it is in assembly. The job's first five are in
 * r8 to r12 and its others on the stack. A band's sum is in r0 and r1, its count in r2 and its powers in r7. A turn
 * takes 16 powers. Label 1NK starts a band with K powers before N whole fours, and joins the turn at label 2NK. */
#define WEIGH(how, power) "ldrb lr, [r11], #1\n" how " r0, r1, " power ", lr\n"
#define BEGIN(label, power, others)                                                               \
    "1" label ": ldmia r7!, {" power others "}\n" WEIGH("umull", power) "b 2" label "f\n"
#define BEGINNINGS(n)                                                                             \
    BEGIN(n "1", "r6", "") BEGIN(n "2", "r5", ", r6") BEGIN(n "3", "r4", "-r6") BEGIN(n "4", "r3", "-r6")
#define FOUR_POWERS(n)                                                                            \
    "ldmia r7!, {r3-r6}\n" WEIGH("umlal", "r3") "2" n "4:" WEIGH("umlal", "r4") "2" n "3:" WEIGH("umlal", "r5") \
    "2" n "2:" WEIGH("umlal", "r6") "2" n "1:"
SW_NAKED void dsp_levels(SW_UNUSED const band_job *job) {
    __asm__(".syntax unified\n"
            "push {r4-r11, lr}\n ldmia r0!, {r8-r12}\n ldmia r0, {r3-r6}\n push {r3-r6}\n"
            "1: ldrsh r2, [r8], #2\n ldrsh r7, [r9], #2\n add r7, r4, r7, lsl #2\n and r3, r2, #15\n tbb [pc, r3]\n"
            "2: .irp start, 134, 101, 102, 103, 104, 111, 112, 113, 114, 121, 122, 123, 124, 131, 132, 133\n"
            ".byte (\\start\\()f - 2b) / 2\n .endr\n" BEGINNINGS("0") BEGINNINGS("1") BEGINNINGS("2") BEGINNINGS("3")
            "3:" FOUR_POWERS("3") FOUR_POWERS("2") FOUR_POWERS("1") FOUR_POWERS("0") "subs r2, #16\n bgt 3b\n"
            "ldmia sp, {r3-r6}\n ldrsh r2, [r10], #2\n cbnz r1, 8f\n cbz r0, 7f\n"
            "6: clz r1, r0\n lsls r0, r1\n ubfx r0, r0, #23, #8\n ldrb r0, [r5, r0]\n sub r2, r2, r1, lsl #8\n"
            "add r0, r2\n add r0, r6\n usat r0, #14, r0\n"
            "7: strh r0, [r12], #2\n cmp r12, r3\n bne 1b\n"
            "add sp, #16\n pop {r4-r11, pc}\n"
            "8: lsrs r0, r0, #8\n orr r0, r0, r1, lsl #24\n add r2, r2, #2048\n b 6b\n");
}

static void take_levels(const sw_front_end *front_end, const sw_frame *frame, int16_t *work, int16_t *levels_q8) {
    const band_job job = {front_end->bin_count, front_end->first_bin, front_end->offset_q8, front_end->weights,
                          levels_q8, levels_q8 + front_end->bands, work + SW_POWERS_AT, octave_q8,
                          level_scale_q8(frame->shift)};
    const int32_t window = frame->window;
    if (window % 8 == 0) {
        dsp_taper(frame, work);
        if (window < SW_SHORTEST_FRAME) sw_clear_pairs((sw_pair *)(work + window), (SW_SHORTEST_FRAME - window) >> 1);
    } else {
        for (int32_t n = 0; n < SW_FFT_SIZE; n++) work[n] = (int16_t)(n < window ? sw_tapered(frame, n) : 0);
    }
    sw_packed_powers(work, window);
    dsp_levels(&job);
}
