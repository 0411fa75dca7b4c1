// Follows ckernel_ops.h. Where the vendor's compiler finds an operand constant, clang may not; the word is the same
// if it goes through the instruction buffer instead.
#pragma once

#ifdef __clang__
#undef TTI_INSN
#undef INSTRUCTION_WORD
#define TTI_INSN(word) void(::__instrn_buffer[0] = uint32_t(word))
#define INSTRUCTION_WORD(word) TTI_INSN(word)
#endif

#include "tensix_verify_macros.h"
