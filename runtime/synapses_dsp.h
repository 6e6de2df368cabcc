/* The event-driven product with no multiplication.
 *
 * One instruction widens two weights and adds them to two 16-bit sums. A spike's height is taken a binary digit at a
 * time, highest first: the rows of all inputs that have the digit are added, and then the sums are doubled. Where no
 * spike passes 3, each row is read only once: the sums of the threes are saved, and added again at the end.
 */
#include "dsp.h"

#define DIGITS 5
#define ROWS_A_TURN 8
#define MOST_TALL_INPUTS 192 /* so that a list for each digit fits the working space */

/* What follows a list. The assembly below has the same numbers. */
enum { THEN_DOUBLE = 0, THEN_SAVE = 8, THEN_END = 16, THEN_ADD_SAVED = 24 };

typedef int16_t SW_MAY_ALIAS row_offset; /* in pairs of bytes */

/* Lies right below its list, which is read downward until the mark. */
typedef struct SW_MAY_ALIAS {
    const row_offset *next_top;
    uint32_t then; /* what follows, plus the next list's rows beyond whole turns */
    row_offset mark, bottom; /* the second is the list's lowest place */
} list_foot;

typedef struct {
    const row_offset *top; /* of the first list */
    uint32_t odd_rows;
    int16_t *out;
    int32_t group_bytes;
    const int8_t *weights, *weights_end;
} column_job;

/* Sums 16 columns at a time. That takes every register, which only assembly can be sure of. The sums are in SUMS, a
 * row in r3 to r6, the list in r12 and the weights in lr. The stack holds zeros, the saved sums and the job. */
#define SUMS "r0, r1, r2, r7, r8, r9, r10, r11"
#define ADD_WORD(even, odd, word)                                                                 \
    "sxtab16 " even ", " even ", " word "\n sxtab16 " odd ", " odd ", " word ", ror #8\n"
#define ADD_ROW                                                                                   \
    "ldmia r3, {r3-r6}\n" ADD_WORD("r0", "r1", "r3") ADD_WORD("r2", "r7", "r4")                   \
    ADD_WORD("r8", "r9", "r5") ADD_WORD("r10", "r11", "r6")
#define NEXT_ROW(label) label ": ldrsh r3, [r12, #-2]!\n add r3, lr, r3, lsl #1\n" ADD_ROW
#define ADD_TO(sum, other) "sadd16 " sum ", " sum ", " other "\n"
#define TWICE(a, b) ADD_TO(a, a) ADD_TO(b, b)
#define STORE(even, odd)                                                                          \
    "strh " even ", [r3]\n strh " odd ", [r3, #4]\n lsr r5, " even ", #16\n lsr r6, " odd ", #16\n" \
    "strh r5, [r3, #8]\n strh r6, [r3, #12]\n add r3, r4\n"

SW_NAKED void sum_columns(SW_UNUSED const column_job *restrict job) {
    __asm__(".syntax unified\n"
            "push {r4-r11, lr}\n ldmia r0, {r0-r5}\n push {r0-r5}\n mov lr, r4\n sub sp, #32\n"
            "movs r0, #0\n movs r1, #0\n push {r0, r1}\n push {r0, r1}\n push {r0, r1}\n push {r0, r1}\n"
            "1: ldmia sp, {" SUMS "}\n ldrd r12, r4, [sp, #64]\n b 4f\n"
            "2: subs r4, #8\n add r3, sp, #32\n stmia r3, {" SUMS "}\n b 4f\n"
            "3:" TWICE("r0", "r1") TWICE("r2", "r7") TWICE("r8", "r9") TWICE("r10", "r11")
            "4: tbb [pc, r4]\n"
            "5: .byte (10f-5b)/2, (11f-5b)/2, (12f-5b)/2, (13f-5b)/2, (14f-5b)/2, (15f-5b)/2, (16f-5b)/2, (17f-5b)/2\n"
            "6:" ADD_ROW NEXT_ROW("17") NEXT_ROW("16") NEXT_ROW("15") NEXT_ROW("14") NEXT_ROW("13") NEXT_ROW("12")
            NEXT_ROW("11")
            "10: ldrsh r3, [r12, #-2]!\n adds r3, lr, r3, lsl #1\n bcc 6b\n" /* a mark overflows any address */
            "ldrd r12, r4, [r12, #-8]\n cmp r4, #8\n blo 3b\n cmp r4, #16\n beq 7f\n blo 2b\n"
            "add r12, sp, #32\n ldmia r12!, {r3-r6}\n"
            ADD_TO("r0", "r3") ADD_TO("r1", "r4") ADD_TO("r2", "r5") ADD_TO("r7", "r6")
            "ldmia r12, {r3-r6}\n"
            ADD_TO("r8", "r3") ADD_TO("r9", "r4") ADD_TO("r10", "r5") ADD_TO("r11", "r6")
            "7: ldrd r3, r4, [sp, #72]\n" STORE("r0", "r1") STORE("r2", "r7") STORE("r8", "r9") STORE("r10", "r11")
            "str r3, [sp, #72]\n ldr r3, [sp, #84]\n add lr, lr, #16\n cmp lr, r3\n bne 1b\n"
            "add sp, #88\n pop {r4-r11, pc}\n");
}

