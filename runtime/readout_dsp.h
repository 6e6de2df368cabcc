/* A readout with one output, four inputs at a time. */
#include "dsp.h"

/* Slides the window and adds the change to the sum. Returns how many inputs changed. */
SW_KERNEL uint32_t dsp_slide(int32_t inputs, const sw_pair *spikes, sw_pair *oldest, const sw_pair *weights,
                             int32_t *sum) {
    int32_t total = *sum;
    uint32_t changed = 0;
    for (const sw_pair *end = spikes + inputs / 2; spikes != end; spikes += 2, oldest++, weights++) {
        const sw_two now = sw_load_two(spikes);
        const sw_pair before = *oldest;
        if (now.first | now.second | before) {
            const sw_pair even = sw_lows(now.first, now.second), odd = sw_highs(now.first, now.second);
            const sw_pair bytes = even | odd << 8;
            total = sw_dot_plus(sw_sub2(even, sw_even_bytes(before)), sw_even_bytes(*weights), total);
            total = sw_dot_plus(sw_sub2(odd, sw_odd_bytes(before)), sw_odd_bytes(*weights), total);
            changed += (((bytes ^ before) + 0x7F7F7F7F) >> 7 & 0x01010101) * 0x01010101 >> 24;
            *oldest = bytes;
        }
    }
    *sum = total;
    return changed;
}
