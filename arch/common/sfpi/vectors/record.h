// Each operation on vectors leaves a record in the instruction buffer. verifier/frontend/vectors/records.py reads them.
#pragma once

#include <stdint.h>

#include "../../harness/probes.h"

namespace sfpi::detail {

// Whether the tree pins that release of SFPI or a later one.
constexpr bool since(int major, int minor) { return TENSIX_VERIFY_SFPI >= 1000 * major + minor; }

// The number of the record that made a value.
struct Lanes {
    uint32_t number;
};
constexpr Lanes NONE{0};

// `name` is an instruction's, or one in lower case that the lowering knows. The operands are named as in the encodings.
[[gnu::noinline, gnu::nodebug, gnu::section(".text.tensix_verify_recorder")]] inline Lanes record(
    const char* name, uint32_t mode = 0, uint32_t imm = 0, Lanes vc = NONE, Lanes vd = NONE, Lanes va = NONE,
    Lanes vb = NONE) {
    volatile uint32_t& buffer = __instrn_buffer[0];
    const uint32_t number = tensix_verify::next_record();
    buffer = 0xFF000000 | mode;
    buffer = uint32_t(name);
    buffer = number;
    buffer = imm;
    buffer = va.number;
    buffer = vb.number;
    buffer = vc.number;
    buffer = vd.number;
    return {number};
}

// A second operand that shares the `mode` argument: a load's address modifier, or a way of rounding.
constexpr uint32_t with_option(uint32_t mode, uint32_t option) { return mode | option << 8; }

// `mode` is that of SFPLOADI, or this one.
constexpr uint32_t WHOLE_WORD = 15;

// The vendor's compiler treats a scalar differently if it knows its value.
TENSIX_VERIFY_INLINE Lanes constant(uint32_t bits, uint32_t mode = WHOLE_WORD) {
    return record("constant", with_option(mode, __builtin_constant_p(bits)), bits);
}

TENSIX_VERIFY_INLINE Lanes read_register(uint32_t number) { return record("read", 0, number); }

// The next instruction finds the value in that register.
TENSIX_VERIFY_INLINE void fix_operand(uint32_t number, Lanes value) { record("operand", 0, number, value); }

// A further result of the instruction that made `first`.
TENSIX_VERIFY_INLINE Lanes result(Lanes first, uint32_t index) { return record("result", 0, index, first); }

}  // namespace sfpi::detail

using __xtt_vector = sfpi::detail::Lanes;
using __rvtt_vec_t = sfpi::detail::Lanes;
