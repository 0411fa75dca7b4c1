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

// The vendor's compiler has a library for these.
#if defined(__clang__) && !defined(TENSIX_VERIFY_NO_LONG_DIVISION)
namespace tensix_verify {

[[gnu::noinline]] inline uint64_t divide(uint64_t top, uint64_t bottom, bool remainder) {
    uint64_t quotient = 0;
    for (int bit = 63; bit >= 0; --bit) {
        if (top >> bit >= bottom) {
            top -= bottom << bit;
            quotient |= 1ull << bit;
        }
    }
    return remainder ? top : quotient;
}

inline int64_t divide_signed(int64_t top, int64_t bottom, bool remainder) {
    const uint64_t size = divide(top < 0 ? -top : top, bottom < 0 ? -bottom : bottom, remainder);
    return (top < 0) != (bottom < 0 && !remainder) ? -size : size;
}

}  // namespace tensix_verify

extern "C" {
uint64_t __udivdi3(uint64_t top, uint64_t bottom) { return tensix_verify::divide(top, bottom, false); }
uint64_t __umoddi3(uint64_t top, uint64_t bottom) { return tensix_verify::divide(top, bottom, true); }
int64_t __divdi3(int64_t top, int64_t bottom) { return tensix_verify::divide_signed(top, bottom, false); }
int64_t __moddi3(int64_t top, int64_t bottom) { return tensix_verify::divide_signed(top, bottom, true); }
}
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
