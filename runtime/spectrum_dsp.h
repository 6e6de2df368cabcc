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

SW_INLINE sw_pair tapered(sw_pair slopes, sw_pair taper_q15, int32_t half, int shift) {
    return sw_lows(sw_low_product_plus(slopes, taper_q15, half) >> shift,
                   sw_high_product_plus(slopes, taper_q15, half) >> shift);
}

SW_INLINE sw_four four_tapered(sw_four x, const sw_pair **taper_q15, int32_t half, int shift) {
    SW_UNROLL for (int i = 0; i < 4; i += 2, *taper_q15 += 2) {
        const sw_two by = sw_load_two(*taper_q15);
        x.word[i] = tapered(x.word[i], by.first, half, shift);
        x.word[i + 1] = tapered(x.word[i + 1], by.second, half, shift);
    }
    return x;
}

SW_KERNEL void dsp_taper(const sw_frame *given, sw_pair *frame) {
    const sw_pair *slopes = (const sw_pair *)given->slopes, *taper_q15 = (const sw_pair *)given->taper_q15;
    const int32_t shift = given->shift, half = 1 << (shift - 1), window = given->window;
    SW_REPEAT(window / 8, sw_store_four(&frame, four_tapered(sw_load_four(&slopes), &taper_q15, half, shift)));
    sw_clear_pairs(frame, (sw_frame_end(window) - window) / 2);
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
 * r8 to r12 and its others on the stack, below two zeros. A band's sum is in r0 and r1, its count in r2 and its powers
 * in r7. A turn takes 16 powers, and a band's first turn starts as late as its count asks. */
#define WEIGH(power) "ldrb lr, [r11], #1\n umlal r0, r1, " power ", lr\n"
#define FOUR_POWERS(n) n "4: ldmia r7!, {r3-r6}\n" WEIGH("r3") n "3:" WEIGH("r4") n "2:" WEIGH("r5") n "1:" WEIGH("r6")
#define FEWER_POWERS(n)                                                                           \
    n "5: ldmia r7!, {r6}\n b " n "1f\n" n "6: ldmia r7!, {r5, r6}\n b " n "2f\n"                 \
    n "7: ldmia r7!, {r4-r6}\n b " n "3f\n"
SW_NAKED void dsp_levels(SW_UNUSED const band_job *job) {
    __asm__(".syntax unified\n"
            "push {r4-r11, lr}\n movs r1, #0\n movs r2, #0\n push {r1, r2}\n"
            "ldmia r0!, {r8-r12}\n ldmia r0, {r3-r6}\n push {r3-r6}\n"
            "1: ldrsh r2, [r8], #2\n ldrsh r7, [r9], #2\n add r7, r4, r7, lsl #2\n ldrd r0, r1, [sp, #16]\n"
            "and r3, r2, #15\n tbb [pc, r3]\n"
            "2: .irp start, 44, 15, 16, 17, 14, 25, 26, 27, 24, 35, 36, 37, 34, 45, 46, 47\n"
            ".byte (\\start\\()f - 2b) / 2\n .endr\n"
            FEWER_POWERS("1") FEWER_POWERS("2") FEWER_POWERS("3") FEWER_POWERS("4")
            FOUR_POWERS("4") FOUR_POWERS("3") FOUR_POWERS("2") FOUR_POWERS("1") "subs r2, #16\n bgt 44b\n"
            "ldmia sp, {r3-r6}\n ldrsh r2, [r10], #2\n cbnz r1, 8f\n cbz r0, 7f\n"
            "6: clz r1, r0\n lsls r0, r1\n ubfx r0, r0, #23, #8\n ldrb r0, [r5, r0]\n sub r2, r2, r1, lsl #8\n"
            "add r0, r2\n add r0, r6\n usat r0, #14, r0\n"
            "7: strh r0, [r12], #2\n cmp r12, r3\n bne 1b\n"
            "add sp, #24\n pop {r4-r11, pc}\n"
            "8: lsrs r0, r0, #8\n orr r0, r0, r1, lsl #24\n add r2, r2, #2048\n b 6b\n");
}

static void take_levels(const sw_front_end *front_end, const sw_frame *frame, int16_t *work, int16_t *levels_q8) {
    const band_job job = {front_end->bin_count, front_end->first_bin, front_end->offset_q8, front_end->weights,
                          levels_q8, levels_q8 + front_end->bands, work + SW_POWERS_AT, octave_q8,
                          level_scale_q8(frame->shift)};
    if (frame->window % 8 == 0) dsp_taper(frame, (sw_pair *)work);
    else for (int32_t n = 0; n < SW_FFT_SIZE; n++) work[n] = (int16_t)(n < frame->window ? sw_tapered(frame, n) : 0);
    sw_packed_powers(work, frame->window);
    dsp_levels(&job);
}
