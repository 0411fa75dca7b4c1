// Arithmetic, logic and shifts. They are in `detail`, where every vector and place has a base class.
#pragma once

#include "types.h"

namespace sfpi::detail {

template <class T>
constexpr bool is_operand = has_lanes<T> || is_number<T> || is<s2vFloat16, T>;

// The type in which two operands are added or compared: the first one's, unless the second has a better claim.
template <class A, class B>
constexpr auto common_type() {
    constexpr bool yields = std::is_void_v<Own<A>> || is<Place, A> || is<vMag, A>;
    using Chosen = std::conditional_t<yields && !std::is_void_v<Own<B>>, Own<B>, Own<A>>;
    if constexpr (is<vFloat, Own<A>> || is<vFloat, Own<B>> || std::is_void_v<Chosen>) return (vFloat*)nullptr;
    else if constexpr (is<vInt, Chosen> || (is<vInt, Own<A>> && is<vMag, B>)) return (vInt*)nullptr;
    else return (vUInt*)nullptr;
}

template <class A, class B, bool = is_operand<A> && is_operand<B> && (has_lanes<A> || has_lanes<B>)>
struct Operands {};
template <class A, class B>
struct Operands<A, B, true> {
    using Common = std::remove_pointer_t<decltype(common_type<A, B>())>;
    using Bits = std::conditional_t<since(7, 35) && (is<vUInt, A> || is<vUInt, B>), vUInt, Common>;
    using Masked = std::conditional_t<is<vMag, A> && (is<vMag, B> || is_number<B>), vMag, Bits>;
    using Shifted = std::conditional_t<is<vInt, Own<A>>, vInt, vUInt>;
    using Reduced = std::conditional_t<is<vMag, A>, vMag, Shifted>;
};
template <class A, class B>
using Common = typename Operands<A, B>::Common;

TENSIX_VERIFY_INLINE Lanes sum(Lanes a, Lanes b) { return record("SFPADD", 0, 0, b, NONE, NONE, a); }
TENSIX_VERIFY_INLINE Lanes negation(Lanes a) { return record("SFPMOV", SFPMOV_MOD1_COMPSIGN, 0, a); }
TENSIX_VERIFY_INLINE Lanes difference(Lanes a, Lanes b) {
    return record("SFPIADD", SFPIADD_MOD1_CC_NONE | SFPIADD_MOD1_ARG_2SCOMP_LREG_DST, 0, a, b);
}

// The left operand is evaluated first.
template <class V>
struct Pair {
    template <class A, class B>
    TENSIX_VERIFY_INLINE Pair(const A& a, const B& b) : left(lanes_of<V>(a)), right(lanes_of<V>(b)) {}
    Lanes left, right;
};

// In a sum or product, a number comes second.
template <class A, class B>
TENSIX_VERIFY_INLINE Common<A, B> operator+(const A& a, const B& b) {
    if constexpr (is_number<A>) {
        return b + a;
    } else {
        const Pair<Common<A, B>> both(a, b);
        if constexpr (is<vFloat, Common<A, B>>) return sum(both.left, both.right);
        else return record("SFPIADD", SFPIADD_MOD1_CC_NONE, 0, both.left, both.right);
    }
}

template <class A, class B>
TENSIX_VERIFY_INLINE Common<A, B> operator*(const A& a, const B& b) {
    static_assert(is<vFloat, Common<A, B>>, "only vectors of floats can be multiplied");
    if constexpr (is_number<A>) {
        return b * a;
    } else {
        const Pair<vFloat> both(a, b);
        return record("SFPMUL", 0, 0, NONE, NONE, both.left, both.right);
    }
}

template <class A, class B>
TENSIX_VERIFY_INLINE Common<A, B> operator-(const A& a, const B& b) {
    constexpr bool floats = is<vFloat, Common<A, B>>, negates_scalar = floats && is_vector<A> && !since(7, 35);
    if constexpr (negates_scalar && is_number<B>) {
        return a + -float(b);
    } else if constexpr (negates_scalar && is<s2vFloat16, B>) {
        return a + b.negate();
    } else {
        const Pair<Common<A, B>> both(a, b);
        return floats ? sum(both.left, negation(both.right)) : difference(both.left, both.right);
    }
}

template <class A, class V = Common<A, A>>
TENSIX_VERIFY_INLINE V operator-(const A& a) {
    if constexpr (is<vFloat, V>) return negation(lanes_of<V>(a));
    else return V(0) - a;
}

template <class A, class V = Common<A, A>>
TENSIX_VERIFY_INLINE V operator+(const A& a) {
    return lanes_of<V>(a);
}

template <class A, class V = Common<A, A>>
TENSIX_VERIFY_INLINE V operator~(const A& a) {
    static_assert(is_integers<V>, "`~` needs a vector of integers");
    return record("SFPNOT", 0, 0, lanes_of<V>(a));
}

template <class V, class A, class B>
TENSIX_VERIFY_INLINE V bitwise(const char* name, const A& a, const B& b) {
    static_assert(is_integers<V>, "`&`, `|` and `^` need vectors of integers");
    const Pair<V> both(a, b);
    return record(name, 0, 0, both.right, both.left);
}

template <class A, class B, class V = typename Operands<A, B>::Masked>
TENSIX_VERIFY_INLINE V operator&(const A& a, const B& b) {
    return bitwise<V>("SFPAND", a, b);
}
template <class A, class B, class V = typename Operands<A, B>::Bits>
TENSIX_VERIFY_INLINE V operator|(const A& a, const B& b) {
    return bitwise<V>("SFPOR", a, b);
}
template <class A, class B, class V = typename Operands<A, B>::Bits>
TENSIX_VERIFY_INLINE V operator^(const A& a, const B& b) {
    return bitwise<V>("SFPXOR", a, b);
}

}  // namespace sfpi::detail

