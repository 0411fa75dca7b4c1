// Functions on the sign, exponent and mantissa, and others that are one instruction or a few.
#pragma once

#include "conditions.h"

namespace sfpi {

enum class ExponentMode { Unbiased, Biased, Debias = Unbiased, NoDebias = Biased };
enum class MantissaMode { WithUnitBit, FractionOnly, ImplicitOne = WithUnitBit };
enum class LZMode { All = SFPLZ_MOD1_CC_NONE, IgnoreSign = SFPLZ_MOD1_NOSGN_MASK };
enum class LdexpMode { Correct, Fast };
enum class FractionalHalf { Low, High };
enum class RecipMode { All, IfNegative };

namespace detail {

// Replaces one field by a scalar, or by the bits of a vector.
template <class T>
TENSIX_VERIFY_INLINE Lanes with_field(const char* name, Lanes value, const T& field) {
    constexpr unsigned IMMEDIATE = 1;
    if constexpr (is_number<T>) return record(name, IMMEDIATE, field, value);
    else return record(name, 0, 0, value, lanes_of<TypeOf<T>>(field));
}

// Integers whose sign bit is replaced become sign and magnitude.
template <class T, bool becomes = is_integers<T>>
using Signed = std::conditional_t<becomes && since(7, 49), vSMag, TypeOf<T>>;

}  // namespace detail

TENSIX_VERIFY_INLINE vInt exexp(vFloat value, ExponentMode mode = ExponentMode::Unbiased) {
    return detail::record("SFPEXEXP", unsigned(mode), 0, value.get());
}
TENSIX_VERIFY_INLINE vInt exexp_nodebias(vFloat value) { return exexp(value, ExponentMode::Biased); }

TENSIX_VERIFY_INLINE detail::Magnitude exman(vFloat value, MantissaMode mode = MantissaMode::FractionOnly) {
    return detail::record("SFPEXMAN", unsigned(mode), 0, value.get());
}
TENSIX_VERIFY_INLINE vInt exman8(vFloat value) { return exman(value, MantissaMode::WithUnitBit); }
TENSIX_VERIFY_INLINE vInt exman9(vFloat value) { return exman(value); }

template <class T, class = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE vUInt exsgn(const T& value) {
    return as<vUInt>(value) >> 31;
}

template <class T>
TENSIX_VERIFY_INLINE vFloat setexp(vFloat value, const T& exponent) {
    return detail::with_field("SFPSETEXP", value.get(), exponent);
}
TENSIX_VERIFY_INLINE vFloat copyexp(vFloat value, vFloat source) {
    return detail::record("SFPSETEXP", SFPSETEXP_MOD1_CPY, 0, value.get(), source.get());
}
TENSIX_VERIFY_INLINE vFloat addexp(vFloat value, int step) {
    return detail::record("SFPDIVP2", SFPSDIVP2_MOD1_ADD, step, value.get());
}

// A constant that fits the instruction's 12 bits becomes the top of the mantissa. Any other number is the whole of it.
template <class T>
TENSIX_VERIFY_INLINE vFloat setman(vFloat value, const T& mantissa) {
    if constexpr (detail::is_number<T>) {
        const detail::Lanes whole = detail::constant(mantissa);
        return detail::record(uint32_t(mantissa) >> 12 ? "SFPSETMAN" : "mantissa", 0, 0, value.get(), whole);
    } else {
        return detail::with_field("SFPSETMAN", value.get(), mantissa);
    }
}
TENSIX_VERIFY_INLINE vFloat copyman(vFloat value, vFloat source) { return setman(value, source); }

// A number gives its lowest bit, and a vector its sign.
template <class A, class B>
TENSIX_VERIFY_INLINE detail::Signed<A, detail::is<vUInt, A> && detail::is_number<B>> setsgn(const A& value, const B& sign) {
    return detail::with_field("SFPSETSGN", as<vUInt>(value).get(), sign);
}
template <class A, class B, class = detail::TypeOf<B>>
TENSIX_VERIFY_INLINE detail::Signed<A> copysgn(const A& value, const B& source) {
    return setsgn(value, source).get();
}
template <class A, class B, class = detail::TypeOf<B>>
TENSIX_VERIFY_INLINE detail::Signed<A> setsgn2(const A& value, const B& lowest_bit) {
    return copysgn(value, as<vUInt>(lowest_bit) << 31);
}

template <class T, class V = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE auto abs(const T& value) {
    using namespace detail;
    using Size = std::conditional_t<since(7, 51), vMag, vInt>;
    if constexpr (is<vFloat, V>) return vFloat(record("SFPABS", SFPABS_MOD1_FLOAT, 0, lanes_of<V>(value)));
    else if constexpr (is<vSMag, V>) return as<vMag>(setsgn(value, 0));
    else return Size(record("SFPABS", SFPABS_MOD1_INT, 0, lanes_of<V>(value)));
}

template <class T, class V = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE detail::Magnitude lz(const T& value, LZMode mode = LZMode::All) {
    return detail::record("SFPLZ", unsigned(mode), 0, detail::lanes_of<V>(value));
}
template <class T, class = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE vInt lz_nosgn(const T& value) {
    return lz(value, LZMode::IgnoreSign);
}

template <class A, class B, class = detail::TypeOf<A>>
TENSIX_VERIFY_INLINE vFloat ldexp(const A& floats, const B& scale, LdexpMode mode = LdexpMode::Correct) {
    const vFloat value = floats;
    if constexpr (detail::is_number<B>) {
        if (mode == LdexpMode::Fast || !detail::since(7, 72)) return addexp(value, scale);
    }
    if (mode == LdexpMode::Fast) return setexp(value, exexp_nodebias(value) + vInt(scale));
    return value * setexp(0.0f, vInt(scale) + 127);
}

TENSIX_VERIFY_INLINE vBool is_finite(vFloat value) { return exexp_nodebias(value) < 255; }
TENSIX_VERIFY_INLINE vBool is_inf(vFloat value) { return !is_finite(value) && exman(value) == 0; }
TENSIX_VERIFY_INLINE vBool is_nan(vFloat value) { return !is_finite(value) && exman(value) != 0; }
TENSIX_VERIFY_INLINE vBool is_normal(vFloat value) { return is_finite(value) && exexp_nodebias(value) != 0; }
TENSIX_VERIFY_INLINE vBool is_subnormal(vFloat value) { return exexp_nodebias(value) == 0 && exman(value) != 0; }
TENSIX_VERIFY_INLINE vBool is_zero(vFloat value) { return as<vUInt>(value) << 1 == 0; }
TENSIX_VERIFY_INLINE vBool is_neg(vFloat value) { return as<vInt>(value) < 0; }
TENSIX_VERIFY_INLINE vBool is_pos(vFloat value) { return !is_neg(value); }

// Lowest coefficient first.
TENSIX_VERIFY_INLINE vFloat polynomial(vFloat) { return 0.0f; }
template <class First, class... Rest>
TENSIX_VERIFY_INLINE vFloat polynomial(vFloat x, const First& first, const Rest&... rest) {
    if constexpr (sizeof...(rest) == 0) return first;
    else return vFloat(first) + x * polynomial(x, rest...);
}

template <class A, class B, class = detail::TypeOf<A>, class = detail::TypeOf<B>>
TENSIX_VERIFY_INLINE detail::Magnitude fractional_mul(const A& a, const B& b, FractionalHalf half = FractionalHalf::Low) {
    using namespace detail;
    return record("SFPMUL24", unsigned(half), 0, NONE, NONE, as<vUInt>(a).get(), as<vUInt>(b).get());
}

template <bool always = true>
TENSIX_VERIFY_INLINE vFloat approx_recip(vFloat value, RecipMode mode = always ? RecipMode::All : RecipMode::IfNegative) {
    using namespace detail;
    return record("SFPARECIP", unsigned(mode), 0, value.get(), NONE, NONE, mode == RecipMode::All ? NONE : value.get());
}
TENSIX_VERIFY_INLINE vFloat approx_exp(vFloat value) {
    return detail::record("SFPARECIP", SFPARECIP_MOD1_EXP, 0, value.get());
}

// A template, so that the C library's function of this name is preferred where both are in scope.
template <class = void>
TENSIX_VERIFY_INLINE vInt rand() {
    return detail::record("random");
}

}  // namespace sfpi
