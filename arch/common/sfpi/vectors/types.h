// The vector types, the 16-bit scalars, and what converts to what.
#pragma once

#include <type_traits>

#include "../sfpi_constants.h"
#include "record.h"

namespace sfpi {

class TENSIX_VERIFY_ALWAYS_SET s2vFloat16 {
public:
    enum Format { fp16a = SFPLOADI_MOD0_FLOATA, fp16b = SFPLOADI_MOD0_FLOATB };

    // An integer gives the bits themselves.
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
    TENSIX_VERIFY_INLINE s2vFloat16(T value, Format format = fp16b) : bits(value), format(format) {
        if constexpr (std::is_floating_point_v<T>) {
            const uint32_t wide = __builtin_bit_cast(uint32_t, float(value));
            bits = format == fp16b ? wide >> 16 : rounded_to_fp16(wide);
        }
    }
    TENSIX_VERIFY_INLINE s2vFloat16 negate() const { return {bits ^ 0x8000, format}; }
    TENSIX_VERIFY_INLINE uint32_t get() const { return bits; }
    TENSIX_VERIFY_INLINE uint32_t get_format() const { return format; }

private:
    // Halves round away from zero. Exponent 31 is an ordinary one, and all that is larger saturates.
    TENSIX_VERIFY_INLINE static uint32_t rounded_to_fp16(uint32_t wide) {
        const uint32_t sign = wide >> 31 << 15, size = wide & 0x7FFFFFFF, rounded = (size + 0x1000) >> 13;
        const uint32_t exponent = rounded >> 10, significand = ((size + 0x1000) & 0x7FFFFF) + 0x7FF000;
        if (exponent > 143) return sign | 0x7FFF;
        if (exponent > 112) return sign | (rounded - (112 << 10));
        return exponent > 101 ? sign | ((significand >> (125 - exponent)) + 1) >> 1 : sign;
    }

