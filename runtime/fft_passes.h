/* The FFT, written once over LANES complex numbers at a time.
 *
 * fft.c includes this for each path, after defining PATH(name), TARGET, LANES and that path's
 * primitives. Each pass halves, which keeps the frame's energy constant, so nothing can overflow.
 */

/* One radix-4 Stockham pass over 256 points. */
TARGET SW_INLINE void PATH(pass)(const int16_t *in, int16_t *out, int span) {
    for (int j = 0; j < 64; j += LANES) {
        PATH(pairs) a = PATH(load)(in + 2 * j), b = PATH(load)(in + 2 * j + 128);
        PATH(pairs) c = PATH(load)(in + 2 * j + 256), d = PATH(load)(in + 2 * j + 384);
        PATH(pairs) even = PATH(add)(a, c), odd = PATH(add)(b, d);
        PATH(pairs) near = PATH(subtract)(a, c), far = PATH(times_i)(PATH(subtract)(b, d));
        PATH(pairs) y[4];
        y[0] = PATH(halve)(PATH(add)(even, odd));
        y[1] = PATH(subtract)(near, far);
        y[2] = PATH(subtract)(even, odd);
        y[3] = PATH(add)(near, far);
        for (int r = 1; r < 4; r++) {
            y[r] = span == 64 ? PATH(halve)(y[r])
                              : PATH(rotate)(y[r], PATH(twiddles)(butterfly_twiddles[r - 1], j, span));
        }
        PATH(scatter)(out + 2 * (4 * (j & -span) + (j & (span - 1))), y, span);
    }
}

TARGET static void PATH(power_spectrum)(int16_t *frame, int16_t *spare, int32_t *power) {
    PATH(pass)(frame, spare, 1);
    PATH(pass)(spare, frame, 4);
    PATH(pass)(frame, spare, 16);
    PATH(pass)(spare, frame, 64);
    /* Point 256 is point 0 again. */
    frame[512] = frame[0];
    frame[513] = frame[1];
    for (int k = 0; k < 128; k += LANES) {
        int mirror = 256 - k - (LANES - 1);
        PATH(pairs) a = PATH(load)(frame + 2 * k);
        PATH(pairs) b = PATH(conjugate)(PATH(reverse)(PATH(load)(frame + 2 * mirror)));
        PATH(pairs) even = PATH(halve)(PATH(add)(a, b));
        PATH(pairs) odd = PATH(rotate)(PATH(subtract)(a, b), PATH(load)(split_twiddles + 2 * k));
        PATH(store_power)(power + k, PATH(add)(even, odd));
        PATH(store_power)(power + mirror, PATH(reverse)(PATH(subtract)(even, odd)));
    }
    power[128] = frame[256] * frame[256] + frame[257] * frame[257];
}

#undef PATH
#undef TARGET
#undef LANES
