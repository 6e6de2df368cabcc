/* A model file's header and checksum. */
#include "stages.h"

#define MAGIC 0x574B5053u /* SPKW */

static uint32_t little_endian(const uint8_t *bytes) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static uint32_t shift_crc(uint32_t crc, int bits) {
    while (bits--) crc = (crc >> 1) ^ (0xEDB88320u & (0u - (crc & 1)));
    return crc;
}

/* Two bytes at a time, with a table for each nibble. The tables are made here, so that they take no flash. */
static uint32_t add_to_crc(uint32_t crc, const uint8_t *bytes, size_t size) {
    uint32_t tables[4][16];
    for (uint32_t n = 0; n < 16; n++) {
        for (int i = 0; i < 4; i++) tables[i][n] = shift_crc(n, 16 - 4 * i);
    }
    for (; size >= 2; size -= 2, bytes += 2) {
        const uint32_t mixed = crc ^ bytes[0] ^ (uint32_t)bytes[1] << 8;
        crc = mixed >> 16;
        for (int i = 0; i < 4; i++) crc ^= tables[i][mixed >> 4 * i & 15];
    }
    return size ? shift_crc(crc ^ *bytes, 8) : crc;
}

int sw_readable_in_place(const void *bytes) {
    const uint16_t one = 1;
    return (uintptr_t)bytes % 4 == 0 && *(const uint8_t *)&one == 1;
}

sw_status sw_check_file(const sw_part *parts, int32_t count) {
    const uint8_t *header = count > 0 ? parts->bytes : NULL;
    uint64_t size = 0;
    uint32_t crc = 0xFFFFFFFFu;
    int readable = 1;
    if (!header || parts->size < 4 || little_endian(header) != MAGIC) return SW_NOT_A_MODEL;
    if (parts->size < SW_HEADER_SIZE) return SW_DAMAGED;
    if (little_endian(header + 4) > SW_FORMAT_VERSION) return SW_NEWER_FORMAT;
    for (int32_t i = 0; i < count; i++) size += parts[i].size;
    if (little_endian(header + 4) == 0 || little_endian(header + 8) != size) return SW_DAMAGED;
    for (int32_t i = 0; i < count; i++) {
        const size_t skipped = i ? 0 : SW_HEADER_SIZE;
        crc = add_to_crc(crc, (const uint8_t *)parts[i].bytes + skipped, parts[i].size - skipped);
        readable &= sw_readable_in_place(parts[i].bytes);
    }
    if (little_endian(header + 12) != (uint32_t)~crc) return SW_DAMAGED;
    return readable ? SW_OK : SW_UNSUPPORTED;
}

size_t sw_model_file_size(const void *bytes, size_t room) {
    const size_t stated = bytes && room >= SW_HEADER_SIZE ? little_endian((const uint8_t *)bytes + 8) : room;
    return stated >= SW_HEADER_SIZE && stated < room ? stated : room;
}

const char *sw_status_text(sw_status status) {
    if (status == SW_OK) return "is in order";
    if (status == SW_NOT_A_MODEL) return "is not a spikewake model";
    if (status == SW_NEWER_FORMAT) return "has a newer format than this spikewake reads; upgrade spikewake";
    if (status == SW_DAMAGED) return "is damaged: its length or checksum is wrong";
    if (status == SW_INVALID) return "is invalid: a size or setting is out of range";
    return "is not at a multiple of 4 bytes, or the machine is big-endian";
}
