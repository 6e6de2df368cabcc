/* The four matrix products, each holding a block of columns in registers. */
#ifndef PRODUCTS_H
#define PRODUCTS_H

#include "vector.h"

#define BLOCK (8 * LANES)

/* Runs `call` with VECTORS a constant, so that its accumulators stay in registers. */
#define CASE_(n, call) case n: { enum { VECTORS = n }; call; } break;
#define WITH_VECTORS(columns, call)                                                              \
    switch ((columns) / LANES) {                                                                 \
        CASE_(1, call) CASE_(2, call) CASE_(3, call) CASE_(4, call)                              \
        CASE_(5, call) CASE_(6, call) CASE_(7, call) CASE_(8, call)                              \
    }

INLINE void gather_block(int vectors, float *out, const float *weights, count width, const float *spikes,
                         const int32_t *fired, count events) {
    vec sums[8] = {{0}};
    for (count e = 0; e < events; e++) {
        const float *row = weights + fired[e] * width;
        for (int v = 0; v < vectors; v++) sums[v] += spikes[fired[e]] * AT(row + v * LANES);
    }
    for (int v = 0; v < vectors; v++) AT(out + v * LANES) = sums[v];
}

/* out[:columns] = the sum over fired i of spikes[i] * weights[i, :columns], for up to BLOCK columns. */
INLINE void gather_rows(count columns, float *out, const float *weights, count width, const float *spikes,
                        const int32_t *fired, count events) {
    WITH_VECTORS(columns, gather_block(VECTORS, out, weights, width, spikes, fired, events))
}

INLINE void scatter_block(int vectors, float *out, const float *grad, count width, const float *spikes,
                          const int32_t *fired, count events) {
    vec held[8];
    for (int v = 0; v < vectors; v++) held[v] = AT(grad + v * LANES);
    for (count e = 0; e < events; e++) {
        float *row = out + fired[e] * width;
        const float spike = spikes[fired[e]];
        for (int v = 0; v < vectors; v++) AT(row + v * LANES) += spike * held[v];
    }
}

/* out[i, :columns] += spikes[i] * grad[:columns] for each fired i. */
INLINE void scatter_rows(count columns, float *out, const float *grad, count width, const float *spikes,
                         const int32_t *fired, count events) {
    WITH_VECTORS(columns, scatter_block(VECTORS, out, grad, width, spikes, fired, events))
}

#define TILE_ROWS 6
#define TILE_VECTORS (LANES == 16 ? 4 : 2)

INLINE void dense_tile(int vectors, float *out, const float *a, const float *b, count rows, count depth, count width) {
    vec sums[TILE_ROWS][TILE_VECTORS] = {{{0}}};
    const float *a_rows[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++) a_rows[r] = a + least(r, rows - 1) * depth;
    for (count k = 0; k < depth; k++) {
        for (int r = 0; r < TILE_ROWS; r++) {
            for (int v = 0; v < vectors; v++) sums[r][v] += a_rows[r][k] * AT(b + k * width + v * LANES);
        }
    }
    for (int r = 0; r < TILE_ROWS; r++) {
        for (int v = 0; r < rows && v < vectors; v++) AT(out + r * width + v * LANES) = sums[r][v];
    }
}

/* out[rows, width] = a[rows, depth] b[depth, width] */
static inline void dense_product(float *out, const float *a, const float *b, count rows, count depth, count width) {
    for (count column = 0; column < width; column += TILE_VECTORS * LANES) {
        const count vectors = least(TILE_VECTORS, (width - column) / LANES);
        for (count row = 0; row < rows; row += TILE_ROWS) {
#define TILE(n) dense_tile(n, out + row * width + column, a + row * depth, b + column, rows - row, depth, width)
            if (vectors == TILE_VECTORS) TILE(TILE_VECTORS);
            else if (vectors == 1) TILE(1);
            else if (vectors == 2) TILE(2);
            else TILE(TILE_VECTORS - 1);
#undef TILE
        }
    }
}

/* out[r, i] = grad[r] . weights[i] where potentials[r * stride + i] is in [low, high], and 0 elsewhere. */
static inline void sampled_product(float *out, const float *grad, const float *weights, count rows, count inputs,
                                   count width, const float *potentials, count stride, float low, float high) {
    enum { SLAB = 128 }; /* rows of weights that stay in the cache */
    int32_t live[SLAB + LANES];
    memset(out, 0, (size_t)(rows * inputs) * sizeof *out);
    for (count first = 0; first < inputs; first += SLAB) {
        for (count row = 0; row < rows; row++) {
            const count found = list_where(potentials + row * stride + first, least(SLAB, inputs - first), low, high, 1, live);
            for (count e = 0; e < found; e += 4) {
                count picked[4];
                vec sums[4] = {{0}};
                for (int j = 0; j < 4; j++) picked[j] = first + live[least(e + j, found - 1)];
                for (count n = 0; n < width; n += LANES) {
                    for (int j = 0; j < 4; j++) sums[j] += AT(grad + row * width + n) * AT(weights + picked[j] * width + n);
                }
                for (int j = 0; j < 4; j++) out[row * inputs + picked[j]] = total(sums[j]);
            }
        }
    }
}

#endif
