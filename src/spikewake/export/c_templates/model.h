/* A spikewake model, written by `spikewake export c`. README.md shows how to use it. */
#ifndef @{NAME}_MODEL_H
#define @{NAME}_MODEL_H

#include "spikewake.h"

#ifdef __cplusplus
extern "C" {
#endif

#define @{NAME}_WORDS @{word_count}
#define @{NAME}_MICROPHONES @{microphones}
#define @{NAME}_MODEL_BYTES @{model_bytes} /* constant, so they can stay in flash */
#define @{NAME}_STATE_BYTES @{state_bytes} /* what sw_state_size returns, on any machine */
#define @{NAME}_RAM_BYTES sizeof(@{name}_memory) /* all that one stream needs, besides the stack */

typedef struct {
#ifdef __GNUC__
    __attribute__((aligned(8))) /* 32-bit x86 would align it to 4 */
#endif
    uint64_t state[@{NAME}_STATE_BYTES / 8];
    sw_model model;
} @{name}_memory;

/* In UTF-8, for each value of sw_result's `word`. */
extern const char *const @{name}_words[@{NAME}_WORDS];
extern const char *const @{name}_languages[@{NAME}_WORDS];

extern const uint32_t @{name}_model[@{NAME}_MODEL_BYTES / 4];

/* Starts a stream in `memory`, which must stay in place. NULL if the model fails its checksum. */
sw_state *@{name}_start(@{name}_memory *memory);

#ifdef __cplusplus
}
#endif
#endif
