// Dst, the registers and the constants.
#pragma once

#include "conversions.h"

namespace sfpi {

enum class LRegs { LReg0, LReg1, LReg2, LReg3, LReg4, LReg5, LReg6, LReg7, LRegCount };
enum class DataLayout { Default, FSrcB, F32, F16a, F16b, I32, U32, U16, SM32, SM16, M32, LO16, HI16 };

namespace detail {

// In place of a mode: that of a plain `vUInt`, which changed between two releases that one tree may have.
constexpr unsigned PLAIN_UNSIGNED = 16;

template <class V>
constexpr DataLayout default_layout(bool storing) {
    const bool narrows = since(7, 60) || !storing;
    if (is<vFloat16a, V> && narrows) return DataLayout::F16a;
    if (is<vFloat16b, V> && narrows) return DataLayout::F16b;
    if (is<vFloat, V>) return DataLayout::FSrcB;
    if (is<vInt, V>) return CONVERTS_SIGNS_IN_DST ? DataLayout::SM32 : DataLayout::I32;
    if (is<vUInt16, V>) return DataLayout::U16;
    if (is<vSMag16, V>) return DataLayout::SM16;
    return is<vSMag, V> ? DataLayout::SM32 : DataLayout::U32;
}

// How a V is loaded or stored. `choice` is a layout, or in some releases a mode.
template <class V, auto choice, bool storing>
struct Transfer {
    static constexpr bool is_mode = !__is_same(decltype(choice), DataLayout);
    static constexpr bool is_default = !is_mode && DataLayout(choice) == DataLayout::Default;
    static constexpr DataLayout layout = is_default ? default_layout<V>(storing) : DataLayout(choice);
    // Between two's complement and sign and magnitude.
    static constexpr bool converts =
        !is_mode && ((is<vInt, V> && layout == DataLayout::SM32) || (is<vSMag, V> && layout == DataLayout::I32));
    static constexpr bool needs_code = converts && !CONVERTS_SIGNS_IN_DST;

    static constexpr unsigned mode() {
        if (is_mode) return unsigned(choice);
        if (is_default && __is_same(V, vUInt)) return PLAIN_UNSIGNED;
        switch (layout) {
            case DataLayout::FSrcB: return SFPLOAD_MOD0_FMT_SRCB;
            case DataLayout::F32: return SFPLOAD_MOD0_FMT_FP32;
            case DataLayout::F16a: return SFPLOAD_MOD0_FMT_FP16A;
            case DataLayout::F16b: return SFPLOAD_MOD0_FMT_FP16B;
            case DataLayout::U16: return SFPLOAD_MOD0_FMT_UINT16;
            case DataLayout::SM16: return SFPLOAD_MOD0_FMT_INT16;
            case DataLayout::LO16: return SFPLOAD_MOD0_FMT_LO16;
            case DataLayout::HI16: return SFPLOAD_MOD0_FMT_HI16;
            default: return converts && !needs_code ? SFPLOAD_MOD0_FMT_SM32 : SFPLOAD_MOD0_FMT_INT32;
        }
    }
};

TENSIX_VERIFY_INLINE Lanes load(int address, unsigned mode, unsigned modifier) {
    return record("SFPLOAD", with_option(mode, modifier), address);
}
TENSIX_VERIFY_INLINE void store(Lanes value, int address, unsigned mode, unsigned modifier) {
    record("SFPSTORE", with_option(mode, modifier), address, NONE, value);
}

// The vector type in which a value is stored.
template <class T>
using Stored = std::conditional_t<
    std::is_integral_v<T> && !since(7, 41), std::conditional_t<std::is_signed_v<T>, vInt, vUInt>,
    std::conditional_t<std::is_void_v<Own<T>>, vFloat, Own<T>>>;

template <auto choice = DataLayout::Default>
struct Cell : Place {
    int address;
    unsigned modifier;

    TENSIX_VERIFY_INLINE constexpr int get() const { return address; }

