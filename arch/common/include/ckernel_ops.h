// The macros TT_OP_X (the word), TT_X and TTI_X (which issue it), for each instruction X in the chip's description.
#pragma once

#include "../harness/probes.h"

#define TT_OP(opcode, operands) (((opcode) << 24) + (operands))
#define TT_INSN(word) void(::__instrn_buffer[0] = uint32_t(word))
#define TTI_INSN(word) __asm__ __volatile__(".ttinsn %0" ::"n"(uint32_t(word)))
#define INSTRUCTION_WORD(word) TTI_INSN(word)

#include "../harness/issue.h"
