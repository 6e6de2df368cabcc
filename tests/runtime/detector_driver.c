/* detector_driver CHANNELS OPTIONS CHUNK SAMPLES MODEL...: prints the detections, before and after a reset. */
#include <stdio.h>
#include <stdlib.h>

#include "spikewake.h"

static void *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    void *bytes;
    if (!file || fseek(file, 0, SEEK_END) != 0) exit(2);
    *size = (size_t)ftell(file);
    rewind(file);
    if (!(bytes = malloc(*size)) || fread(bytes, 1, *size, file) != *size) exit(2);
    fclose(file);
    return bytes;
}

int main(int argc, char **argv) {
    static sw_model models[4];
    static const sw_model *list[4];
    static void *memory, *sound; /* so that the leak checker finds them */
    static sw_detector *detector;
    const int channels = atoi(argv[1]), options = atoi(argv[2]), count = argc - 5;
    const size_t chunk = (size_t)atoi(argv[3]);
    size_t size, length;
    sound = read_file(argv[4], &length);
    for (int i = 0; i < count; i++) {
        const void *bytes = read_file(argv[5 + i], &size);
        if (sw_model_load(&models[i], bytes, size) != SW_OK) return 2;
        list[i] = &models[i];
    }
    if (!(size = sw_detector_size(list, count, channels, options))) return 3;
    if (sw_detector_init(list, count, channels, options, memory = malloc(size), size - 1)) return 4;
    detector = sw_detector_init(list, count, channels, options, memory, size);
    for (int turn = 0; turn < 2; turn++, sw_detector_reset(detector)) {
        const int16_t *samples = sound;
        sw_detection found = {0, 0, 0, 0, 0, 0, 0, 0};
        for (size_t left = length / 2 / (size_t)channels, some; left;) {
            left -= some = left < chunk ? left : chunk;
            while (sw_detect(detector, &samples, &some, &found)) {
                if (sw_find_edges(detector, &found) != (options & SW_WITH_EDGES)) return 5;
                printf("%lu %d %d %d %lu %lu\n", (unsigned long)found.clock, (int)found.word, (int)found.channel,
                       found.is_echo, (unsigned long)found.start, (unsigned long)found.end);
            }
        }
        if (found.clock != sw_clock(sw_detector_stream(detector, 0)) && sw_find_edges(detector, &found)) return 6;
    }
    return 0;
}
