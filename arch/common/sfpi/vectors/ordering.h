// Minima and maxima in the order of sign and magnitude, and the moves between vectors and between lanes.
#pragma once

#include <utility>

#include "fields.h"

namespace sfpi {
namespace detail {

template <class V>
TENSIX_VERIFY_INLINE std::pair<V, V> exchanged(Lanes a, Lanes b, unsigned mode) {
    const Lanes first = record("SFPSWAP", mode, 0, b, a);
    return {V(first), V(result(first, 1))};
}

// SFPSWAP's mode that gives its first operand the maximum in those of the four rows, or 0 if it has none.
constexpr unsigned swap_mode(unsigned rows) {
    constexpr uint32_t ROWS_BY_MODE = 0x7BDE6AC0;  // A digit for each of the modes 8 to 1.
    for (unsigned mode = 1; mode <= 8; ++mode) {
        if ((ROWS_BY_MODE >> 4 * (mode - 1) & 15) == rows) return mode;
    }
    return 0;
}

// The type of an extremum.
template <class A, class B, class = Common<A, B>>
using Extreme = std::conditional_t<is<vFloat, Common<A, B>>, vFloat, std::conditional_t<is_vector<A>, A, Common<A, B>>>;

}  // namespace detail

// `maxima` has a bit, or a byte, for each row of lanes in which the maximum comes first.
template <class A, class B, class V = detail::Extreme<A, B>>
TENSIX_VERIFY_INLINE std::pair<V, V> min_max(const A& a, const B& b, uint32_t maxima = 0) {
    using namespace detail;
    const Pair<V> both(a, b);
    const unsigned rows = maxima < 16 ? maxima : (maxima & 1) | (maxima >> 7 & 2) | (maxima >> 14 & 4) | (maxima >> 21 & 8);
    if (swap_mode(rows)) return exchanged<V>(both.left, both.right, swap_mode(rows));
    const auto reversed = exchanged<V>(both.right, both.left, swap_mode(rows ^ 15));
    return {reversed.second, reversed.first};
}

namespace detail {

template <class V, class A, class B>
TENSIX_VERIFY_INLINE V extremum(const A& a, const B& b, bool largest) {
    if constexpr (is<vUInt, V> && is_number<B>) {
        // Against a bound whose top bit is set, the order is the reverse of the unsigned one.
        if (int(b) < 0) return min_max(as<vSMag>(a), vSMag(b), largest ? 0 : 15).first.get();
        return (~as<vUInt>(min_max(as<vSMag>(~a), vSMag(~uint32_t(b)), largest ? 15 : 0).first)).get();
    } else {
        return min_max(a, b, largest ? 15 : 0).first;
    }
}

}  // namespace detail

template <class A, class B, class V = detail::Extreme<A, B>>
TENSIX_VERIFY_INLINE V min(const A& a, const B& b) {
    return detail::extremum<V>(a, b, false);
}
template <class A, class B, class V = detail::Extreme<A, B>>
TENSIX_VERIFY_INLINE V max(const A& a, const B& b) {
    return detail::extremum<V>(a, b, true);
}
template <class A, class B, class C, class V = detail::Extreme<A, B>>
TENSIX_VERIFY_INLINE V clamp(const A& value, const B& lowest, const C& highest) {
    return sfpi::min(sfpi::max(value, lowest), highest);
}
TENSIX_VERIFY_INLINE vFloat symmetric_clamp(vFloat value, float bound) { return copysgn(min(abs(value), bound), value); }
TENSIX_VERIFY_INLINE vFloat rectified_linear_unit(vFloat value) { return max(value, 0.0f); }

template <class A, class B, class = std::enable_if_t<detail::is_vector<A> && detail::is_vector<B>>>
TENSIX_VERIFY_INLINE void vec_swap(A& a, B& b, unsigned mode = SFPSWAP_MOD1_SWAP) {
    const auto results = detail::exchanged<vUInt>(a.get(), b.get(), mode);
    a = as<A>(results.first);
    b = as<B>(results.second);
}
template <class A, class B>
TENSIX_VERIFY_INLINE void vec_min_max(A& a, B& b) {
    vec_swap(a, b, SFPSWAP_MOD1_VEC_MIN_MAX);
}
template <class V, class = std::enable_if_t<detail::is_vector<V>>>
TENSIX_VERIFY_INLINE void swap(V& a, V& b) {
    vec_swap(a, b);
}

template <class... V, class = std::enable_if_t<sizeof...(V) == 4>>
TENSIX_VERIFY_INLINE void subvec_transp(V&... vectors) {
    using namespace detail;
    unsigned operands = 0, results = 0;
    (fix_operand(operands++, vectors.get()), ...);
    const Lanes first = record("SFPTRANSP");
    ((vectors = V(result(first, results++))), ...);
}

TENSIX_VERIFY_INLINE detail::Lanes subvec_shflror1(const detail::Vector& value) {
    return detail::record("SFPSHFT2", SFPSHFT2_MOD1_SUBVEC_SHFLROR1, 0, value.get());
}
TENSIX_VERIFY_INLINE detail::Lanes subvec_shflshr1(const detail::Vector& value) {
    return detail::record("SFPSHFT2", SFPSHFT2_MOD1_SUBVEC_SHFLSHR1, 0, value.get());
}

}  // namespace sfpi
