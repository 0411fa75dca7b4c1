// Piecewise linear functions, and the formats of their slopes (s) and intercepts (i).
#pragma once

#include "types.h"

namespace sfpi {

enum class LutSign { Update = SFPLUT_MOD0_SGN_UPDATE, Retain = SFPLUT_MOD0_SGN_RETAIN };
enum class LutMode { Fp8x3, Fp16x3, Fp32x3, Fp16x6_HWM3, Fp16x6_HWM4 };

namespace detail {

// A table's 8-bit or 16-bit number, rounded half away from zero. An integer gives the bits themselves.
template <unsigned bits, class T>
TENSIX_VERIFY_INLINE uint32_t table_entry(T value) {
    if constexpr (std::is_integral_v<T>) return value & ((1 << bits) - 1);
    constexpr unsigned fraction_bits = bits == 8 ? 4 : 10, dropped = 23 - fraction_bits;
    const uint32_t wide = __builtin_bit_cast(uint32_t, float(value)), sign = wide >> 31 << (bits - 1);
    const uint32_t kept = ((wide & 0x7FFFFFFF) + (1 << (dropped - 1))) >> dropped;
    const int power = int(kept >> fraction_bits) - 127;
    const uint32_t fraction = kept & ((1 << fraction_bits) - 1);
    if (bits == 8) return sign | (power < -6 ? 0xFF : power > 0 ? 0x0F : -power << fraction_bits | fraction);
    return sign | (power < -15 ? 0x7C00 : power > 15 ? 0x7BFF : (power + 15) << fraction_bits | fraction);
}

enum class Holds { SlopeAndIntercept, Slopes, Intercepts };

template <unsigned bits, Holds holds>
struct ScalarEntries {
    template <class A, class B>
    TENSIX_VERIFY_INLINE ScalarEntries(A first, B second) {
        const uint32_t a = table_entry<bits>(first), b = table_entry<bits>(second);
        packed = holds == Holds::SlopeAndIntercept ? a << bits | b : b << bits | a;
    }
    TENSIX_VERIFY_INLINE uint32_t get() const { return packed; }
    uint32_t packed;
};

template <unsigned bits, Holds holds>
struct Entries : Typed<Entries<bits, holds>> {
    using Typed<Entries>::Typed;
    TENSIX_VERIFY_INLINE explicit Entries(ScalarEntries<bits, holds> both) : Typed<Entries>(constant(both.get())) {}
    template <class A, class B>
    TENSIX_VERIFY_INLINE Entries(A first, B second) : Entries(ScalarEntries<bits, holds>(first, second)) {}
};

// The instructions read the argument from register 3, and the table from those below and above it.
template <class... Table>
TENSIX_VERIFY_INLINE vFloat look_up(const char* name, unsigned mode, LutSign sign, vFloat value, const Table&... table) {
    constexpr unsigned ARGUMENT = 3, DESTINATION = 7;
    if (mode == SFPLUTFP32_MOD0_FP16_3ENTRY_TABLE) {  // One bit chooses both this table and an indirect destination.
        fix_operand(DESTINATION, constant(ARGUMENT));
    }
    unsigned count = 0;
    ((fix_operand(count + (count >= ARGUMENT), table.get()), ++count), ...);
    fix_operand(ARGUMENT, value.get());
    return record(name, mode | unsigned(sign));
}

}  // namespace detail

using sLut8si = detail::ScalarEntries<8, detail::Holds::SlopeAndIntercept>;
using sLut16si = detail::ScalarEntries<16, detail::Holds::SlopeAndIntercept>;
using sLut16ss = detail::ScalarEntries<16, detail::Holds::Slopes>;
using sLut16ii = detail::ScalarEntries<16, detail::Holds::Intercepts>;
using vLut8si = detail::Entries<8, detail::Holds::SlopeAndIntercept>;
using vLut16si = detail::Entries<16, detail::Holds::SlopeAndIntercept>;
using vLut16ss = detail::Entries<16, detail::Holds::Slopes>;
using vLut16ii = detail::Entries<16, detail::Holds::Intercepts>;

struct vLut32si {
    TENSIX_VERIFY_INLINE vLut32si(vFloat slope, vFloat intercept) : slope(slope), intercept(intercept) {}
    vFloat slope, intercept;
};

TENSIX_VERIFY_INLINE vFloat lut(vFloat value, vLut8si a, vLut8si b, vLut8si c, LutSign sign = LutSign::Retain) {
    return detail::look_up("SFPLUT", 0, sign, value, a, b, c);
}

TENSIX_VERIFY_INLINE vFloat lut(vFloat value, vLut16si a, vLut16si b, vLut16si c, LutSign sign = LutSign::Retain) {
    return detail::look_up("SFPLUTFP32", SFPLUTFP32_MOD0_FP16_3ENTRY_TABLE, sign, value, a, b, c);
}

TENSIX_VERIFY_INLINE vFloat lut(vFloat value, vLut32si a, vLut32si b, vLut32si c, LutSign sign = LutSign::Retain) {
    return detail::look_up(
        "SFPLUTFP32", SFPLUTFP32_MOD0_FP32_3ENTRY_TABLE, sign, value, a.slope, b.slope, c.slope, a.intercept,
        b.intercept, c.intercept);
}

template <LutMode mode = LutMode::Fp16x6_HWM3>
TENSIX_VERIFY_INLINE vFloat lut(
    vFloat value, vLut16ss s01, vLut16ii i01, vLut16ss s23, vLut16ii i23, vLut16ss s45, vLut16ii i45,
    LutSign sign = LutSign::Retain) {
    constexpr unsigned table =
        mode == LutMode::Fp16x6_HWM3 ? SFPLUTFP32_MOD0_FP16_6ENTRY_TABLE1 : SFPLUTFP32_MOD0_FP16_6ENTRY_TABLE2;
    return detail::look_up("SFPLUTFP32", table, sign, value, s01, s23, s45, i01, i23, i45);
}

// The older functions, which take plain vectors: first the slopes, then the intercepts.
TENSIX_VERIFY_INLINE vFloat lut(vFloat value, vUInt a, vUInt b, vUInt c) {
    return lut(value, vLut8si(a), vLut8si(b), vLut8si(c));
}
TENSIX_VERIFY_INLINE vFloat lut_sign(vFloat value, vUInt a, vUInt b, vUInt c) {
    return lut(value, vLut8si(a), vLut8si(b), vLut8si(c), LutSign::Update);
}

#define SFPI_WIDE_TABLES(name, sign)                                                                            \
    TENSIX_VERIFY_INLINE vFloat name(vFloat value, vUInt a, vUInt b, vUInt c) {                                 \
        return lut(value, vLut16si(a), vLut16si(b), vLut16si(c), sign);                                         \
    }                                                                                                           \
    template <class V>                                                                                          \
    TENSIX_VERIFY_INLINE vFloat name(vFloat value, V s0, V s1, V s2, V i0, V i1, V i2, int table = 1) {         \
        const unsigned mode = detail::is<vFloat, V> ? SFPLUTFP32_MOD0_FP32_3ENTRY_TABLE                         \
                              : table == 1          ? SFPLUTFP32_MOD0_FP16_6ENTRY_TABLE1                        \
                                                    : SFPLUTFP32_MOD0_FP16_6ENTRY_TABLE2;                       \
        return detail::look_up("SFPLUTFP32", mode, sign, value, s0, s1, s2, i0, i1, i2);                        \
    }
SFPI_WIDE_TABLES(lut2, LutSign::Retain)
SFPI_WIDE_TABLES(lut2_sign, LutSign::Update)
#undef SFPI_WIDE_TABLES

}  // namespace sfpi
