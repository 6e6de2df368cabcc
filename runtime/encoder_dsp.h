/* The residual encoder, two bands to a word. */
#include "dsp.h"

/* Each error is held so far up that one product moves both halves, and neither borrows. The coarse trace is held as far
 * down, which raises its error, and with that the fine trace's target. */
#define RAISED SW_BOTH(0x8000)

/* `chase`, which returns what the trace then lacks. Until the step ends, a count of `moves` has the ups in its low byte
 * and the downs in its high one. */
SW_INLINE sw_pair chase2(sw_pair error, uint32_t step, sw_pair **moves) {
    const sw_pair above = (step - 1) * SW_BOTH(1) ^ RAISED, below = sw_sub2(0, above);
    const sw_pair up = sw_positive2(sw_sub2(error, above)), down = sw_positive2(sw_sub2(below, error));
    sw_put_pair(moves, **moves + up + (down << 8));
    return error - (up - down) * step;
}

SW_KERNEL void dsp_chase(int32_t pairs, uint32_t step, const sw_pair *target, sw_pair *trace, sw_pair *moves,
                         sw_pair *residue) {
    const sw_pair *end = moves + pairs;
    do SW_UNROLL for (int i = 0; i < 2; i++) {
        const sw_two wanted = sw_next_two(&target), at = sw_load_two(trace);
        const sw_pair first = chase2(sw_sub2(wanted.first, at.first), step, &moves);
        const sw_pair second = chase2(sw_sub2(wanted.second, at.second), step, &moves);
        sw_put_two(&residue, first, second);
        sw_put_two(&trace, sw_sub2(wanted.first, first), sw_sub2(wanted.second, second));
    } while (moves != end);
}

SW_INLINE uint32_t add_bytes(uint32_t sum, sw_pair a) { return sw_byte_distances_plus(a, 0, sum); }

/* Returns how many there are. */
SW_KERNEL uint32_t dsp_part_moves(int32_t pairs, sw_pair *ups) {
    uint32_t count = 0;
    for (sw_pair *downs = ups + pairs, *const end = downs; ups != end; ups += 4, downs += 4) {
        SW_UNROLL for (int i = 0; i < 4; i += 2) {
            const sw_two moves = sw_load_two(ups + i);
            count = add_bytes(add_bytes(count, moves.first), moves.second);
            sw_store_two(ups + i, sw_even_bytes(moves.first), sw_even_bytes(moves.second));
            sw_store_two(downs + i, sw_odd_bytes(moves.first), sw_odd_bytes(moves.second));
        }
    }
    return count;
}

/* 1 in each half that is a peak. It moves the sum on by the two `changes`. */
SW_INLINE sw_pair peaks2(int32_t *sum, sw_pair own, sw_pair changes) {
    const sw_pair times = SW_BOTH(-(2 * REACH + 1));
    const int32_t next = sw_add_low(*sum, changes);
    const sw_pair both = sw_highs(sw_low_product_plus(own, times, *sum), sw_high_product_plus(own, times, next));
    *sum = sw_add_high(next, changes);
    return sw_negative2(both, SW_BOTH(1));
}

/* `mark_peaks` with a sliding sum. A peak is where that sum, less 9 times the band, is negative. */
SW_KERNEL void dsp_mark_peaks(int32_t pairs, int32_t contrast_q8, const sw_pair *features, sw_pair *padded,
                              sw_pair *peaks) {
    const sw_pair edge = SW_BOTH(features[0]), *at = padded + REACH / 2, *end = at + pairs;
    sw_two leaving = {edge, edge}, own = sw_load_two(features);
    int32_t sum = (2 * REACH + 1) * contrast_q8 - 1 + REACH * (int16_t)edge;
    sum = sw_add_low(sw_dot_plus(own.first, SW_BOTH(1), sw_dot_plus(own.second, SW_BOTH(1), sum)), features[2]);
    padded[pairs + 2] = padded[pairs + 3] = SW_BOTH(features[pairs - 1] >> 16);
    sw_copy_pairs(padded + REACH / 2, features, pairs);
    do SW_UNROLL for (int i = 0; i < 2; i++) {
        own = sw_next_two(&at);
        const sw_pair first = peaks2(&sum, own.first, sw_sub2(sw_straddle(at), leaving.first));
        const sw_pair second = peaks2(&sum, own.second, sw_sub2(sw_straddle(at + 1), leaving.second));
        const sw_two before = sw_load_two(peaks);
        sw_put_two(&peaks, before.first + first, before.second + second);
        leaving = own;
    } while (at != end);
}

SW_KERNEL void dsp_encode(const sw_encoder *encoder, sw_encoder_state *state, const sw_pair *features_q8) {
    const int32_t pairs = encoder->channels >> 1;
    sw_pair *spikes = (sw_pair *)state->spikes, *coarse_q8 = (sw_pair *)state->coarse_q8;
    sw_pair *spare = (sw_pair *)state->padded_q8, *end = spikes + (encoder->outputs >> 1);
    uint32_t count;
    if (!state->started) {
        for (int32_t i = 0; i < pairs; i++) coarse_q8[i] = features_q8[i] ^ RAISED;
        state->started = 1;
    }
    if (state->pooled == 0) sw_clear_pairs(spikes, end - spikes);
    dsp_chase(pairs, encoder->coarse_q8, features_q8, coarse_q8, spikes, spare);
    dsp_chase(pairs, encoder->fine_q8, spare, (sw_pair *)state->fine_q8, spikes + 2 * pairs, spare);
    if (encoder->contrast_q8) dsp_mark_peaks(pairs, encoder->contrast_q8, features_q8, spare, spikes + 4 * pairs);
    if (++state->pooled < encoder->pool) return;
    count = dsp_part_moves(pairs, spikes) + dsp_part_moves(pairs, spikes + 2 * pairs);
    for (const sw_pair *at = spikes + 4 * pairs; at != end;) {
        const sw_four peaks = sw_load_four(&at);
        count = add_bytes(count, peaks.word[0] + peaks.word[1] + peaks.word[2] + peaks.word[3]);
    }
    state->spike_count = (int32_t)count;
    state->pooled = 0;
}
