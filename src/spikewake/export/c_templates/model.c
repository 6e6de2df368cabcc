/* A spikewake model, written by `spikewake export c`. CREDITS.txt credits its training data. */
#include "@{name}_model.h"

sw_state *@{name}_start(@{name}_memory *memory) {
    if (sw_model_load(&memory->model, @{name}_model, sizeof @{name}_model) != SW_OK) return NULL;
    return sw_init(&memory->model, memory->state, sizeof memory->state);
}

const char *const @{name}_words[@{NAME}_WORDS] = {
@{words}
};

const char *const @{name}_languages[@{NAME}_WORDS] = {
@{languages}
};

/* The model's file, with only the words and languages left in its card. */
const uint32_t @{name}_model[@{NAME}_MODEL_BYTES / 4] = {
@{model}
};