    uint16_t bits;
    Format format;
};

namespace detail {

template <s2vFloat16::Format own_format>
struct TENSIX_VERIFY_ALWAYS_SET Half : s2vFloat16 {
    template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
    TENSIX_VERIFY_INLINE Half(T value) : s2vFloat16(value, own_format) {}
};

}  // namespace detail

using sFloat16a = detail::Half<s2vFloat16::fp16a>;
using sFloat16b = detail::Half<s2vFloat16::fp16b>;
using s2vFloat16a = sFloat16a;
using s2vFloat16b = sFloat16b;

struct vFloat;
struct vInt;
struct vUInt;
struct vSMag;
struct vBool;

namespace detail {

class Vector {
public:
    TENSIX_VERIFY_INLINE Vector() : lanes(record("unset")) {}
    TENSIX_VERIFY_INLINE Vector(Lanes lanes) : lanes(lanes) {}
    Vector(const Vector&) = default;
    // Under `v_if`, the other lanes keep their values.
    TENSIX_VERIFY_INLINE Vector& operator=(const Vector& other) {
        lanes = record("assign", 0, 0, other.lanes, lanes);
        return *this;
    }
    TENSIX_VERIFY_INLINE Lanes get() const { return lanes; }

private:
    Lanes lanes;
};

// A cell of Dst or a register. Its `read<V>()` gives the lanes for the vector type V.
struct Place {};

template <class Base, class T>
constexpr bool is = __is_base_of(Base, T);
template <class T>
constexpr bool is_vector = is<Vector, T>;
template <class T>
constexpr bool is_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;
template <class T>
constexpr bool is_integers = is<vInt, T> || is<vUInt, T>;
template <class T>
constexpr bool has_lanes = is_vector<T> || is<Place, T> || __is_same(T, Lanes);

template <class V, class T>
constexpr bool converts_implicitly() {
    if (is<Place, T> || __is_same(T, Lanes)) return true;
    if (__is_same(V, vFloat)) return is_number<T> || is<s2vFloat16, T>;
    const bool fits_integers = is_number<T> || is_integers<T> || is<vSMag, T> || __is_same(T, vBool);
    return fits_integers && (__is_same(V, vInt) || __is_same(V, vUInt));
}

// Any operand as the lanes of a V.
template <class V, class T>
TENSIX_VERIFY_INLINE Lanes lanes_of(const T& value) {
    if constexpr (__is_same(T, Lanes)) return value;
    else if constexpr (is_vector<T>) return value.get();
    else if constexpr (is<Place, T> || __is_same(T, vBool)) return value.template read<V>();
    else if constexpr (is<s2vFloat16, T>) return constant(value.get(), value.get_format());
    else if constexpr (is<vFloat, V>) return constant(__builtin_bit_cast(uint32_t, float(value)));
    else return constant(uint32_t(value));
}

// The constructors of the vector type V, whose values are all values of `Wider`.
template <class V, class Wider = Vector>
struct Typed : Wider {
    Typed() = default;
    template <class T, std::enable_if_t<!is<V, T> && converts_implicitly<V, T>(), int> = 0>
    TENSIX_VERIFY_INLINE Typed(const T& value) : Wider(lanes_of<V>(value)) {}
    template <class T, std::enable_if_t<!is<V, T> && !converts_implicitly<V, T>() &&
                                            (is_vector<T> || is_number<T> || is<s2vFloat16, T>), bool> = 0>
    TENSIX_VERIFY_INLINE explicit Typed(const T& value) : Wider(lanes_of<V>(value)) {}
};

}  // namespace detail

#define SFPI_TYPE(V, Wider) \
    struct TENSIX_VERIFY_ALWAYS_SET V : detail::Typed<V, Wider> { using detail::Typed<V, Wider>::Typed; }
SFPI_TYPE(vFloat, detail::Vector);
SFPI_TYPE(vInt, detail::Vector);
SFPI_TYPE(vUInt, detail::Vector);
SFPI_TYPE(vSMag, detail::Vector);
SFPI_TYPE(vFloat16a, vFloat);
SFPI_TYPE(vFloat16b, vFloat);
SFPI_TYPE(vMag, vUInt);
SFPI_TYPE(vUInt16, vMag);
SFPI_TYPE(vUInt8, vUInt16);
SFPI_TYPE(vSMag16, vSMag);
SFPI_TYPE(vSMag8, vSMag16);
#undef SFPI_TYPE

namespace detail {

// What functions return for a number that cannot be negative.
using Magnitude = std::conditional_t<since(7, 49), vMag, vInt>;

// The vector type that an operand has by itself: void for a scalar, and for a place that takes any type.
template <class T, class = void>
struct OwnType {
    using type = std::conditional_t<is_vector<T>, T, void>;
};
template <class T>
struct OwnType<T, std::void_t<typename T::holds>> {
    using type = typename T::holds;
};
template <class T>
using Own = typename OwnType<T>::type;

// The same, where a place counts as floats.
template <class T>
using TypeOf = std::enable_if_t<has_lanes<T>, std::conditional_t<std::is_void_v<Own<T>>, vFloat, Own<T>>>;

}  // namespace detail

template <class V, class T, class = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE V as(const T& value) {
    return V(detail::lanes_of<detail::TypeOf<T>>(value));
}

template <class V, class T, class = detail::TypeOf<T>>
TENSIX_VERIFY_INLINE V reinterpret(const T& value) {
    return as<V>(value);
}

// While one is alive, the vendor's compiler saves registers at the price of fused multiply-adds.
class lreg_pressure {
public:
    TENSIX_VERIFY_INLINE lreg_pressure(bool raises = true) : raises(raises) { detail::record("pressure", raises); }
    TENSIX_VERIFY_INLINE ~lreg_pressure() { detail::record("pressure", !raises); }

private:
    bool raises;
};

}  // namespace sfpi
