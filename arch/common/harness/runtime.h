// What compiled code takes for granted from its assembler and its libraries.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __clang__
asm(R"(
.macro .ttinsn word:vararg
    .if ((\word) >> 30) & 3 == 3
        .error "a Tensix instruction in RISC-V code needs an opcode below 0xc0"
    .endif
    .4byte (((\word) << 2) & 0xfffffffc) | (((\word) >> 30) & 3)
.endm
)");
#endif

// In assembly, so that they neither clash with a header's declarations nor are optimised into calls of themselves.
asm(R"(
.pushsection .text.tensix_verify_runtime, "ax"
.weak memset, memcpy, memmove
memset:
    beqz a2, 9f
    addi a2, a2, -1
    add t0, a0, a2
    sb a1, (t0)
    j memset
memcpy:
memmove:
    li t2, 0
1:  beq t2, a2, 9f
    mv t0, t2
    bltu a0, a1, 2f
    sub t0, a2, t2
    addi t0, t0, -1
2:  add t1, a1, t0
    lb t1, (t1)
    add t0, a0, t0
    sb t1, (t0)
    addi t2, t2, 1
    j 1b
9:  ret
.popsection
)");
