/* The search, a link to each lane. A link's neighbours are in the lanes beside it, so the chains need no loop. */
#include "lanes.h"

#define FEWEST_LINKS 32 /* for which it pays to make the rows */

enum { NOW, PREVIOUS, BEFORE_THAT, NEXT, LEAVING, REACHING }; /* the tables */
enum { MARKS, WORD, PATH, AGE };                              /* the halves of a link */

/* Shuffles their lanes like a pack of cards. Three turns transpose eight rows, and undo two turns of four rows. */
SW_PRIMITIVE void riffle(sw_lanes *rows, int count, int turns) {
    SW_UNROLL for (int turn = 0; turn < turns; turn++) {
        sw_lanes mixed[SW_LANES];
        SW_UNROLL for (int i = 0; i < count / 2; i++) {
            mixed[2 * i] = sw_zip_lows(rows[i], rows[i + count / 2]);
            mixed[2 * i + 1] = sw_zip_highs(rows[i], rows[i + count / 2]);
        }
        SW_UNROLL for (int i = 0; i < count; i++) rows[i] = mixed[i];
    }
}

SW_PRIMITIVE sw_lanes either(sw_lanes mask, sw_lanes yes, sw_lanes no) { return (yes & mask) | (no & ~mask); }

/* Each link gets the value of the one before. `carried` has those of the eight before these. */
SW_PRIMITIVE sw_lanes passed_on(sw_lanes *carried, sw_lanes values) {
    const sw_lanes moved = sw_one_lane_earlier(*carried, values);
    *carried = values;
    return moved;
}

/* log_chance, but no lower than what drops any path. */
SW_PRIMITIVE sw_lanes lanes_of_chances(sw_lanes odds_q8) {
    const sw_lanes none = sw_all_lanes(0), closeness = sw_lanes_max(852 + sw_lanes_min(odds_q8, -odds_q8), none) << 2;
    return sw_lanes_max(sw_lanes_min(odds_q8, none), sw_all_lanes(-BEAM_Q8)) - sw_upper_product(closeness, closeness);
}

/* A row holds what the tables say of one phone. Returns whether any four of them have a sum that fits 16 bits. */
SW_PRIMITIVE int make_rows(sw_lanes *rows, const int16_t *tables_q8, int32_t entries) {
    int16_t lowest_q8 = 0, highest_q8 = 0;
    for (int32_t n = 0; n < entries; n++) {
        sw_lanes row = {0};
        SW_UNROLL for (int table = 0; table < SW_SEARCH_TABLES; table++) row[table] = tables_q8[table * entries + n];
        rows[n] = row;
    }
    for (int32_t n = 0; n < SW_SEARCH_TABLES * entries; n++) {
        if (tables_q8[n] < lowest_q8) lowest_q8 = tables_q8[n];
        if (tables_q8[n] > highest_q8) highest_q8 = tables_q8[n];
    }
    return lowest_q8 > -8192 && highest_q8 < 8192;
}

SW_VECTOR_TARGET static void follow_paths_by_lanes(const sw_search *search, sw_search_state *state,
                                                   const int16_t *tables_q8) {
    sw_lanes rows[SW_ENDS_WORD];
    if (search->room < FEWEST_LINKS || !make_rows(rows, tables_q8, search->phones + 1)) {
        follow_paths(search, state, tables_q8);
        return;
    }
    const sw_lanes none = sw_all_lanes(0), beam = sw_all_lanes(BEAM_Q8), pause = sw_all_lanes(rows[0][NOW]);
    const sw_lanes no_next = sw_all_lanes(rows[0][NEXT]), none_before = sw_all_lanes(rows[0][BEFORE_THAT]);
    const sw_lanes at_start = none_before + rows[0][PREVIOUS];
    sw_lanes carried[SW_SEARCH_TABLES], last_older = none_before, last_around = at_start, last_path = beam;
    sw_lanes last_age = none;
    SW_UNROLL for (int i = 0; i < SW_SEARCH_TABLES; i++) {
        carried[i] = sw_all_lanes(rows[state->links->phone % SW_ENDS_WORD][i]);
    }
    for (sw_link *links = state->links; links->phone; links += SW_LANES) {
        sw_lanes own[4], following[SW_LANES];
        SW_UNROLL for (int i = 0; i < 4; i++) own[i] = sw_load_lanes((const int16_t *)(void *)(links + 2 * i));
        SW_UNROLL for (int i = 0; i < SW_LANES; i++) following[i] = rows[links[i + 1].phone % SW_ENDS_WORD];
        riffle(own, 4, 3);
        riffle(following, SW_LANES, 3);
#define OWN(table) passed_on(&carried[table], following[table])
        const sw_lanes is_last = own[MARKS] > 255, ends_word = (own[MARKS] & SW_ENDS_WORD) > 0;
        const sw_lanes older = passed_on(&last_older, either(is_last, none_before, OWN(BEFORE_THAT)));
        const sw_lanes around = passed_on(&last_around, either(is_last, at_start, OWN(PREVIOUS) + older));
        const sw_lanes peak = OWN(NOW) + around + either(ends_word, no_next, following[NEXT]);
        const sw_lanes between = OWN(LEAVING) + following[REACHING];
#undef OWN
        const sw_lanes moved = passed_on(&last_path, either(is_last, beam, own[PATH])) + lanes_of_chances(peak);
        const sw_lanes stay = lanes_of_chances(either(ends_word, sw_lanes_max(between, pause), between));
        const sw_lanes stayed = (own[PATH] & ~is_last) + stay - STAY_COST_Q8;
        const sw_lanes age = passed_on(&last_age, own[AGE] & ~is_last);
        for (uint32_t left = sw_nonzero(is_last & (moved > 0)); left; left &= left - 1) {
            const int i = __builtin_ctz(left);
            keep(&state->kept[links[i].word], moved[i] - BEAM_Q8 + links[i].path_q8, search->window, (uint16_t)age[i]);
        }
        own[PATH] = either(is_last, own[PATH], sw_lanes_max(sw_lanes_max(moved, stayed), none));
        own[AGE] = (sw_lanes)((sw_unsigned_lanes)either(stayed > moved, own[AGE], age) + 1);
        riffle(own, 4, 2);
        SW_UNROLL for (int i = 0; i < 4; i++) sw_store_lanes((int16_t *)(void *)(links + 2 * i), own[i]);
    }
}
