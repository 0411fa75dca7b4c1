// SFPI's vector types, which only the vendor's compiler can translate. These stand-ins accept any use, so that a
// header which mixes them with raw instructions compiles. Each operation on them stops the emulator when it is reached.
#pragma once

#include "../harness/probes.h"

namespace sfpi {

enum class LRegs { LReg0, LReg1, LReg2, LReg3, LReg4, LReg5, LReg6, LReg7, LRegCount };
enum class DataLayout { Default, FSrcB, F32, F16a, F16b, I32, U32, U16, SM32, SM16, M32, LO16, HI16 };
enum class RoundMode { Nearest, NearestEven, NearestAway, NearestStochastic, Stochastic, Zero };
enum class ExponentMode { Unbiased, Biased, Debias, NoDebias };
enum class MantissaMode { FractionOnly, WithUnitBit, ImplicitOne };
enum class ShiftMode { Logical, Arithmetic };
enum class FractionalHalf { Low, High };
enum class LutSign { Update, Retain };
enum class LdexpMode { Correct, Fast };
enum class LZMode { All, IgnoreSign };
enum class RecipMode { All, IfNegative };

namespace stub {

template <class Result = void>
Result refuse() {
    tensix_verify::refuse_vector_code();
    __builtin_trap();
}

// `Vector<A, B>` is the first of the two that is a vector. For other types it does not exist.
template <class A, class B>
typename A::vector_type first_vector(int);
template <class A, class B>
typename B::vector_type first_vector(long);
template <class A, class B = A>
using Vector = decltype(first_vector<A, B>(0));

struct Value {
    struct Anything {
        template <class T>
        operator T() const { return refuse<T>(); }
    };
    Anything get() const { return refuse<Anything>(); }
};

template <class Tag>
struct Lanes : Value {
    using vector_type = Lanes;
    Lanes() = default;
    template <class... Arguments>
    Lanes(const Arguments&...) { refuse(); }
};

#define SFPI_OPERATOR(symbol)                                                                 \
    template <class A, class B>                                                               \
    Vector<A, B> operator symbol(const A&, const B&) { return refuse<Vector<A, B>>(); }       \
    template <class A, class B>                                                               \
    Vector<A>& operator symbol##=(const A&, const B&) { return refuse<Vector<A>&>(); }
#define SFPI_COMPARISON(symbol)                            \
    template <class A, class B, class = Vector<A, B>>      \
    Lanes<bool> operator symbol(const A&, const B&) { return refuse<Lanes<bool>>(); }
#define SFPI_UNARY(symbol, ...) \
    template <class A>          \
    Vector<A> operator symbol(const A& __VA_OPT__(, ) __VA_ARGS__) { return refuse<Vector<A>>(); }

SFPI_OPERATOR(+) SFPI_OPERATOR(-) SFPI_OPERATOR(*) SFPI_OPERATOR(&) SFPI_OPERATOR(|) SFPI_OPERATOR(^)
SFPI_OPERATOR(<<) SFPI_OPERATOR(>>)
SFPI_COMPARISON(==) SFPI_COMPARISON(!=) SFPI_COMPARISON(<) SFPI_COMPARISON(>) SFPI_COMPARISON(<=) SFPI_COMPARISON(>=)
SFPI_COMPARISON(&&) SFPI_COMPARISON(||)
SFPI_UNARY(+) SFPI_UNARY(-) SFPI_UNARY(~) SFPI_UNARY(!)
SFPI_UNARY(++) SFPI_UNARY(--) SFPI_UNARY(++, int) SFPI_UNARY(--, int)

}  // namespace stub

#define SFPI_TYPE(name) using name = stub::Lanes<struct name##Tag>;
using vBool = stub::Lanes<bool>;
SFPI_TYPE(vFloat) SFPI_TYPE(vInt) SFPI_TYPE(vUInt) SFPI_TYPE(vSMag) SFPI_TYPE(sFloat16a) SFPI_TYPE(sFloat16b)
SFPI_TYPE(vLut8si) SFPI_TYPE(vLut16ss) SFPI_TYPE(vLut16ii)

#define SFPI_NARROWER(name, wider)                    \
    struct name : wider {                             \
        name() = default;                             \
        template <class... Arguments>                 \
        name(const Arguments&...) { stub::refuse(); } \
    };
SFPI_NARROWER(vFloat16a, vFloat) SFPI_NARROWER(vFloat16b, vFloat) SFPI_NARROWER(vMag, vUInt)
SFPI_NARROWER(vUInt16, vUInt) SFPI_NARROWER(vUInt8, vUInt) SFPI_NARROWER(vSMag16, vSMag) SFPI_NARROWER(vSMag8, vSMag)

using s2vFloat16a = sFloat16a;
using s2vFloat16b = sFloat16b;
struct s2vFloat16 : vFloat {
    using vFloat::vFloat;
    enum Format { fp16a, fp16b };
};

namespace stub {

// A place in Dst, or a register.
struct Cell : vFloat {
    template <class T>
    void operator=(const T&) const { refuse(); }
    void operator=(const Cell&) const { refuse(); }  // Or the implicit one would do nothing.
    template <DataLayout = DataLayout::Default>
    Cell mode(int = 0) const { return refuse<Cell>(); }
    void in_use() const {}  // Only tells the vendor's compiler to leave the register alone.
};

struct Registers {
    Cell operator[](LRegs) const { return {}; }
};

template <class First, class Second>
struct Pair {
    First first;
    Second second;
};

}  // namespace stub

struct lreg_pressure {
    lreg_pressure() { stub::refuse(); }
};

constexpr stub::Registers l_reg;
constexpr vFloat vConst0{}, vConst1{}, vConstNeg1{}, vConst0p8373{};
constexpr vInt vConstTileId{};

#define SFPI_FUNCTION(Result, name) \
    template <class... Arguments>   \
    Result name(const Arguments&...) { return stub::refuse<Result>(); }
#define SFPI_FLOAT(name) SFPI_FUNCTION(vFloat, name)
#define SFPI_INT(name) SFPI_FUNCTION(vInt, name)
#define SFPI_TEST(name) SFPI_FUNCTION(vBool, name)
// These need a vector, so that they do not capture calls of the scalar functions with the same names.
#define SFPI_SAME(name)               \
    template <class A, class... Rest> \
    stub::Vector<A> name(const A&, const Rest&...) { return stub::refuse<stub::Vector<A>>(); }
#define SFPI_CAST(name)                           \
    template <class Result, class... Arguments>   \
    Result name(const Arguments&...) { return stub::refuse<Result>(); }

SFPI_FLOAT(lut) SFPI_FLOAT(lut_sign) SFPI_FLOAT(lut2) SFPI_FLOAT(lut2_sign) SFPI_FLOAT(polynomial)
SFPI_FLOAT(setexp) SFPI_FLOAT(addexp) SFPI_FLOAT(copyexp) SFPI_FLOAT(setman) SFPI_FLOAT(copyman)
SFPI_FLOAT(approx_recip) SFPI_FLOAT(approx_exp) SFPI_FLOAT(rectified_linear_unit) SFPI_FLOAT(symmetric_clamp)
SFPI_FLOAT(int32_to_float) SFPI_FLOAT(float_to_fp16a) SFPI_FLOAT(float_to_fp16b)
SFPI_INT(exexp) SFPI_INT(exexp_nodebias) SFPI_INT(exman) SFPI_INT(exman8) SFPI_INT(exman9) SFPI_INT(exsgn)
SFPI_INT(lz) SFPI_INT(lz_nosgn) SFPI_INT(fractional_mul) SFPI_INT(int32_to_int8) SFPI_INT(int32_to_uint8)
SFPI_INT(float_to_int8) SFPI_INT(float_to_uint8) SFPI_INT(float_to_int16) SFPI_INT(float_to_uint16)
SFPI_TEST(is_nan) SFPI_TEST(is_inf) SFPI_TEST(is_finite) SFPI_TEST(is_normal) SFPI_TEST(is_subnormal)
SFPI_TEST(is_zero) SFPI_TEST(is_pos) SFPI_TEST(is_neg) SFPI_TEST(nearby)
SFPI_SAME(abs) SFPI_SAME(min) SFPI_SAME(max) SFPI_SAME(clamp) SFPI_SAME(swap) SFPI_SAME(shft) SFPI_SAME(ldexp)
SFPI_SAME(setsgn) SFPI_SAME(setsgn2) SFPI_SAME(copysgn) SFPI_SAME(vec_swap) SFPI_SAME(vec_min_max)
SFPI_SAME(subvec_transp) SFPI_SAME(subvec_shflror1) SFPI_SAME(subvec_shflshr1)
SFPI_CAST(as) SFPI_CAST(reinterpret) SFPI_CAST(convert)

template <class A, class... Rest, class Result = stub::Pair<stub::Vector<A>, stub::Vector<A>>>
Result min_max(const A&, const Rest&...) { return stub::refuse<Result>(); }
template <class A, class = stub::Vector<A>, class Result = stub::Pair<vFloat, vInt>>
Result round(const A&) { return stub::refuse<Result>(); }

}  // namespace sfpi

#define SFPI_BUILTIN(...) ::sfpi::vFloat(0, __VA_ARGS__)
#define __builtin_rvtt_bh_sfpmul24 SFPI_BUILTIN
#define __builtin_rvtt_sfpassign_lv SFPI_BUILTIN
#define __builtin_rvtt_sfpgt SFPI_BUILTIN
#define __builtin_rvtt_sfpiadd_i SFPI_BUILTIN
#define __builtin_rvtt_sfpload SFPI_BUILTIN
#define __builtin_rvtt_sfpmad SFPI_BUILTIN
#define __builtin_rvtt_sfpmul24 SFPI_BUILTIN
#define __builtin_rvtt_sfpstore SFPI_BUILTIN
#define __builtin_rvtt_sfpxloadi SFPI_BUILTIN

#define v_if(...) { ::sfpi::vBool{__VA_ARGS__}; ::sfpi::stub::refuse(); {
#define v_elseif(...) } { ::sfpi::vBool{__VA_ARGS__};
#define v_else } {
#define v_endif } }
#define v_block { ::sfpi::stub::refuse();
#define v_and(...) ::sfpi::vBool{__VA_ARGS__}
#define v_endblock }
