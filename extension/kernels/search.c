/* The best path of each phrase through each clip, in floats. docs/reference/arithmetic.md has the search itself. */
#include "vector.h"

#define NEVER -1e9f
#define KNEE (852 / 256.0f)
#define STAY_COST (4 / 256.0f)
#define ENDS_WORD 128

enum { NOW, PREVIOUS, BEFORE_THAT, NEXT, LEAVING, REACHING };

/* Where one phone's entries start in a group's tables. */
typedef struct {
    count peak[4], leaving, reaching;
    int may_pause; /* the pause is the very first entry */
} entries;

INLINE entries entries_of(const search_job *job, const uint8_t *phones, count i, count length) {
#define PHONE(at) ((at) >= 0 && (at) < length ? phones[at] % ENDS_WORD : 0)
#define ENTRY(table, phone) (((table) * job->entries + (phone)) * job->steps * SEARCH_GROUP)
    const int ends_word = phones[i] >= ENDS_WORD;
    return (entries){{ENTRY(NOW, PHONE(i)), ENTRY(PREVIOUS, PHONE(i - 1)), ENTRY(BEFORE_THAT, PHONE(i - 2)),
                      ENTRY(NEXT, ends_word ? 0 : PHONE(i + 1))},
                     ENTRY(LEAVING, PHONE(i)), ENTRY(REACHING, PHONE(i + 1)), ends_word};
}

INLINE vec near_zero(vec x) { return larger(KNEE - larger(x, -x), splat(0)); }
INLINE vec log_chance(vec x) { return smaller(x, splat(0)) - near_zero(x) * near_zero(x) * (1 / 16.0f); }

INLINE float slope_at(float x) {
    const float near = near_zero(splat(x))[0] / 8;
    return x < 0 ? 1 - near : near;
}

INLINE vec peak_at(const entries *own, const float *at) {
    return (AT(at + own->peak[0]) + AT(at + own->peak[1])) + (AT(at + own->peak[2]) + AT(at + own->peak[3]));
}

INLINE vec stay_at(const entries *own, const float *at) { return AT(at + own->leaving) + AT(at + own->reaching); }

INLINE count length_of(const search_job *job, const uint8_t *phones) {
    count length = 0;
    while (length < job->longest && phones[length]) length++;
    return length;
}

/* Row i + 1 of `best` gets, at t + 1, the best path that has passed the peak of phone i by step t. Row 0 is zeros. */
INLINE vec find_paths(const search_job *job, const float *tables, count phrase, vec *best) {
    const uint8_t *phones = job->phones + phrase * job->longest;
    const count length = length_of(job, phones), steps = job->steps;
    vec path = splat(NEVER);
    for (count i = 0; i < length; i++, best += steps + 1) {
        const entries own = entries_of(job, phones, i, length);
        const int32_t *span = job->spans + 2 * (phrase * job->longest + i);
        best[steps + 1] = path = splat(NEVER);
        for (count t = 0; t < steps; t++) {
            const float *at = tables + t * SEARCH_GROUP;
            const vec stay = own.may_pause ? larger(stay_at(&own, at), AT(at)) : stay_at(&own, at);
            if (i < length - 1) path += log_chance(stay) - STAY_COST;
            if (t >= span[0] && t <= span[1]) path = larger(path, best[t] + log_chance(peak_at(&own, at)));
            best[steps + 2 + t] = path;
        }
    }
    return path;
}

/* Walks one clip's path from its end. A step at which the peak gives the stored value is that peak's. */
static void add_path_grad(const search_job *job, count origin, count phrase, const vec *best, int lane, float grad) {
    const uint8_t *phones = job->phones + phrase * job->longest;
    const count length = length_of(job, phones), row = job->steps + 1;
    for (count i = length - 1, t = job->steps - 1; i >= 0 && t >= 0; t--) {
        const entries own = entries_of(job, phones, i, length);
        const float *at = job->tables + origin + t * SEARCH_GROUP;
        const int32_t *span = job->spans + 2 * (phrase * job->longest + i);
        float *to = job->grad_tables + origin + t * SEARCH_GROUP + lane;
        const vec peak = peak_at(&own, at), stay = stay_at(&own, at);
        const float by_peak = best[i * row + t][lane] + log_chance(peak)[lane];
        const float found = best[(i + 1) * row + t + 1][lane];
        if (t >= span[0] && t <= span[1] && by_peak >= found - 1e-4f) {
            for (int table = 0; table < 4; table++) to[own.peak[table]] += grad * slope_at(peak[lane]);
            i--;
        } else if (i < length - 1 && own.may_pause && at[lane] > stay[lane]) {
            *to += grad * slope_at(at[lane]);
        } else if (i < length - 1) {
            to[own.leaving] += grad * slope_at(stay[lane]);
            to[own.reaching] += grad * slope_at(stay[lane]);
        }
    }
}

KERNEL(search) {
    const search_job copy = *(const search_job *)untyped, *job = &copy; /* which no store can alias */
    const count columns = job->groups * SEARCH_GROUP / LANES;
    float *best = zeros((job->longest + 1) * (job->steps + 1) * LANES);
    if (!best) return -1;
    for (count column = share(columns, part, parts); column < share(columns, part + 1, parts); column++) {
        const count group = column * LANES / SEARCH_GROUP, clip = column * LANES % SEARCH_GROUP;
        const count origin = group * SEARCH_TABLES * job->entries * job->steps * SEARCH_GROUP + clip;
        for (count phrase = group * job->phrases; phrase < (group + 1) * job->phrases; phrase++) {
            float *scores = job->scores + phrase * SEARCH_GROUP + clip;
            if (job->grad_tables && !bits(AT(scores) != 0)) continue;
            const vec found = find_paths(job, job->tables + origin, phrase, (vec *)best);
            if (!job->grad_tables) AT(scores) = found;
            for (int lane = 0; job->grad_tables && lane < LANES; lane++) {
                const int counts = scores[lane] != 0 && found[lane] > NEVER / 2;
                if (counts) add_path_grad(job, origin, phrase, (const vec *)best, lane, scores[lane]);
            }
        }
    }
    free_zeros(best);
    return 0;
}