namespace sfpi {

enum class ShiftMode { Logical = SFPSHFT_MOD1_LOGICAL, Arithmetic = SFPSHFT_MOD1_ARITHMETIC };

// To the left for a positive amount.
template <class A, class B, class V = typename detail::Operands<A, B>::Shifted>
TENSIX_VERIFY_INLINE V shft(
    const A& value, const B& amount,
    ShiftMode mode = detail::is<vInt, V> && SHIFTS_ARITHMETICALLY ? ShiftMode::Arithmetic : ShiftMode::Logical) {
    using namespace detail;
    static_assert(!is<vFloat, A>, "a shift needs a vector of integers");
    constexpr unsigned IMMEDIATE = 1;
    const Lanes lanes = lanes_of<V>(value);
    if constexpr (is_number<B>) return record("SFPSHFT", unsigned(mode) | IMMEDIATE, amount, NONE, lanes);
    else return record("SFPSHFT", unsigned(mode), 0, lanes_of<vInt>(amount), lanes);
}

}  // namespace sfpi

namespace sfpi::detail {

template <class A, class B, class V = typename Operands<A, B>::Shifted>
TENSIX_VERIFY_INLINE V operator<<(const A& a, const B& b) {
    return shft(a, b);
}
template <class A, class B, class V = typename Operands<A, B>::Reduced>
TENSIX_VERIFY_INLINE V operator>>(const A& a, const B& b) {
    return shft(a, -b).get();
}

#define SFPI_ASSIGNING(symbol)                                           \
    template <class A, class B, class = std::enable_if_t<is_vector<A>>>  \
    TENSIX_VERIFY_INLINE A& operator symbol##=(A & a, const B & b) {     \
        return a = A((a symbol b).get());                                \
    }
SFPI_ASSIGNING(+) SFPI_ASSIGNING(*) SFPI_ASSIGNING(&) SFPI_ASSIGNING(|) SFPI_ASSIGNING(^)
SFPI_ASSIGNING(<<) SFPI_ASSIGNING(>>)
#undef SFPI_ASSIGNING

template <class A, class B, class = std::enable_if_t<is_vector<A>>>
TENSIX_VERIFY_INLINE A& operator-=(A& a, const B& b) {
    if constexpr (is<vFloat, A>) return a = A(record("subtract", 0, 0, lanes_of<vFloat>(b), a.get()));
    else return a = A((a - b).get());
}

// Before release 7.51, each form returns what the other should.
template <class A>
TENSIX_VERIFY_INLINE A stepped(A before, const A& after, bool prefix) {
    return prefix == since(7, 51) ? after : before;
}
#define SFPI_STEP(symbol, assignment, prefix, ...)                      \
    template <class A, class = std::enable_if_t<is_vector<A>>>          \
    TENSIX_VERIFY_INLINE A operator symbol(A& a, ##__VA_ARGS__) {       \
        const A before = a;                                             \
        return stepped(before, a assignment 1, prefix);                 \
    }
SFPI_STEP(++, +=, true) SFPI_STEP(++, +=, false, int) SFPI_STEP(--, -=, true) SFPI_STEP(--, -=, false, int)
#undef SFPI_STEP

}  // namespace sfpi::detail
