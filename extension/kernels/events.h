/* Products with spikes, which touch only the rows of those that fired. */
#ifndef EVENTS_H
#define EVENTS_H

#include "layout.h"
#include "vector.h"

#define BLOCK (8 * PAIRED * LANES) /* columns held in registers */

/* Runs `call` with VECTORS, those of an operand, a constant, so that they stay in registers. */
#define CASE_(n, call) case n: { enum { VECTORS = n }; call; } break;
#define WITH_VECTORS(columns, call)                                 \
    switch ((columns) / (PAIRED * LANES)) {                         \
        CASE_(1, call) CASE_(2, call) CASE_(3, call) CASE_(4, call) \
        CASE_(5, call) CASE_(6, call) CASE_(7, call) CASE_(8, call) \
    }

/* Lists each i < n, with x[i], where low <= x[i] <= high equals `inside`. The lists need LANES of slack. */
INLINE count list_where(const float *x, count n, float low, float high, int inside, int32_t *index, float *value) {
    count found = 0, i = 0;
#if LANES == 16
    __m512i at = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    for (; i < n; i += 16, at = _mm512_add_epi32(at, _mm512_set1_epi32(16))) {
        const vec values = load_first(x + i, n - i);
        __mmask16 chosen = low == high ? _mm512_cmp_ps_mask(values, splat(low), _CMP_EQ_OQ)
                                       : _mm512_cmp_ps_mask(values, within(values, low, high), _CMP_EQ_OQ);
        if (!inside) chosen = (__mmask16)~chosen;
        if (n - i < 16) chosen &= (__mmask16)((1u << (n - i)) - 1);
        _mm512_storeu_si512(index + found, _mm512_maskz_compress_epi32(chosen, at));
        if (value) _mm512_storeu_ps(value + found, _mm512_maskz_compress_ps(chosen, values));
        found += __builtin_popcount(chosen);
    }
#else
    while (i + LANES <= n) {
        const count start = i;
        uint64_t chosen = 0;
        for (; i + LANES <= least(n, start + 64); i += LANES) {
            const mask between = (AT(x + i) >= low) & (AT(x + i) <= high);
            chosen |= (uint64_t)bits(inside ? between : ~between) << (i - start);
        }
        for (; chosen; chosen &= chosen - 1, found++) {
            index[found] = (int32_t)(start + __builtin_ctzll(chosen));
            if (value) value[found] = x[index[found]];
        }
    }
    for (; i < n; i++) {
        index[found] = (int32_t)i;
        if (value) value[found] = x[i];
        found += (x[i] >= low && x[i] <= high) == inside;
    }
#endif
    return found;
}

INLINE events events_of(events all, count clip, count steps) {
    const count first = clip * all.room;
    return (events){all.room, all.starts + clip * (steps + 1), all.index + first, all.value + first};
}

/* Makes `spikes` the list's row `row`. Rows are added in order. */
INLINE void add_row(events list, count row, const float *spikes, count n) {
    const int32_t start = row ? list.starts[row] : (list.starts[0] = 0);
    list.starts[row + 1] = start + (int32_t)list_where(spikes, n, 0, 0, 0, list.index + start, list.value + start);
}

INLINE void gather_block(int vectors, int adds, float *out, events list, count row, const float *matrix, count stride) {
    vec sums[8 * PAIRED];
#pragma GCC unroll 16
    for (int v = 0; v < PAIRED * vectors; v++) sums[v] = adds ? AT(out + v * LANES) : splat(0);
    for (count e = list.starts[row], end = list.starts[row + 1]; e < end; e++) {
        const float *picked = matrix + list.index[e] * (stride / PAIRED);
#pragma GCC unroll 16
        for (int v = 0; v < PAIRED * vectors; v++) {
            sums[v] += list.value[e] * one_of(AT(picked + v / PAIRED * LANES), v % PAIRED);
        }
    }
#pragma GCC unroll 16
    for (int v = 0; v < PAIRED * vectors; v++) AT(out + v * LANES) = sums[v];
}

/* out[:columns] = or += the sum over one row's events of value * matrix[index, :columns], up to BLOCK columns.
 * The matrix is an operand. */