SW_INLINE row_offset *list_bottom(void *space, int32_t room, int index) {
    return &((list_foot *)((uint8_t *)space + (size_t)index * (sizeof(list_foot) + 2 * room)))->bottom;
}

/* Puts a list before those that `job` has. Returns its length. */
SW_INLINE int32_t put_first(column_job *job, row_offset *bottom, const row_offset *top, uint32_t then) {
    list_foot *foot = (list_foot *)(bottom + 1) - 1;
    foot->next_top = job->top, foot->then = then + job->odd_rows, foot->mark = -1;
    job->top = top, job->odd_rows = (uint32_t)(top - bottom) % ROWS_A_TURN;
    return top - bottom;
}

/* A row's offset follows from the address after its spike, so an input at rest takes only a load and a branch. */
typedef struct {
    const int16_t *spikes;
    uint32_t inputs, stride, origin; /* the offset is origin + stride * address */
} listing;

SW_INLINE listing start_listing(const sw_synapses *synapses) {
    const uint32_t stride = (uint32_t)synapses->width / 4;
    return (listing){synapses->spikes, (uint32_t)synapses->inputs, stride, -stride * (uintptr_t)(synapses->spikes + 1)};
}

/* In assembly, since the compiler would make it half as long again. */
SW_INLINE void list_height(listing *from, row_offset **tops) {
    uint32_t height, top, offset;
    __asm__ volatile("ldrh %0, [%3], #2\n cbz %0, 1f\n mla %2, %3, %5, %6\n"
                     "ldr %1, [%4, %0, lsl #2]\n strh %2, [%1], #2\n str %1, [%4, %0, lsl #2]\n 1:"
                     : "=&l"(height), "=&l"(top), "=&r"(offset), "+&r"(from->spikes)
                     : "r"(tops), "r"(from->stride), "r"(from->origin)
                     : "memory");
}

/* Returns how many inputs fired. The listing is in r1 to r4 and the tops in r5 to r9. Label 100 + h puts a spike of
 * height h in the lists of its digits. */
