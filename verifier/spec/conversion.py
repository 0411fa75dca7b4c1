"""Converts a number from one format to another, rounding once."""

from collections.abc import Callable

from verifier.base.errors import choose
from verifier.base.formats import FP32, Format
from verifier.spec.numbers import is_nan, is_negative
from verifier.terms import FALSE, TRUE, Term, concat, const, ite

# (the last kept bit, the first dropped bit, whether any later one is set) -> whether the magnitude goes up.
Rounding = Callable[[Term, Term, Term], Term]
_ROUNDINGS: dict[str, Rounding] = {
    "toward_zero": lambda odd, half, more: FALSE,
    "nearest_away": lambda odd, half, more: half,
    "nearest_even": lambda odd, half, more: half & (odd | more),
}
_BIAS = 127


def convert(
    value: Term, source: Format, target: Format, rounding: str | None = None, overflow: str = "saturate"
) -> Term:
    """By default a float is rounded to nearest even and an integer towards zero, as in C.

    An integer out of range saturates or wraps. A NaN has no integer in particular.
    """
    rounds = choose("rounding", rounding or ("nearest_even" if target.is_float else "toward_zero"), _ROUNDINGS)
    wraps = choose("overflow", overflow, {"saturate": False, "wrap": True})
    negative = is_negative(value, source)
    if source.is_float and target.is_float:
        return _float_to_float(value, source, target, rounds)
    if not (source.is_float or target.is_float) and (wraps or source == target):
        return value.zext(32).bits(target.width - 1, 0)
    if source.is_float:
        size, huge = _float_to_size(_float_to_float(value, source, FP32, rounds), rounds)
    else:
        size, huge = ite(negative, -value, value).zext(32), FALSE
    if target.is_float:
        return concat(negative, _size_to_float(size, target, rounds))
    if not wraps:
        largest = (1 << target.width - target.signed) - 1
        limit = ite(negative, const(largest + 1 if target.signed else 0, 32), largest)
        size = ite(huge | size.ugt(limit), limit, size)
    return ite(negative, -size, size).bits(target.width - 1, 0)


def _round_off(bits: Term, dropped: int, rounds: Rounding) -> Term:
    kept = bits.bits(bits.width - 1, dropped)
    return kept + rounds(kept.bit(0), bits.bit(dropped - 1), bits.bits(dropped - 2, 0).ne(0)).zext(kept.width)


def _float_to_float(value: Term, source: Format, target: Format, rounds: Rounding) -> Term:
    dropped = source.width - target.width
    if dropped <= 0:
        return concat(value, const(0, -dropped)) if dropped else value
    return ite(is_nan(value, source), target.encode(float("nan")), _round_off(value, dropped, rounds))


def _float_to_size(value: Term, rounds: Rounding) -> tuple[Term, Term]:
    """The low 32 bits of an fp32 number's rounded magnitude, and whether it has higher ones."""
    exponent, smallest = value.bits(30, 23), _BIAS + 23 - 32
    fixed = concat(TRUE, value.bits(22, 0)).zext(64) << (exponent - smallest)  # With 32 fraction bits.
    return ite(exponent.ult(smallest), 0, _round_off(fixed, 32, rounds)), exponent.uge(_BIAS + 32)


def _size_to_float(size: Term, target: Format, rounds: Rounding) -> Term:
    zeros = size.leading_zeros()
    exact = concat(_BIAS + 31 - zeros.bits(7, 0), (size << zeros).bits(30, 0))
    return ite(size.eq(0), 0, _round_off(exact, 31 - target.mantissa_bits, rounds))