INLINE void gather(count columns, int adds, float *out, events list, count row, const float *matrix, count stride) {
    WITH_VECTORS(least(BLOCK, columns), gather_block(VECTORS, adds, out, list, row, matrix, stride))
}

/* out[clips, steps, width] = spikes @ weights, from clip `first`. The spikes are listed on the way. */
static inline void project(const layer_job *job, float *out, events all, count first, count clips,
                           const float *weights) {
    const count steps = job->steps, inputs = job->inputs, width = job->width;
    const float *spikes = job->below + first * steps * inputs;
    for (count n = 0; n < width; n += BLOCK) {
        for (count c = 0; c < clips; c++) {
            const events list = events_of(all, first + c, steps);
            for (count t = 0, row = c * steps; t < steps; t++, row++) {
                /* Listing runs a row ahead, so that the loop over events knows its length in time. */
                for (count next = t ? t + 1 : 0; n == 0 && next < least(t + 2, steps); next++) {
                    const float *from = spikes + (c * steps + next) * inputs;
                    for (count i = 0; i < inputs; i += 16) fetch(from + i, 1024);
                    add_row(list, next, from, inputs);
                }
                for (count i = n; i < least(n + BLOCK, width); i += 16) fetch(out + row * width + i, 4 * width);
                gather(width - n, 0, out + row * width + n, list, t, weights + n / PAIRED, width);
            }
        }
    }
}

/* A counting sort: `out` gets a row for each source, which lists the steps at which it fired. */
INLINE void transpose(events out, events all, count first, count clips, count steps, count sources) {
    memset(out.starts, 0, (size_t)(sources + 2) * sizeof *out.starts);
    for (count c = 0; c < clips; c++) {
        const events list = events_of(all, first + c, steps);
        for (count e = 0, end = list.starts[steps]; e < end; e++) out.starts[list.index[e] + 2]++;
    }
    for (count i = 2; i <= sources; i++) out.starts[i] += out.starts[i - 1];
    for (count c = 0; c < clips; c++) {
        const events list = events_of(all, first + c, steps);
        for (count t = 0; t < steps; t++) {
            for (count e = list.starts[t], end = list.starts[t + 1]; e < end; e++) {
                const int32_t to = out.starts[list.index[e] + 1]++;
                out.index[to] = (int32_t)(c * steps + t);
                out.value[to] = list.value[e];
            }
        }
    }
}

INLINE void scatter(int vectors, float *out, events list, count steps, const float *grad) {
    for (count t = 0; t < steps; t++, grad += vectors * LANES) {
        vec given[8];
        for (int v = 0; v < vectors; v++) given[v] = AT(grad + v * LANES);
        for (count e = list.starts[t], end = list.starts[t + 1]; e < end; e++) {
            float *picked = out + list.index[e] * (count)(vectors * LANES);
            const float value = list.value[e];
            for (int v = 0; v < vectors; v++) AT(picked + v * LANES) += value * given[v];
        }
    }
}

/* out[sources, width] += spikes^T @ grad, for up to CHUNK clips. */
static inline void add_weights_grad(const layer_job *job, const layer_scratch *scratch, float *out, count sources,
                                    events all, count first, count clips, const float *grad) {
    const count steps = job->steps, width = job->width;
    if (PAIRED == 1 && width <= BLOCK) {
        for (count c = 0; c < clips; c++, grad += steps * width) {
            WITH_VECTORS(width, scatter(VECTORS, out, events_of(all, first + c, steps), steps, grad))
        }
        return;
    }
    /* With long rows it pays to sort the events by source, and so to gather: that stores far less. */
    const events by_input = scratch->by_input;
    transpose(by_input, all, first, clips, steps, sources);
    for (count n = 0; n < width; n += BLOCK) {
        const count columns = least(BLOCK, width - n);
        for (count row = 0; row < clips * steps; row++) {
            for (count i = 0; i < columns; i += 16) fetch(grad + row * width + n + i, 8 * width);
            make_operand(scratch->block + row * BLOCK / PAIRED, grad + row * width + n, columns);
        }
        for (count source = 0; source < sources; source++) {
            for (count i = 0; i < columns; i += 16) fetch(out + source * width + n + i, 2 * width);
            gather(columns, 1, out + source * width + n, by_input, source, scratch->block, BLOCK);
        }
    }
}

#endif
