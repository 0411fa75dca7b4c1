// Comparisons, and the macros that make code depend on them.
#pragma once

#include "operators.h"

namespace sfpi {

struct TENSIX_VERIFY_ALWAYS_SET vBool {
    TENSIX_VERIFY_INLINE explicit vBool(detail::Lanes test) : test(test) {}
    // Where the integers are not zero.
    template <class T, class = std::enable_if_t<detail::is_vector<T> && !detail::is<vFloat, T>>>
    TENSIX_VERIFY_INLINE vBool(const T& integers) : vBool(integers != 0) {}

    // 1 where it holds, else 0.
    template <class>
    TENSIX_VERIFY_INLINE detail::Lanes read() const {
        return detail::record("truth", 0, 0, test);
    }

    detail::Lanes test;
};

TENSIX_VERIFY_INLINE vBool operator&&(vBool a, vBool b) { return vBool(detail::record("and", 0, 0, a.test, b.test)); }
TENSIX_VERIFY_INLINE vBool operator||(vBool a, vBool b) { return vBool(detail::record("or", 0, 0, a.test, b.test)); }
TENSIX_VERIFY_INLINE vBool operator!(vBool a) { return vBool(detail::record("not", 0, 0, a.test)); }

// Promises that the operands are less than 2^31 apart, which these chips' comparisons take for granted anyway.
TENSIX_VERIFY_INLINE vBool nearby(vBool comparison) { return comparison; }

namespace detail {

enum Compared { INTEGERS, FLOATS, SIGNS_AND_MAGNITUDES };

// `mirrored` is the relation with its sides exchanged. The record tells what is compared, and whether with a scalar.
template <class A, class B>
TENSIX_VERIFY_INLINE vBool compare(const char* relation, const char* mirrored, const A& a, const B& b) {
    if constexpr (!has_lanes<A>) {
        return compare(mirrored, relation, b, a);
    } else {
        const Pair<Common<A, B>> both(a, b);
        constexpr bool has_signs = is<vSMag, TypeOf<A>> || is<vSMag, std::conditional_t<is_vector<B>, B, Place>>;
        constexpr Compared kind = is<vFloat, Common<A, B>> ? FLOATS : has_signs ? SIGNS_AND_MAGNITUDES : INTEGERS;
        return vBool(record(relation, with_option(kind, !has_lanes<B>), 0, both.left, both.right));
    }
}

#define SFPI_COMPARISON(symbol, mirrored)                                \
    template <class A, class B, class = Common<A, B>>                    \
    TENSIX_VERIFY_INLINE vBool operator symbol(const A& a, const B& b) { \
        return compare(#symbol, #mirrored, a, b);                        \
    }
SFPI_COMPARISON(==, ==) SFPI_COMPARISON(!=, !=)
SFPI_COMPARISON(<, >) SFPI_COMPARISON(>, <) SFPI_COMPARISON(<=, >=) SFPI_COMPARISON(>=, <=)
#undef SFPI_COMPARISON

// Lives as long as one `v_if` or `v_block`.
class TENSIX_VERIFY_ALWAYS_SET Predication {
public:
    TENSIX_VERIFY_INLINE Predication() { push(); }
    Predication(const Predication&) = delete;
    TENSIX_VERIFY_INLINE ~Predication() { record("pop", 0, levels); }

    TENSIX_VERIFY_INLINE void push() {
        record("push");
        ++levels;
    }
    TENSIX_VERIFY_INLINE void require(vBool condition) { record("require", 0, 0, condition.test); }
    TENSIX_VERIFY_INLINE void complement() { record("complement"); }

private:
    unsigned levels = 0;
};

}  // namespace detail
}  // namespace sfpi

#define v_block { ::sfpi::detail::Predication v_predication_;
#define v_and(...) v_predication_.require(__VA_ARGS__);
#define v_endblock }
#define v_if(...) v_block v_and(__VA_ARGS__) {
#define v_elseif(...) } v_predication_.complement(); v_predication_.push(); v_and(__VA_ARGS__) {
#define v_else } v_predication_.complement(); {
#define v_endif } }
