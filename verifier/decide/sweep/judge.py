"""The one rule that says whether a result is right, given an interval that holds the exact value.

Every input belongs to one property. `accuracy` has those with normal or zero operands whose exact result is zero, or
normal and small enough to round to a finite number. `special-values` has all others.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

from verifier.base.formats import Format
from verifier.base.profiles import INFINITE_ERROR, RESOLUTION
from verifier.spec import numbers
from verifier.spec.bounds import Bound
from verifier.spec.real.intervals import Bounds, Interval
from verifier.terms import FALSE, Term, all_of, any_of, concat, const, ite
from verifier.terms.floats import double
from verifier.terms.floats.double import ZERO, at_most, less, magnitude, multiply, number, subtract
from verifier.terms.inlining import inline

# The bits of a state. Zero means that the result is right, and that its error is known closely.
EXCEEDS = 1  # `accuracy` surely fails.
MAY_EXCEED = 2  # The interval is too wide to tell,
MAY_FAULT = 4  # or to tell whether `special-values` holds,
VAGUE = 8  # or to give the error.
NEAR_ZERO = 16  # The exact value may be zero, and is far below any subnormal.
FAULT_SHIFT = 5  # Above these, the `Fault` if `special-values` surely fails.

_SMALLEST_NORMAL, _LARGEST_BINADE = 2.0**-126, 2.0**127
_NEAR_ZERO = number(2.0**-190)
_NEAREST = 0.5 - 2.0**-30  # ULPs. Half a ULP below a power of two lies another number.


class Fault(IntEnum):
    """A counterexample shows the first of these that occurs."""

    INFINITE_INPUT = 1
    NAN_INPUT = 2
    OUTSIDE_THE_DOMAIN = 3
    OVERFLOW_OR_POLE = 4
    SIGN_OF_ZERO = 5
    UNDERFLOW = 6
    SUBNORMAL_INPUT = 7

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ").replace("nan", "NaN")


class Judgement(NamedTuple):
    error: Term  # In ULPs, as float64, and never less than the truth. Zero for an input of `special-values`.
    state: Term


def _ulp(size: Term, format: Format) -> Term:
    binade = _larger(double.binade(size), number(_SMALLEST_NORMAL))
    return multiply(
        ite(less(binade, number(_LARGEST_BINADE)), binade, number(_LARGEST_BINADE)), number(2.0**-format.mantissa_bits)
    )


def _larger(x: Term, y: Term) -> Term:
    return ite(less(x, y), y, x)


def _allowed(bound: Bound, operands: Sequence[Term], size: Term) -> Term:
    """The distance that a result may have from an exact value of this size."""
    units = {"ulp": _ulp(size, bound.result_format), "absolute": double.ONE, "relative": size}
    allowed = None
    for tolerance in reversed(bound.tolerances):
        own = reduce(_larger, [multiply(units[name], number(limit)) for name, limit in tolerance.limits.items()])
        allowed = own if allowed is None else ite(inline([bound.condition(tolerance, operands)])[0], own, allowed)
    assert allowed is not None
    finite = all_of(map(numbers.is_finite, operands, bound.operand_formats))
    return ite(finite, allowed, multiply(units["ulp"], number(_NEAREST)))


def judge(
    bound: Bound,
    operands: Sequence[Term],
    result: Term,
    exact: Interval,
    excess: Bounds | None = None,
    is_open: Term = FALSE,
) -> Judgement:
    """`excess` encloses the exact value less the result, where that is known more closely than float64 holds either.

    `is_open` says that no end of the two is reached.
    """
    format, formats = bound.result_format, bound.operand_formats
    has_nan = any_of(map(numbers.is_nan, operands, formats))
    finite = all_of(map(numbers.is_finite, operands, formats))
    has_subnormal = any_of(map(numbers.is_subnormal, operands, formats))
    ordinary, actual = finite & ~has_subnormal, double.widened(result)

    # What the interval says of the exact value's size.
    ends, changes_sign = (magnitude(exact.low), magnitude(exact.high)), exact.low.sign ^ exact.high.sign
    least, most = ite(changes_sign, ZERO, ite(less(*ends), *ends)), _larger(*ends)
    below_most = ite(less(least, most), most - 1, most)
    most = ite(is_open, below_most, most)
    limit = number(2 * _LARGEST_BINADE * (1 - 2.0 ** -(format.mantissa_bits + 2)))  # From here on, rounding overflows.
    may_overflow, overflows = at_most(limit, most), at_most(limit, least)
    may_be_small, is_small = less(least, number(_SMALLEST_NORMAL)), less(most, number(_SMALLEST_NORMAL))
    may_be_zero = double.is_zero(least) & ~exact.regular & ~(is_open & ~changes_sign)
    is_zero = exact.is_zero

    # How far the result is from it. A zero is right for an underflow, since the chips flush subnormals.
    least_excess, below = excess or (subtract(exact.low, actual), subtract(exact.high, actual))
    above = double.negated(least_excess)
    farthest, nearest = _larger(above, below), double.negated(ite(less(above, below), above, below))
    flushed = double.is_zero(actual) & is_small
    within = flushed | (double.is_finite(actual) & at_most(farthest, _allowed(bound, operands, least)))
    allowed = _allowed(bound, operands, most)
    too_far = less(allowed, nearest) | (is_open & at_most(allowed, nearest))
    beyond = ~within & (too_far | ~double.is_finite(actual))

    known = ~exact.unknown
    is_number = known & ~exact.nan
    may_count = ordinary & (exact.unknown | (is_number & ~overflows & (~is_small | may_be_zero)))
    counts = ordinary & is_number & ~may_overflow & (~may_be_small | is_zero)
    exceeds = counts & beyond
    may_exceed = may_count & ~exceeds & (exact.unknown | ~within)

    is_infinity = actual.eq(double.INFINITY | exact.low & double.SIGN) & ~changes_sign
    sign_matters = (~finite | any_of(map(numbers.is_zero, operands, formats))) & const(bound.signed_zeros, 1)
    wrong_sign = is_number & sign_matters & is_zero & ~changes_sign & flushed & (actual.sign ^ exact.low.sign)
    underflows = is_small & ~may_be_zero
    faults = wrong_sign | (known & exact.nan & ~double.is_nan(actual))
    faults |= is_number & ((overflows & ~is_infinity) | (~may_overflow & (~ordinary | underflows) & beyond))
    may_be_special = ~ordinary | (may_be_small & ~is_zero)
    may_fault = exact.unknown | (is_number & ((may_overflow & ~is_infinity) | (~overflows & may_be_special & ~within)))

    fault = const(Fault.UNDERFLOW, 3)
    for kind, applies in (
        (Fault.OVERFLOW_OR_POLE, overflows),
        (Fault.OUTSIDE_THE_DOMAIN, exact.nan),
        (Fault.SUBNORMAL_INPUT, has_subnormal),
        (Fault.INFINITE_INPUT, ~finite),
        (Fault.NAN_INPUT, has_nan),
        (Fault.SIGN_OF_ZERO, wrong_sign),
    ):
        fault = ite(applies, int(kind), fault)

    measured, is_measurable = may_count & ~(known & flushed), known & double.is_finite(actual)
    error = ite(is_measurable, multiply(farthest, _reciprocal(_ulp(least, format))), number(INFINITE_ERROR))
    least_error = multiply(nearest, _reciprocal(_ulp(below_most, format)))
    is_close = at_most(multiply(error, number(1 - 2.0**-40)), double.add(least_error, number(RESOLUTION)))
    vague = measured & ~(counts & (is_close | ~is_measurable))
    near_zero = is_number & may_be_zero & less(most, _NEAR_ZERO) & ~is_zero & ~flushed
    state = concat(ite(faults, fault, 0), near_zero, vague, may_fault & ~faults, may_exceed, exceeds)
    return Judgement(ite(measured, error, ZERO), state)


def _reciprocal(power_of_two: Term) -> Term:
    """Exact, and cheaper than a division: the exponent is mirrored around that of 1."""
    return double.ONE + double.ONE - power_of_two
