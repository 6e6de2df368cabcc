/* The noise floor, two bands to a word. */
#include "dsp.h"

/* add_levels. The closeness is scaled by 4, so that the wanted bits of its square fill the high half. */
SW_INLINE sw_pair add_levels2(sw_pair a_q8, sw_pair b_q8) {
    sw_pair larger, smaller, closeness;
    __asm__("ssub16 %0, %2, %3\n sel %0, %2, %3\n sel %1, %3, %2"
            : "=&r"(larger), "=r"(smaller)
            : "r"(a_q8), "r"(b_q8));
    closeness = sw_excess2(SW_BOTH(1024), sw_sub2(larger, smaller)) << 2;
    return sw_add2(larger, sw_highs(sw_low_product(closeness, closeness), sw_high_product(closeness, closeness)));
}

SW_INLINE sw_pair moved2(sw_pair before, sw_pair level, sw_pair fall, sw_pair rise) {
    return sw_min2(sw_max2(level, sw_sub2(before, fall)), sw_add2(before, rise));
}

/* It takes several loops, since one would run out of registers. The features hold the smoothed levels in between. */
SW_KERNEL void dsp_follow(const sw_front_end *front_end, const sw_pair *levels_q8, sw_pair *previous_q8,
                          sw_pair *floor_q8, sw_pair *features_q8) {
    const sw_pair *earlier_q8 = front_end->smooth ? previous_q8 : levels_q8;
    const sw_pair *end = features_q8 + (sw_frame_size(front_end) >> 1);
    sw_pair *feature = features_q8, *noise_q8 = floor_q8;
    do {
        const sw_two now = sw_next_two(&levels_q8), earlier = sw_next_two(&earlier_q8);
        sw_put_two(&previous_q8, now.first, now.second);
        sw_put_two(&feature, sw_sub2(add_levels2(now.first, earlier.first), SW_BOTH(256)),
                   sw_sub2(add_levels2(now.second, earlier.second), SW_BOTH(256)));
    } while (feature != end);

    const sw_pair fall = SW_BOTH(front_end->fall_q8), rise = SW_BOTH(front_end->rise_q8);
    const sw_pair minimum = SW_BOTH(front_end->minimum_q8), margin = SW_BOTH(front_end->margin_q8);
    feature = features_q8;
    do {
        const sw_two level = sw_load_two(feature), before = sw_load_two(noise_q8);
        const sw_pair first = sw_max2(moved2(before.first, level.first, fall, rise), minimum);
        const sw_pair second = sw_max2(moved2(before.second, level.second, fall, rise), minimum);
        sw_put_two(&noise_q8, first, second);
        sw_put_two(&feature, add_levels2(level.first, sw_add2(first, margin)),
                   add_levels2(level.second, sw_add2(second, margin)));
    } while (feature != end);

    const uint32_t relative_q16 = (uint32_t)front_end->relative_q8 << 8;
    for (feature = features_q8; relative_q16 && feature != end; feature++) {
        const sw_pair noise = *floor_q8++;
        *feature = sw_sub2(*feature, sw_lows(sw_scale_low(relative_q16, noise), sw_scale_high(relative_q16, noise)));
    }
}