    template <auto other = choice>
    TENSIX_VERIFY_INLINE constexpr auto mode(int new_modifier = -1) const {
        const unsigned chosen = new_modifier < 0 ? modifier : new_modifier;
        if constexpr (Transfer<vFloat, other, false>::is_default) return Cell{{}, address, chosen};
        else return Cell<other>{{}, address, chosen};
    }

    template <class V>
    TENSIX_VERIFY_INLINE Lanes read() const {
        using How = Transfer<V, choice, false>;
        const Lanes lanes = load(address, How::mode(), modifier);
        if constexpr (How::needs_code) return is<vInt, V> ? to_twos_complement(lanes) : to_sign_magnitude(lanes);
        else return lanes;
    }

    template <class T, class V = Stored<T>>
    TENSIX_VERIFY_INLINE V operator=(const T& value) const {
        using How = Transfer<V, choice, true>;
        const Lanes given = lanes_of<V>(value);
        Lanes lanes = given;
        if constexpr (How::needs_code) lanes = is<vInt, V> ? to_sign_magnitude(given) : to_twos_complement(given);
        store(lanes, address, How::mode(), modifier);
        return given;
    }
    TENSIX_VERIFY_INLINE void operator=(const Cell& other) const { *this = vFloat(other); }
};

struct Dst {
    TENSIX_VERIFY_INLINE constexpr Cell<> operator[](int row) const {
        return {{}, int(row * SFP_DESTREG_STRIDE), SFPLOAD_ADDR_MODE_NOINC};
    }
    TENSIX_VERIFY_INLINE void operator+=(int steps) const { TT_INCRWC(0, SFP_DESTREG_STRIDE * steps, 0, 0); }
    TENSIX_VERIFY_INLINE void operator++() const { *this += 1; }
    TENSIX_VERIFY_INLINE void operator++(int) const { *this += 1; }
};

// Reading or writing one only ties a value to the register at that point.
struct Register : Place {
    unsigned number;

    template <class>
    TENSIX_VERIFY_INLINE Lanes read() const {
        return read_register(number);
    }
    template <class T, class = TypeOf<T>>
    TENSIX_VERIFY_INLINE Lanes operator=(const T& value) const {
        const Lanes lanes = lanes_of<TypeOf<T>>(value);
        record("write", 0, number, lanes);
        return lanes;
    }
    TENSIX_VERIFY_INLINE void operator=(const Register& other) const { *this = other.read<void>(); }
    TENSIX_VERIFY_INLINE void in_use() const { *this = *this; }
};

struct Registers {
    TENSIX_VERIFY_INLINE constexpr Register operator[](LRegs name) const { return {{}, unsigned(name)}; }
};

template <class V>
struct Constant : Place {
    using holds = V;
    unsigned number;

    TENSIX_VERIFY_INLINE constexpr int get() const { return number; }
    template <class>
    TENSIX_VERIFY_INLINE Lanes read() const {
        return read_register(number);
    }
    // The value passes through register 0.
    template <class T>
    TENSIX_VERIFY_INLINE void operator=(const T& value) const {
        fix_operand(0, lanes_of<V>(value));
        record("SFPCONFIG", 0, number);
    }
    void operator=(const Constant&) const = delete;
};

}  // namespace detail

constexpr detail::Dst dst_reg;
constexpr detail::Registers l_reg;
constexpr detail::Constant<vFloat> vConst0{{}, CREG_IDX_0}, vConst1{{}, CREG_IDX_1}, vConstNeg1{{}, CREG_IDX_NEG_1},
    vConst0p8373{{}, CREG_IDX_0P837300003}, vConstFloatPrgm0{{}, CREG_IDX_PRGM1}, vConstFloatPrgm1{{}, CREG_IDX_PRGM2},
    vConstFloatPrgm2{{}, CREG_IDX_PRGM3};
constexpr detail::Constant<vInt> vConstTileId{{}, CREG_IDX_TILEID}, vConstIntPrgm0{{}, CREG_IDX_PRGM1},
    vConstIntPrgm1{{}, CREG_IDX_PRGM2}, vConstIntPrgm2{{}, CREG_IDX_PRGM3};

}  // namespace sfpi
