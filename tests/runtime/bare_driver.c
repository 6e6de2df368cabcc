/* As driver.c, for a chip with no C library. Standard input has the model's size and the chunk's as uint32, the model,
 * and the samples. After the steps it writes the state's size and the fields of sw_work, as uint64. */
#include "bare.h"
#include "spikewake.h"

static uint32_t file[1 << 20];
static uint64_t memory[1 << 18];
static int16_t chunk[4096];

static void feed(sw_state *state, size_t count, size_t microphones) {
    for (size_t used = 0; used < count;) {
        sw_result result;
        used += sw_process(state, chunk + used * microphones, count - used, &result);
        if (result.scored) {
            const int32_t step[4] = {(int32_t)sw_clock(state), 0, result.margin_q8, result.word | result.fired << 16};
            write_bytes(step, sizeof step);
        }
    }
}

static int run(void) {
    uint32_t sizes[2] = {0, 0};
    sw_model model;
    sw_state *state;
    read_bytes(sizes, sizeof sizes);
    if (sw_model_load(&model, file, read_bytes(file, sizes[0])) != SW_OK) return 1;
    if (!(state = sw_init(&model, memory, sizeof memory))) return 2;
    for (size_t got, row = 2 * (size_t)model.front_end.microphones; (got = read_bytes(chunk, sizes[1] * row)) > 0;) {
        feed(state, row == 2 ? got / 2 : got / 4, row / 2);
    }
    {
        const uint64_t size = sw_state_size(&model);
        const sw_work work = sw_work_done(state);
        write_bytes(&size, sizeof size);
        write_bytes(&work, sizeof work);
    }
    return 0;
}
