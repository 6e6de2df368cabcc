/* A readout with one output, four inputs at a time. */
#include "dsp.h"

/* Slides the window and adds the change to the sum. Returns how many inputs changed. */
SW_KERNEL uint32_t dsp_slide(int32_t inputs, const sw_pair *spikes, sw_pair *oldest, const sw_pair *weights,
                             int32_t *sum) {
    int32_t total = *sum;
    uint32_t changed = 0; /* times 128 */
    for (const sw_pair *end = oldest + (inputs >> 2); oldest != end; oldest++) {
        const sw_two now = sw_next_two(&spikes);
        const sw_pair before = *oldest, four = sw_next_pair(&weights);
        if (now.first | now.second | before) {
            const sw_pair even = sw_lows(now.first, now.second), odd = sw_highs(now.first, now.second);
            const sw_pair bytes = even | odd << 8;
            total = sw_dot_plus(sw_sub2(even, sw_even_bytes(before)), sw_even_bytes(four), total);
            total = sw_dot_plus(sw_sub2(odd, sw_odd_bytes(before)), sw_odd_bytes(four), total);
            changed = sw_byte_distances_plus(((bytes ^ before) + 0x7F7F7F7F) & 0x80808080, 0, changed);
            *oldest = bytes;
        }
    }
    *sum = total;
    return changed >> 7;
}
