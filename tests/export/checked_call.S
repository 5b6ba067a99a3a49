/* int32_t checked_call(const int16_t x[], int32_t (*predict)(const int16_t x[])) gives predict(x),
 * or -99 if the call changed r4 to r11, sp or the 16 words above sp. It is Thumb-1, for any core. */
    .syntax unified
    .thumb
    .global checked_call
    .type checked_call, %function
checked_call:
    push {r4-r7, lr}
    mov r4, r8
    mov r5, r9
    mov r6, r10
    mov r7, r11
    push {r3-r7}
    /* Each register gets a value that depends on sp, and the frame gets two copies of it. */
    .irp n, 4, 5, 6, 7, 8, 9, 10, 11
    mov r2, sp
    adds r2, #\n
    mov r\n, r2
    push {r2}
    push {r2}
    .endr
    blx r1
    .irp n, 11, 10, 9, 8, 7, 6, 5, 4
    pop {r1, r2}
    mov r3, sp
    adds r3, #\n
    cmp r1, r3
    bne 1f
    cmp r2, r3
    bne 1f
    cmp r3, r\n
    beq 2f
1:  movs r0, #98
    mvns r0, r0
2:
    .endr
    pop {r3-r7}
    mov r8, r4
    mov r9, r5
    mov r10, r6
    mov r11, r7
    pop {r4-r7, pc}