#define NEXT_INPUT "ldrh r0, [r1], #2\n cbz r0, 4f\n bl 5f\n 4:\n"
#define PUT(top) "strh r11, [" top "], #2\n"
SW_NAKED int32_t list_digits(SW_UNUSED const listing *from, SW_UNUSED row_offset **tops) {
    __asm__(".syntax unified\n"
            "push {r1, r4-r11, lr}\n ldmia r1, {r5-r9}\n ldmia r0, {r1-r4}\n mov r10, #0\n b 2f\n"
            "1:" NEXT_INPUT "subs r2, #1\n"
            "2: lsls r0, r2, #28\n bne 1b\n lsrs r2, #4\n beq 6f\n"
            "3: .rept 16\n" NEXT_INPUT ".endr\n subs r2, #1\n bne 3b\n"
            "6: ldr r1, [sp]\n stmia r1, {r5-r9}\n mov r0, r10\n pop {r1, r4-r11, pc}\n"
            "5: mla r11, r1, r3, r4\n add r10, r10, #1\n"
            "7: tbb [pc, r0]\n"
            "8: .irp height, 00, 01, 02, 03, 04, 05, 06, 07, 08, 09, 10, 11, 12, 13, 14, 15\n"
            ".byte (1\\height\\()f - 8b) / 2\n .endr\n .rept 16\n .byte (116f - 8b) / 2\n .endr\n"
            "116:" PUT("r9") "subs r0, #16\n b 7b\n"
            "115:" PUT("r8") "107:" PUT("r7") "103:" PUT("r6") "101:" PUT("r5") "100: bx lr\n"
            "114:" PUT("r8") "106:" PUT("r7") "102:" PUT("r6") "bx lr\n"
            "113:" PUT("r8") "105:" PUT("r7") PUT("r5") "bx lr\n"
            "112:" PUT("r8") "104:" PUT("r7") "bx lr\n"
            "111:" PUT("r6") "109:" PUT("r5") "108:" PUT("r8") "bx lr\n"
            "110:" PUT("r6") PUT("r8") "bx lr\n");
}

/* These two return how many inputs fired, or -1 if they are too high together. */
SW_KERNEL int32_t list_by_height(const sw_synapses *synapses, void *space, column_job *restrict job) {
    listing from = start_listing(synapses);
    row_offset *tops[4];
    int32_t ones, twos, threes;
    SW_UNROLL for (int height = 1; height < 4; height++) tops[height] = list_bottom(space, BATCH, height - 1);
    for (uint32_t left = from.inputs / 10; left > 0; left--) {
        SW_UNROLL for (int i = 0; i < 10; i++) list_height(&from, tops);
    }
    for (uint32_t left = from.inputs % 10; left > 0; left--) list_height(&from, tops);
    ones = put_first(job, list_bottom(space, BATCH, 0), tops[1], THEN_ADD_SAVED);
    twos = put_first(job, list_bottom(space, BATCH, 1), tops[2], THEN_DOUBLE);
    threes = put_first(job, list_bottom(space, BATCH, 2), tops[3], THEN_SAVE);
    return ones + 2 * twos + 3 * threes > MOST_HEIGHT ? -1 : ones + twos + threes;
}

SW_KERNEL int32_t list_by_digit(const sw_synapses *synapses, void *space, column_job *restrict job) {
    const listing from = start_listing(synapses);
    row_offset *tops[DIGITS], *last_bottom = list_bottom(space, MOST_TALL_INPUTS, DIGITS - 1);
    int32_t events, height = 0;
    if (from.inputs > MOST_TALL_INPUTS) return -1;
    SW_UNROLL for (int digit = 0; digit < DIGITS; digit++) tops[digit] = list_bottom(space, MOST_TALL_INPUTS, digit);
    events = list_digits(&from, tops);
    SW_UNROLL for (int digit = 0; digit < DIGITS; digit++) {
        row_offset *bottom = list_bottom(space, MOST_TALL_INPUTS, digit);
        if (digit >= 3 && tops[digit] == bottom && tops[DIGITS - 1] == last_bottom) break; /* they would double zeros */
        height += put_first(job, bottom, tops[digit], digit ? THEN_DOUBLE : THEN_END) << digit;
    }
    return height > MOST_HEIGHT ? -1 : events;
}

/* Returns how many inputs fired, or -1 if they do not fit. The last columns may be summed twice. */
static int32_t dsp_sum_spikes(const sw_synapses *synapses, int16_t *out, int32_t group, void *space) {
    const int32_t width = synapses->width;
    column_job job = {NULL, 0, out, 2 * group, synapses->weights, synapses->weights + (width & -16)};
    int32_t events;
    if (synapses->inputs * width > 2 * INT16_MAX) return -1;
    if ((events = (synapses->levels <= 3 ? list_by_height : list_by_digit)(synapses, space, &job)) < 0) return -1;
    sum_columns(&job);
    if (width % 16 == 0) return events;
    job.out += (width - 16) / 4 * group;
    job.weights += width - 16;
    job.weights_end = job.weights + 16;
    sum_columns(&job);
    return events;
}
