"""Conversions that round. Each rounds up when the dropped fraction reaches a 23-bit threshold, which may be random."""

from verifier.terms import TRUE, Term, concat, const, function, ite
from verifier.terms.floats.fields import exponent, magnitude, mantissa


def _shorten(value: Term, threshold: Term, dropped: int) -> Term:
    up = value.bits(dropped - 1, 0).uge(threshold.bits(22, 23 - dropped))
    kept = value.bits(31, dropped)
    infinity = concat(value.bits(31, 23), const(0, 23 - dropped))
    return ite(exponent(value).eq(0), 0, ite(exponent(value).eq(255), infinity, kept + up.zext(kept.width)))


@function(32, 23)
def round_to_bf16(value: Term, threshold: Term) -> Term:
    return _shorten(value, threshold, 16)


@function(32, 23)
def round_to_tf32(value: Term, threshold: Term) -> Term:
    return _shorten(value, threshold, 13)


def _round_fixed_point(fixed: Term, threshold: Term, limit: Term) -> Term:
    """A 64-bit number with 23 fraction bits, to an integer no larger than the limit."""
    whole = fixed.bits(54, 23) + fixed.bits(22, 0).uge(threshold).zext(32)
    return ite(whole.ugt(limit.zext(32)), limit, whole.bits(15, 0))


@function(32, 23, 16)
def round_float_magnitude(value: Term, threshold: Term, limit: Term) -> Term:
    fixed = concat(TRUE, mantissa(value)).zext(64) << (exponent(value) - 126) >> 1
    rounded = _round_fixed_point(fixed, threshold, limit)
    return ite(exponent(value).ult(126), 0, ite(exponent(value).uge(127 + 16), limit, rounded))


@function(32, 5, 23, 16)
def round_shifted_magnitude(value: Term, shift: Term, threshold: Term, limit: Term) -> Term:
    return _round_fixed_point(magnitude(value).zext(64) << 23 >> shift, threshold, limit)


def _to_float(value: Term, noise: Term | None) -> Term:
    size = magnitude(value)
    zeros = size.leading_zeros()
    normal = size << zeros
    nearest_even = normal.bit(7) & (normal.bit(8) | normal.bits(6, 0).ne(0))
    up = nearest_even if noise is None else normal.bits(7, 1).ugt(noise)
    result = concat(158 - zeros.bits(7, 0), normal.bits(30, 8)) + up.zext(31)
    return concat(value.sign, ite(size.eq(0), 0, result))


@function(32)
def integer_to_float(value: Term) -> Term:
    return _to_float(value, None)


@function(32, 7)
def integer_to_float_randomly(value: Term, noise: Term) -> Term:
    return _to_float(value, noise)
