// Stands in for the header of the vendor's compiler, as far as kernels of raw instructions use it.
#pragma once

#include <ckernel_ops.h>

#include "sfpi_constants.h"
#include "sfpi_vectors.h"

#define sfpi_inline __attribute__((always_inline)) inline

namespace sfpi {

struct DstRegisters {
    TENSIX_VERIFY_INLINE void operator+=(int steps) const { TT_INCRWC(0, SFP_DESTREG_STRIDE * steps, 0, 0); }
    TENSIX_VERIFY_INLINE void operator++() const { *this += 1; }
    TENSIX_VERIFY_INLINE void operator++(int) const { *this += 1; }
    stub::Cell operator[](int) const { return stub::refuse<stub::Cell>(); }
};
constexpr DstRegisters dst_reg;

#ifdef TT_OP_SFPCONFIG
// Setting one overwrites register 0, as with the vendor's compiler.
template <class Scalar, class Vector, unsigned number>
struct ProgrammableConstant : Vector {
    TENSIX_VERIFY_INLINE void operator=(Scalar value) const {
        const uint32_t bits = __builtin_bit_cast(uint32_t, value);
        TT_SFPLOADI(0, SFPLOADI_MOD0_USHORT, bits & 0xFFFF);
        TT_SFPLOADI(0, SFPLOADI_MOD0_UPPER, bits >> 16);
        TT_SFPCONFIG(0, number, 0);
    }
    void operator=(const stub::Value&) const { stub::refuse<void>(); }
};
constexpr ProgrammableConstant<float, vFloat, CREG_IDX_PRGM1> vConstFloatPrgm0{};
constexpr ProgrammableConstant<float, vFloat, CREG_IDX_PRGM2> vConstFloatPrgm1{};
constexpr ProgrammableConstant<float, vFloat, CREG_IDX_PRGM3> vConstFloatPrgm2{};
constexpr ProgrammableConstant<uint32_t, vInt, CREG_IDX_PRGM1> vConstIntPrgm0{};
constexpr ProgrammableConstant<uint32_t, vInt, CREG_IDX_PRGM2> vConstIntPrgm1{};
constexpr ProgrammableConstant<uint32_t, vInt, CREG_IDX_PRGM3> vConstIntPrgm2{};
#endif

}  // namespace sfpi
