// Conversions of values, as opposed to `as`, which keeps the bits.
#pragma once

#include <utility>

#include "fields.h"

namespace sfpi {

// Older releases pass 0 and 1 for these.
struct RoundMode {
    enum Way { Nearest, Stochastic, Zero, NearestAway = Nearest, NearestEven = Nearest, NearestStochastic = Stochastic };

    constexpr RoundMode(Way way) : way(way) {}
    constexpr RoundMode(int stochastic) : way(stochastic ? Stochastic : Nearest) {}
    constexpr operator Way() const { return way; }
    Way way;
};

namespace detail {

TENSIX_VERIFY_INLINE Lanes rounded(Lanes value, unsigned mode, RoundMode way) {
    return record("SFP_STOCH_RND", with_option(mode, way), 0, value);
}

template <class T>
TENSIX_VERIFY_INLINE Lanes descaled(vInt value, const T& shift, unsigned mode, RoundMode way) {
    if constexpr (is_number<T>) {
        return record("SFP_STOCH_RND", with_option(mode | SFPSTOCHRND_MOD1_IMM8, way), shift, value.get());
    } else {
        return record("SFP_STOCH_RND", with_option(mode, way), 0, value.get(), NONE, NONE, lanes_of<vUInt>(shift));
    }
}

// The same steps lead both ways. They take -0 to 0.
TENSIX_VERIFY_INLINE Lanes to_twos_complement(Lanes lanes) {
    vInt value = lanes;
    v_if(value < 0) { value = 0 - setsgn(value, 0); }
    v_endif;
    return value.get();
}

TENSIX_VERIFY_INLINE Lanes to_sign_magnitude(Lanes lanes) {
    return CONVERTS_SIGNS_IN_DST ? to_twos_complement(lanes) : record("SFPCAST", SFPCAST_MOD1_INT32_TO_SM32, 0, lanes);
}

template <class V>
constexpr unsigned narrowing_mode() {
    static_assert(!__is_same(V, vInt) && !__is_same(V, vUInt) && !__is_same(V, vSMag) && !__is_same(V, vMag),
                  "floats convert only to the 8-bit and 16-bit types");
    if (is<vFloat, V>) return is<vFloat16a, V> ? SFPSTOCHRND_MOD1_FP32_TO_FP16A : SFPSTOCHRND_MOD1_FP32_TO_FP16B;
    if (is<vSMag, V>) return is<vSMag8, V> ? SFPSTOCHRND_MOD1_FP32_TO_SMAG8 : SFPSTOCHRND_MOD1_FP32_TO_SMAG16;
    return is<vUInt8, V> ? SFPSTOCHRND_MOD1_FP32_TO_UINT8 : SFPSTOCHRND_MOD1_FP32_TO_UINT16;
}

// The functions that came before `convert` returned unsigned vectors at first.
template <class V>
using Converted = std::conditional_t<since(7, 44), V, vUInt>;

}  // namespace detail

// It reads sign and magnitude, whatever the type.
template <class T, class = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE vFloat int32_to_float(const T& value, RoundMode way = RoundMode::Stochastic) {
    return detail::record("SFPCAST", way, 0, detail::lanes_of<vInt>(value));
}

template <class To, class T, class From = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE To convert(const T& value, RoundMode way = RoundMode::Stochastic) {
    using namespace detail;
    const Lanes lanes = lanes_of<From>(value);
    if constexpr (__is_same(To, From)) return lanes;
    else if constexpr (is<vFloat, From>) return rounded(lanes, narrowing_mode<To>(), way);
    else if constexpr (is<vInt, From>) return convert<To>(vSMag(to_sign_magnitude(lanes)), way);
    else if constexpr (is<vFloat, To>) return convert<To>(int32_to_float(lanes, way), way);
    else return is<vInt, To> && is<vSMag, From> ? to_twos_complement(lanes) : lanes;
}

#define SFPI_FROM_FLOAT(name, Narrow, Returned)                                                              \
    TENSIX_VERIFY_INLINE detail::Converted<Returned> name(vFloat value, RoundMode way = RoundMode::Stochastic) { \
        return convert<Narrow>(value, way).get();                                                            \
    }
SFPI_FROM_FLOAT(float_to_fp16a, vFloat16a, vFloat)
SFPI_FROM_FLOAT(float_to_fp16b, vFloat16b, vFloat)
SFPI_FROM_FLOAT(float_to_int8, vSMag8, vInt)
SFPI_FROM_FLOAT(float_to_int16, vSMag16, vInt)
SFPI_FROM_FLOAT(float_to_uint8, vUInt8, vUInt)
SFPI_FROM_FLOAT(float_to_uint16, vUInt16, vUInt)
#undef SFPI_FROM_FLOAT

template <class T>
TENSIX_VERIFY_INLINE detail::Converted<vInt> int32_to_int8(
    vInt value, const T& shift, RoundMode way = RoundMode::Stochastic) {
    return detail::descaled(value, shift, SFPSTOCHRND_MOD1_INT32_TO_INT8, way);
}
template <class T>
TENSIX_VERIFY_INLINE vUInt int32_to_uint8(vInt value, const T& shift, RoundMode way = RoundMode::Stochastic) {
    return detail::descaled(value, shift, SFPSTOCHRND_MOD1_INT32_TO_UINT8, way);
}

namespace detail {

struct Rounded : std::pair<vFloat, vInt> {
    using pair::pair;
    TENSIX_VERIFY_INLINE operator vFloat() const { return first; }
    TENSIX_VERIFY_INLINE operator vInt() const { return second; }
};

}  // namespace detail

// To the nearest integer, as floats and as integers, for sizes below 2^22.
template <class T, class = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE detail::Rounded round(const T& value) {
    const vFloat bias = 0x1.8p23f, biased = value + bias;
    return {biased - bias, as<vInt>(biased) - as<vInt>(bias)};
}

}  // namespace sfpi
