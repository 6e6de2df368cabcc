/* Comes before each file of the runtime. A state is one block of memory, in which ASan cannot see one array run into
 * the next, so this lets target.c give each array a block of its own. */
#include "stages.h"

void *take_apart(sw_arena *arena, int32_t count, size_t item_size);

static inline void *take_packed(sw_arena *arena, int32_t count, size_t item_size) {
    return sw_take(arena, count, item_size);
}

#define sw_take take_apart
