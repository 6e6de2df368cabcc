/* The FFT with one complex number in a word.
 *
 * Every pass writes a butterfly's four results side by side, which takes fewer stores than the specification's order.
 * The points then arrive at the last pass with their base-4 digits reversed, and it puts them right.
 */
#include "dsp.h"

SW_INLINE sw_pair rotate(sw_pair a, sw_pair w) {
    return sw_highs(sw_real_product_plus(a, w, 1 << 15), sw_imaginary_product_plus(a, w, 1 << 15));
}

/* The first three passes need every register, so they are in assembly. A butterfly's results gather in r0 to r3. The
 * twiddles are in r8 to r10, the rounding in r11, the input in r12 and the output in lr. */
#define ROTATE(x, w, spare)                                                                       \
    "smlsd " spare ", " x ", " w ", r11\n smladx " x ", " x ", " w ", r11\n pkhtb " x ", " x ", " spare ", asr #16\n"
#define MIX(sum, difference, a, b) "sadd16 " sum ", " a ", " b "\n ssub16 " difference ", " a ", " b "\n"
#define TURN(even, near, odd, far)                                                                \
    "ssub16 r2, " even ", " odd "\n shadd16 r0, " even ", " odd "\n"                              \
    "ssax r1, " near ", " far "\n sasx r3, " near ", " far "\n"                                   \
    ROTATE("r1", "r8", far) ROTATE("r2", "r9", far) ROTATE("r3", "r10", far) "stmia lr!, {r0-r3}\n"
#define START "push {r4-r11, lr}\n mov lr, r1\n mov r11, #32768\n"

/* The twiddles' row is in r7. */
#define FIRST_HALF(c) "ldr r0, [r12], #4\n" MIX("r1", "r3", "r0", c) "ldmia r7!, {r8-r10}\n"
#define TWO_OF_THREE_POINTS                                                                       \
    "ldrd r4, r5, [r12, #256]\n ldrd r2, r6, [r12, #512]\n"                                       \
    FIRST_HALF("r2") TURN("r1", "r3", "r4", "r4") FIRST_HALF("r6") TURN("r1", "r3", "r5", "r5")

/* From `short_from` on, a butterfly's last point lies beyond the window. */
SW_NAKED void first_pass(SW_UNUSED const sw_pair *in, SW_UNUSED sw_pair *out, SW_UNUSED const int16_t *twiddles,
                         SW_UNUSED const sw_pair *short_from) {
    __asm__(".syntax unified\n" START "mov r12, r0\n mov r7, r2\n mov r6, r3\n"
            "add r0, r0, #256\n push {r0, r1}\n b 2f\n"
            "1: ldr r2, [r12, #512]\n ldr r4, [r12, #256]\n ldr r5, [r12, #768]\n"
            FIRST_HALF("r2") MIX("r0", "r4", "r4", "r5") TURN("r1", "r3", "r0", "r4")
            "2: cmp r12, r6\n bne 1b\n b 4f\n"
            "3:" TWO_OF_THREE_POINTS TWO_OF_THREE_POINTS
            "4: ldr r0, [sp]\n cmp r12, r0\n bne 3b\n"
            "pop {r0, r1, r4-r11, pc}\n");
}

/* r12 points at a butterfly's last input. */
#define SECOND_HALF(even, near, b) "ldr r2, [r12], #4\n" MIX("r0", b, b, "r2") TURN(even, near, "r0", b)
#define TWO_OF_FOUR_POINTS                                                                        \
    "ldrd r0, r1, [r12, #-768]\n ldrd r2, r3, [r12, #-256]\n ldrd r4, r5, [r12, #-512]\n"         \
    MIX("r6", "r7", "r1", "r3") MIX("r1", "r3", "r0", "r2") SECOND_HALF("r1", "r3", "r4") SECOND_HALF("r6", "r7", "r5")

SW_NAKED void middle_pass(SW_UNUSED const sw_pair *in, SW_UNUSED sw_pair *out, SW_UNUSED const int16_t *twiddles) {
    __asm__(".syntax unified\n" START "add r12, r0, #768\n add r3, r2, #192\n push {r2, r3}\n"
            "1: ldmia r2!, {r8-r10}\n str r2, [sp]\n" TWO_OF_FOUR_POINTS TWO_OF_FOUR_POINTS
            "ldrd r2, r3, [sp]\n cmp r2, r3\n bne 1b\n"
            "pop {r0, r1, r4-r11, pc}\n");
}

SW_INLINE void last_butterfly(sw_pair a, sw_pair b, sw_pair c, sw_pair d, sw_pair *out) {
    const sw_pair even = sw_add2(a, c), near = sw_sub2(a, c), odd = sw_add2(b, d), far = sw_sub2(b, d);
    out[0] = sw_halved_add2(even, odd);
    out[64] = sw_halved_sub_times_i(near, far);
    out[128] = sw_halved_sub2(even, odd);
    out[192] = sw_halved_add_times_i(near, far);
}

SW_KERNEL void last_pass(const sw_pair *in, sw_pair *out) {
    for (const sw_pair *end = in + 64; in != end; in += 16, out++) {
        SW_UNROLL for (int q = 0; q < 16; q += 2) {
            sw_pair *to = out + 16 * (q % 4) + 4 * (q / 4);
            const sw_two a = sw_load_two(in + q), b = sw_load_two(in + q + 64);
            const sw_two c = sw_load_two(in + q + 128), d = sw_load_two(in + q + 192);
            last_butterfly(a.first, b.first, c.first, d.first, to);
            last_butterfly(a.second, b.second, c.second, d.second, to + 16);
        }
    }
}

/* The powers of bin k and of bin 256 - k. */
SW_INLINE sw_two split(sw_pair point, sw_pair mirror, sw_pair w) {
    const sw_pair swapped = sw_swap(mirror); /* i times its conjugate */
    const sw_pair even = sw_halved_sub_times_i(point, swapped), odd = rotate(sw_add_times_i(point, swapped), w);
    const sw_pair sum = sw_add2(even, odd), difference = sw_sub2(even, odd);
    return (sw_two){sw_dot(sum, sum), sw_dot(difference, difference)};
}

SW_KERNEL void take_powers(const sw_pair *low, sw_pair *power) {
    const sw_pair *high = low + 255, *w = (const sw_pair *)split_twiddles;
    sw_pair *mirrored = power + 255;
    do SW_UNROLL for (int i = 0; i < 8; i++) {
        const sw_two points = sw_next_two(&low), mirrors = sw_next_two_down(&high), turns = sw_next_two(&w);
        const sw_two a = split(points.first, mirrors.second, turns.first);
        const sw_two b = split(points.second, mirrors.first, turns.second);
        sw_put_two(&power, a.first, b.first);
        sw_put_two_down(&mirrored, b.second, a.second);
    } while (low < high);
    *power = sw_dot(*low, *low);
}

void sw_packed_powers(int16_t *work, int32_t window) {
    sw_pair *frame = (sw_pair *)work, *spare = frame + SW_POWERS_AT / 2, *power = spare;
    first_pass(frame, spare, butterfly_twiddles, frame + sw_frame_end(window) / 2 - 192);
    middle_pass(spare, frame, butterfly_twiddles + 6 * 64);
    middle_pass(frame, spare, butterfly_twiddles + 6 * (64 + 16));
    last_pass(spare, frame);
    frame[256] = frame[0];
    take_powers(frame, power);
}
