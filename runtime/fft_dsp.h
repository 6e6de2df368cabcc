/* The FFT with one complex number in a word.
 *
 * Every pass writes a butterfly's four results side by side, which takes fewer stores than the specification's order.
 * The points then arrive at the last pass with their base-4 digits reversed, and it puts them right.
 */
#include "dsp.h"

SW_INLINE sw_pair rotate(sw_pair a, sw_pair w) {
    return sw_highs(sw_real_product_plus(a, w, 1 << 15), sw_imaginary_product_plus(a, w, 1 << 15));
}

SW_INLINE sw_four butterfly(const sw_pair *in, sw_pair w1, sw_pair w2, sw_pair w3) {
    const sw_pair even = sw_add2(in[0], in[128]), near = sw_sub2(in[0], in[128]);
    const sw_pair odd = sw_add2(in[64], in[192]), far = sw_sub2(in[64], in[192]);
    return (sw_four){{sw_halved_add2(even, odd), rotate(sw_sub_times_i(near, far), w1), rotate(sw_sub2(even, odd), w2),
                      rotate(sw_add_times_i(near, far), w3)}};
}

SW_KERNEL void first_pass(const sw_pair *in, sw_pair *out) {
    const sw_pair *w = (const sw_pair *)butterfly_twiddles;
    for (const sw_pair *end = in + 64; in != end; in += 4, w += 4) {
        SW_UNROLL for (int j = 0; j < 4; j++) sw_store_four(&out, butterfly(in + j, w[j], w[64 + j], w[128 + j]));
    }
}

SW_KERNEL void middle_pass(const sw_pair *in, sw_pair *out, int span) {
    const sw_pair *w = (const sw_pair *)butterfly_twiddles;
    for (const sw_pair *end = in + 64; in != end; w += span) {
        const sw_pair w1 = w[0], w2 = w[64], w3 = w[128], *group_end = in + span;
        do {
            SW_UNROLL for (int q = 0; q < 4; q++) sw_store_four(&out, butterfly(in + q, w1, w2, w3));
        } while ((in += 4) != group_end);
    }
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
    for (; low < high; low += 8, high -= 8, w += 8, power += 8, mirrored -= 8) {
        SW_UNROLL for (int k = 0; k < 8; k += 2) {
            const sw_two points = sw_load_two(low + k), mirrors = sw_load_two(high - k), turns = sw_load_two(w + k);
            const sw_two a = split(points.first, mirrors.second, turns.first);
            const sw_two b = split(points.second, mirrors.first, turns.second);
            sw_store_two(power + k, a.first, b.first);
            sw_store_two(mirrored - k, b.second, a.second);
        }
    }
    *power = sw_dot(*low, *low);
}

static void dsp_power_spectrum(sw_pair *frame, sw_pair *spare, sw_pair *power) {
    first_pass(frame, spare);
    middle_pass(spare, frame, 4);
    middle_pass(frame, spare, 16);
    last_pass(spare, frame);
    frame[256] = frame[0];
    take_powers(frame, power);
}
