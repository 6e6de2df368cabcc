/* Typed words: each is a chain of phones, which takes its best path through the readout's tables. */
#include "stages.h"

#define STAY_COST_Q8 4
#define BEAM_Q8 8192 /* a path that has lost this much is dropped */

void sw_search_place(const sw_model *model, sw_search_state *state, sw_arena *arena) {
    const int32_t words = model->search.phones ? model->words + 1 : 0;
    state->logits_q8 = sw_take(arena, words, 2);
    state->kept = SW_TAKE_STRUCTS(arena, words, sw_kept_score, 6);
}

void sw_search_clear(const sw_model *model, sw_search_state *state) {
    if (!model->search.phones) return;
    for (sw_link *link = state->links; link->phone; link++) {
        if (!link->is_last) link->path_q8 = 0;
    }
    for (int32_t word = 0; word <= model->words; word++) state->kept[word].steps = 0;
}

/* Makes a chain of the links from `first` up to `end`, whose phones are set. */
static void close_chain(const sw_search *search, sw_link *first, sw_link *end, int32_t word, int32_t worth_q8) {
    int32_t previous = 0;
    for (sw_link *link = first; link != end; previous = link++->phone % SW_ENDS_WORD) {
        worth_q8 += search->worth_q8[previous * (search->phones + 1) + link->phone % SW_ENDS_WORD];
        link->word = (int16_t)word, link->path_q8 = 0, link->age = 0, link->is_last = link + 1 == end;
    }
    end[-1].phone |= SW_ENDS_WORD;
    end[-1].path_q8 = sw_saturate(worth_q8 + search->worth_q8[previous * (search->phones + 1)]);
}

static void end_links(sw_link *end) {
    for (size_t i = 0; i < SW_END_LINKS * sizeof *end; i++) ((uint8_t *)end)[i] = 0;
}

void sw_search_start(const sw_model *model, sw_link *link) {
    const sw_search *search = &model->search;
    const uint8_t *phone = search->chain_phones;
    for (const int16_t *chain = search->chains; chain != search->chains + 3 * search->chain_count; chain += 3) {
        for (int32_t i = 0; i < chain[1]; i++) link++->phone = *phone++;
        close_chain(search, link - chain[1], link, chain[0] < 0 ? model->words : chain[0], chain[2]);
    }
    end_links(link);
}

/* The number of the phone that is named by the first `length` letters, or 0. */
static int32_t phone_named(const sw_search *search, const char *text, int32_t length) {
    for (int32_t phone = 0; phone < search->phones && length <= SW_PHONE_NAME_BYTES; phone++) {
        const char *name = search->names + phone * SW_PHONE_NAME_BYTES;
        int32_t same = 0;
        while (same < length && name[same] == text[same]) same++;
        if (same == length && (length == SW_PHONE_NAME_BYTES || !name[length])) return phone + 1;
    }
    return 0;
}

/* Returns how many phones the text names, or -1 if it is not in order. It writes their chains, unless `out` is NULL. */
static int32_t read_chains(const sw_search *search, const char *text, int32_t word, sw_link *out) {
    for (int32_t count = 0, first = 0;; text++) {
        int32_t length = 0, phone;
        while (text[length] && text[length] != ' ' && text[length] != ',' && text[length] != '|') length++;
        if (length) {
            if (!(phone = phone_named(search, text, length)) || count - first == SW_LONGEST_CHAIN) return -1;
            if (out) out[count].phone = (uint8_t)phone;
            count++, text += length;
        }
        if (*text == ' ' || count == first) {
            if (*text) continue;
        } else if (*text == ',') {
            if (out) out[count - 1].phone |= SW_ENDS_WORD;
        } else {
            if (out) close_chain(search, out + first, out + count, word, 0);
            first = count;
        }
        if (!*text) return count;
    }
}

