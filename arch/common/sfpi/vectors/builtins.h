// The compiler's own functions that the vendor's kernels call directly. Some changed the order of their arguments.
#pragma once

#include "places.h"

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpmad(__xtt_vector a, __xtt_vector b, __xtt_vector c, unsigned mode) {
    return sfpi::detail::record("SFPMAD", mode, 0, c, sfpi::detail::NONE, a, b);
}

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpmul24(__xtt_vector a, __xtt_vector b, unsigned mode) {
    return sfpi::fractional_mul(a, b, sfpi::FractionalHalf(mode)).get();
}
#define __builtin_rvtt_bh_sfpmul24 __builtin_rvtt_sfpmul24

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpgt(__xtt_vector a, __xtt_vector b, unsigned mode) {
    return sfpi::detail::record("SFPGT", mode, 0, b, a);
}

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpiadd_i(__xtt_vector a, int addend, unsigned mode) {
    return sfpi::detail::record("SFPIADD", mode | sfpi::SFPIADD_MOD1_ARG_IMM, addend, a);
}

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpassign_lv(__xtt_vector old, __xtt_vector value) {
    return sfpi::detail::record("assign", 0, 0, value, old);
}

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpreadlreg(unsigned number) {
    return sfpi::detail::read_register(number);
}

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpxloadi(unsigned a, unsigned b) {
    using namespace sfpi::detail;
    return since(7, 38) ? constant(a) : since(7, 31) ? constant(a, b) : constant(b, a);
}

TENSIX_VERIFY_INLINE __xtt_vector __builtin_rvtt_sfpload(unsigned a, unsigned b, unsigned c) {
    using namespace sfpi::detail;
    return since(7, 29) ? load(a, b, c) : load(c, a, b);
}

TENSIX_VERIFY_INLINE void __builtin_rvtt_sfpstore(__xtt_vector value, unsigned a, unsigned b, unsigned c) {
    using namespace sfpi::detail;
    since(7, 29) ? store(value, a, b, c) : store(value, c, a, b);
}
