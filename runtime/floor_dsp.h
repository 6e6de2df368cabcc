/* The noise floor, two bands to a word. */
#include "dsp.h"

/* add_levels, plus a constant. `near` is 4 times the closeness, so the wanted bits of its square fill the high half. */
SW_INLINE sw_pair add_levels2(sw_pair a_q8, sw_pair b_q8, int32_t plus_q8) {
    sw_pair larger, smaller, near;
    int32_t low, high;
    __asm__("ssub16 %0, %2, %3\n sel %0, %2, %3\n sel %1, %3, %2"
            : "=&r"(larger), "=r"(smaller)
            : "r"(a_q8), "r"(b_q8));
    near = sw_excess2(SW_BOTH(1024), sw_sub2(larger, smaller)) << 2;
    low = plus_q8 ? sw_low_product_plus(near, near, plus_q8 * 65536) : sw_low_product(near, near);
    high = plus_q8 ? sw_high_product_plus(near, near, plus_q8 * 65536) : sw_high_product(near, near);
    return sw_add2(larger, sw_highs(low, high));
}

SW_INLINE sw_pair moved2(sw_pair before, sw_pair level, sw_pair fall, sw_pair rise) {
    return sw_min2(sw_max2(level, sw_sub2(before, fall)), sw_add2(before, rise));
}

SW_KERNEL void dsp_smooth(const sw_pair *levels_q8, const sw_pair *earlier_q8, sw_pair *previous_q8, sw_pair *out_q8,
                          const sw_pair *end) {
    do {
        const sw_two now = sw_next_two(&levels_q8), earlier = sw_next_two(&earlier_q8);
        sw_put_two(&previous_q8, now.first, now.second);
        sw_put_two(&out_q8, add_levels2(now.first, earlier.first, -256), add_levels2(now.second, earlier.second, -256));
    } while (out_q8 != end);
}

SW_KERNEL void dsp_add_floor(const sw_front_end *front_end, sw_pair *floor_q8, sw_pair *levels_q8, const sw_pair *end) {
    const sw_pair fall = SW_BOTH(front_end->fall_q8), rise = SW_BOTH(front_end->rise_q8);
    const sw_pair minimum = SW_BOTH(front_end->minimum_q8), margin = SW_BOTH(front_end->margin_q8);
    do {
        const sw_two level = sw_load_two(levels_q8), before = sw_load_two(floor_q8);
        const sw_pair first = sw_max2(moved2(before.first, level.first, fall, rise), minimum);
        const sw_pair second = sw_max2(moved2(before.second, level.second, fall, rise), minimum);
        sw_put_two(&floor_q8, first, second);
        sw_put_two(&levels_q8, add_levels2(level.first, sw_add2(first, margin), 0),
                   add_levels2(level.second, sw_add2(second, margin), 0));
    } while (levels_q8 != end);
}

/* It takes several loops, since one would run out of registers. The features hold the smoothed levels in between. */
SW_INLINE void dsp_follow(const sw_front_end *front_end, const sw_pair *levels_q8, sw_pair *previous_q8,
                          sw_pair *floor_q8, sw_pair *features_q8) {
    const sw_pair *end = features_q8 + (sw_frame_size(front_end) >> 1);
    dsp_smooth(levels_q8, front_end->smooth ? previous_q8 : levels_q8, previous_q8, features_q8, end);
    dsp_add_floor(front_end, floor_q8, features_q8, end);
    for (const uint32_t relative_q16 = (uint32_t)front_end->relative_q8 << 8; relative_q16 && features_q8 != end;) {
        const sw_pair noise = *floor_q8++;
        const sw_pair lowered = sw_lows(sw_scale_low(relative_q16, noise), sw_scale_high(relative_q16, noise));
        sw_put_pair(&features_q8, sw_sub2(*features_q8, lowered));
    }
}