int sw_search_set(const sw_model *model, sw_search_state *state, int32_t word, const char *phones) {
    const int32_t added = read_chains(&model->search, phones, word, NULL);
    int32_t others = 0;
    sw_link *end = state->links;
    for (const sw_link *link = state->links; link->phone; link++) others += link->word != word;
    if (added < 0 || others + added > model->search.room) return 0;
    for (const sw_link *link = state->links; link->phone; link++) {
        if (link->word != word) *end++ = *link;
    }
    end_links(end + read_chains(&model->search, phones, word, end));
    state->kept[word].steps = 0;
    return 1;
}

SW_INLINE int32_t log_chance(int32_t odds_q8) { return -sw_add_logs(0, -odds_q8); }

SW_INLINE void keep(sw_kept_score *kept, int32_t score_q8, int32_t window, uint16_t age) {
    if (kept->steps && score_q8 < kept->score_q8) return;
    kept->score_q8 = sw_saturate(score_q8), kept->steps = (int16_t)window, kept->age = age;
}

/* A path is held as what it has left of the beam, so that 0 is none, and no step can raise it from there. */
SW_KERNEL void follow_paths(const sw_search *search, sw_search_state *state, const int16_t *tables_q8) {
    const size_t entries = (size_t)search->phones + 1;
    const int16_t *now = tables_q8, *previous = now + entries, *before_that = previous + entries;
    const int16_t *next = before_that + entries, *leaving = next + entries, *reaching = leaving + entries;
    const int32_t pause_q8 = now[0], no_next_q8 = next[0], none_before_q8 = before_that[0];
    const int32_t at_start_q8 = previous[0] + none_before_q8;
    for (sw_link *link = state->links; link->phone; link++) {
        int32_t before_q8 = BEAM_Q8, around_q8 = at_start_q8, older_q8 = none_before_q8, path_q8;
        size_t phone = link->phone % SW_ENDS_WORD;
        uint16_t age = 0;
        for (; !link->is_last; link++) {
            const size_t following = link[1].phone % SW_ENDS_WORD;
            const int32_t own_q8 = link->path_q8;
            const uint16_t own_age = link->age;
            if (before_q8 | own_q8) {
                int32_t next_q8 = next[following], stay_q8 = leaving[phone] + reaching[following];
                if (link->phone >= SW_ENDS_WORD) next_q8 = no_next_q8, stay_q8 = sw_max(stay_q8, pause_q8);
                path_q8 = before_q8 + log_chance(now[phone] + around_q8 + next_q8);
                stay_q8 = own_q8 + log_chance(stay_q8) - STAY_COST_Q8;
                link->age = (uint16_t)((path_q8 >= stay_q8 ? age : own_age) + 1);
                link->path_q8 = (int16_t)sw_max(sw_max(path_q8, stay_q8), 0);
            }
            around_q8 = previous[phone] + older_q8, older_q8 = before_that[phone];
            before_q8 = own_q8, age = own_age, phone = following;
        }
        path_q8 = before_q8 + log_chance(now[phone] + around_q8 + no_next_q8);
        if (path_q8 > 0) keep(&state->kept[link->word], path_q8 - BEAM_Q8 + link->path_q8, search->window, age);
    }
}

#ifdef SW_VECTORS
#include "search_vector.h"
#endif

const int16_t *sw_search_step(const sw_model *model, sw_search_state *state, const int16_t *tables_q8, int vectors) {
    const sw_kept_score *rivals = &state->kept[model->words];
    int32_t rival_q8;
    SW_CHOOSE(vectors, follow_paths_by_lanes, follow_paths)(&model->search, state, tables_q8);
    rival_q8 = rivals->steps ? sw_max(rivals->score_q8, 0) : 0;
    for (int32_t word = 0; word <= model->words; word++) {
        sw_kept_score *kept = &state->kept[word];
        state->logits_q8[word] = (int16_t)sw_max((kept->steps ? kept->score_q8 : -BEAM_Q8) - rival_q8, -BEAM_Q8);
        if (kept->steps) kept->steps--, kept->age++;
        else kept->age = 0;
    }
    return state->logits_q8;
}
