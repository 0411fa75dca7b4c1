// Follows ckernel_ops.h. Where the vendor's compiler finds an operand constant, clang may not; the word is the same
// if it goes through the instruction buffer instead.
#pragma once

#ifdef __clang__
#undef TTI_INSN
#undef INSTRUCTION_WORD
#define TTI_INSN(word) void(::__instrn_buffer[0] = uint32_t(word))
#define INSTRUCTION_WORD(word) TTI_INSN(word)
#ifdef ARCH_QUASAR  // Its buffer lies elsewhere, and its macros rotate a word for a place in the code.
#undef TTI_INSN
#undef TRISC_OP_SWIZZLE
#define TTI_INSN(word) void(*reinterpret_cast<volatile uint32_t*>(INSTRN_BUF_BASE) = uint32_t(word))
#define TRISC_OP_SWIZZLE(word) (word)
#endif
#endif

#include "tensix_verify_macros.h"
