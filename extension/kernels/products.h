/* The gradient of spikes, grad @ weights^T: everywhere, or only where the surrogate is not 0. */
#ifndef PRODUCTS_H
#define PRODUCTS_H

#include "events.h"

#define TILE_ROWS 6
#define TILE_VECTORS (LANES == 16 ? 4 : 2)
#define PANEL (TILE_VECTORS * LANES)

typedef struct {
    count sources, width;    /* the weights' shape */
    const float *weights;    /* as `pack` leaves them */
    const float *potentials; /* the sources', or NULL for the dense product */
    float low, high;
} back_product;

/* Scales each column of weights[sources, width]. For the dense product it also transposes them into panels
 * [width, PANEL], which are read straight through. */
static inline void pack(float *out, const float *weights, const float *scale, count sources, count width, int dense,
                        int part, int parts) {
    const count panels = (sources + PANEL - 1) / PANEL, end = share(panels, part + 1, parts) * PANEL;
    for (count first = share(panels, part, parts) * PANEL; first < end; first += PANEL) {
        const count rows = least(PANEL, sources - first);
        const float *from = weights + first * width;
        float *to = out + first * width / PAIRED;
        if (rows < PANEL) clear(to, PANEL * width / PAIRED);
        for (count n = 0; n < width; n += PAIRED * LANES) {
            for (count row = 0; row < rows; row++) {
                vec each[PAIRED];
                for (int i = 0; i < PAIRED; i++) {
                    each[i] = AT(from + row * width + n + i * LANES) * AT(scale + n + i * LANES);
                }
                const vec scaled = pair_up(each);
                if (!dense) AT(to + row * width + n) = scaled;
                else for (int lane = 0; lane < LANES; lane++) to[(n / PAIRED + lane) * PANEL + row] = scaled[lane];
            }
        }
    }
}

INLINE void dense_tile(int vectors, float *out, count out_stride, count columns, const float *grad, count stride,
                       count rows, const float *panel, count depth, count ahead) {
    vec sums[TILE_ROWS][TILE_VECTORS];
    const float *from[TILE_ROWS];
    for (int r = 0; r < TILE_ROWS; r++) {
        from[r] = grad + least(r, rows - 1) * stride;
        for (int v = 0; v < vectors; v++) sums[r][v] = splat(0), fetch(out, r * out_stride + v * LANES);
    }
    for (count k = 0; k < depth; k++) {
        vec weights[TILE_VECTORS];
        fetch(panel, ahead + k * 8);
        for (int v = 0; v < vectors; v++) weights[v] = AT(panel + k * PANEL + v * LANES);
        for (int r = 0; r < TILE_ROWS; r++) {
            for (int v = 0; v < vectors; v++) sums[r][v] = add_products(sums[r][v], splat(from[r][k]), weights[v]);
        }
    }
#pragma GCC unroll 6
    for (int r = 0; r < TILE_ROWS; r++) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; v++) {
            if (r < rows) store_first(out + r * out_stride + v * LANES, columns - v * LANES, sums[r][v]);
        }
    }
}

static inline void dense_product(const back_product *p, float *out, const float *grad, count stride, count rows) {
    const count sources = p->sources, depth = p->width / PAIRED;
    for (count first = 0; first < sources; first += PANEL) {
        const count columns = least(PANEL, sources - first), vectors = whole_vectors(columns) / LANES;
        for (count row = 0; row < rows; row += TILE_ROWS) {
            /* The first tiles fetch the next panel between them. */
            const count ahead = depth * (PANEL + least(row / TILE_ROWS * 8, PANEL - 8));
#define TILE(n)                                                                                    \
    dense_tile(n, out + row * sources + first, sources, columns, grad + row * stride, stride, rows - row, \
               p->weights + first * depth, depth, ahead)
            if (vectors == TILE_VECTORS) TILE(TILE_VECTORS);
            else if (vectors == 1) TILE(1);
            else if (vectors == 2) TILE(2);
            else TILE(TILE_VECTORS - 1);
#undef TILE
        }
    }
}

/* out[i] = grad . weights[i] for `dots` of the live i. */
INLINE void dot_products(int dots, float *out, const int32_t *live, const float *grad, const float *weights,
                         count width) {
    vec sums[4] = {{0}};
    for (count n = 0; n < width; n += LANES) {
        for (int j = 0; j < dots; j++) sums[j] += AT(grad + n) * AT(weights + live[j] * width + n);
    }
    for (int j = 0; j < dots; j++) out[live[j]] = total(sums[j]);
}

static inline void sampled_product(const back_product *p, float *out, const float *grad, count stride, count rows,
                                   const float *potentials, count potentials_stride, int backwards) {
    enum { SLAB = 128 }; /* rows of weights that stay in the cache */
    const count sources = p->sources, width = p->width, slabs = (sources + SLAB - 1) / SLAB;
    int32_t live[SLAB + LANES];
    for (count slab = 0; slab < slabs; slab++) {
        const count first = SLAB * (backwards ? slabs - 1 - slab : slab), size = least(SLAB, sources - first);
        const float *weights = p->weights + first * width;
        for (count row = 0; row < rows; row++) {
            const float *seen = potentials + row * potentials_stride + first, *given = grad + row * stride;
            float *to = out + row * sources + first;
            const count found = list_where(seen, size, p->low, p->high, 1, live, NULL);
            count e = 0;
            for (count i = 0; i < size; i += 16) fetch(seen + i, 2 * potentials_stride), fetch(to + i, 2 * sources);
            for (count i = 0; i < size; i += LANES) store_first(to + i, size - i, splat(0));
            for (; e + 4 <= found; e += 4) dot_products(4, to, live + e, given, weights, width);
            if (found - e == 3) dot_products(3, to, live + e, given, weights, width);
            if (found - e == 2) dot_products(2, to, live + e, given, weights, width);
            if (found - e == 1) dot_products(1, to, live + e, given, weights, width);
        }
    }
}

/* out[rows, sources]. Row r is row `first + r * spacing` of the potentials, and row `r * spacing` of `grad`. */
INLINE void multiply_back(const back_product *p, float *out, const float *grad, count first, count rows,
                          count spacing) {
    const count stride = spacing * p->width / PAIRED;
    if (!p->potentials) {
        dense_product(p, out, grad, stride, rows);
        return;
    }
    /* To and fro, so that each step starts with the weights that the last one left in the cache. */
    sampled_product(p, out, grad, stride, rows, p->potentials + first * p->sources, spacing * p->sources, first % 2);
}

#endif
