/* The gate's three energies for one microphone, a group of 8 samples at a time. */
#include "dsp.h"

/* The samples are in `a` to `d`. It leaves the group's sum in `a`, and finds that of the group before in `previous`. */
#define GROUP_IN(a, b, c, d, previous, list)                                                      \
    "ldmia r0!, {" list "}\n smuad " c ", " c ", r2\n smlad " c ", " d ", r2, " c "\n" /* the second half */ \
    "pkhbt " d ", " a ", " b ", lsl #16\n smusd " d ", " d ", r2\n smlal r11, r12, " d ", " d "\n" /* x[0] - x[2] */ \
    "smlad " a ", " a ", r2, " c "\n smlad " a ", " b ", r2, " a "\n"                             \
    "sub " c ", " a ", " c ", lsl #1\n smlal r9, r10, " c ", " c "\n"                             \
    "sub " c ", " a ", " previous "\n smlal r7, r8, " c ", " c "\n"
#define EVEN_GROUP GROUP_IN("r4", "r5", "r6", "lr", "r3", "r4-r6, lr")
#define ODD_GROUP GROUP_IN("r3", "r5", "r6", "lr", "r4", "r3, r5, r6, lr")

/* This is most of the work in a quiet room, and it needs every register, so it is in assembly. The energies are in r7
 * to r12. Groups that do not fill a turn of four come first. */
SW_NAKED void dsp_add_energies(SW_UNUSED const sw_pair *x, SW_UNUSED const sw_pair *end, SW_UNUSED int64_t *energies) {
    __asm__(".syntax unified\n"
            "push {r2, r4-r11, lr}\n ldmia r2, {r7-r12}\n mov r2, #0x10001\n ldmia r0, {r3-r6}\n"
            "smuad r3, r3, r2\n smlad r3, r4, r2, r3\n smlad r3, r5, r2, r3\n smlad r3, r6, r2, r3\n b 2f\n"
            "1:" EVEN_GROUP "mov r3, r4\n"
            "2: subs r4, r1, r0\n beq 4f\n lsls r4, r4, #26\n bne 1b\n"
            "3:" EVEN_GROUP ODD_GROUP EVEN_GROUP ODD_GROUP "cmp r0, r1\n bne 3b\n"
            "4: ldr r2, [sp]\n stmia r2, {r7-r12}\n pop {r2, r4-r11, pc}\n");
}
