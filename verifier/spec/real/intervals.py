"""Encloses an expression's exact value between two float64 terms. It is fast, and says so where it cannot tell.

Arithmetic rounds outwards unless it is exact, so cancellation and overflow widen the interval and never mislead.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from verifier.spec.real.expression import OPERANDS, Expression
from verifier.spec.real.primitives import LIBRARY_ERROR, PRIMITIVES, Primitive
from verifier.terms import FALSE, TRUE, Term, all_of, any_of, ite
from verifier.terms.floats import double
from verifier.terms.floats.double import INFINITY, ONE, ZERO, at_most, equal, greater, less, lesser, magnitude, number

_HUGE, _TINY = number(2.0**1000), number(2.0**-1000)  # Beyond these, a library may overflow or underflow early.
_NARROW = number(2.0**-26)  # Across so short an interval, a function that turns hides less than the library's error.
_LOW_HALF, _MANTISSA = (1 << 27) - 1, (1 << 52) - 1
_POWER, _FMOD, _ATAN2 = (double.HostOperator(ufunc.__name__, ufunc) for ufunc in (np.power, np.fmod, np.arctan2))
Bounds = tuple[Term, Term]


class Interval(NamedTuple):
    low: Term
    high: Term  # The ends mean nothing if `nan` or `unknown` holds.
    nan: Term = FALSE
    unknown: Term = FALSE  # It may be anything, a NaN too. This overrides `nan`.
    regular: Term = FALSE  # It is neither zero nor infinite, though float64 may be unable to show that by the ends.

    @property
    def is_point(self) -> Term:
        return self.low.eq(self.high)

    @property
    def has_zero(self) -> Term:
        return at_most(self.low, ZERO) & at_most(ZERO, self.high)

    @property
    def is_zero(self) -> Term:
        return double.is_zero(self.low) & double.is_zero(self.high)

    @property
    def is_regular(self) -> Term:
        return self.regular | (~self.has_zero & double.is_finite(self.low) & double.is_finite(self.high))


def point(value: Term) -> Interval:
    return Interval(value, value, double.is_nan(value))


def enclose(expression: Expression, operands: Sequence[Interval]) -> Interval:
    values: list[Interval] = []
    for operation, positions, literal in expression.steps:
        given = [values[position] for position in positions]
        if operation in OPERANDS:
            values.append(operands[OPERANDS.index(operation)])
        elif literal:
            values.append(point(number(float.fromhex(literal))))
        elif operation in PRIMITIVES:
            values.append(_primitive(PRIMITIVES[operation], *given))
        else:
            values.append(_OPERATIONS[operation](*given))
    return values[expression.result]


def _rounded(nearest: Term, may_be_less: Term, may_be_more: Term) -> Bounds:
    """The floats on either side of a result that was rounded to nearest. Its sign is right even if it is zero."""
    inwards, outwards = (
        ite(double.is_zero(nearest), nearest, nearest - 1),
        ite(double.is_finite(nearest), nearest + 1, nearest),
    )
    below, above = ite(nearest.sign, outwards, inwards), ite(nearest.sign, inwards, outwards)
    is_number = ~double.is_nan(nearest)
    return ite(may_be_less & is_number, below, nearest), ite(may_be_more & is_number, above, nearest)


def bounds_of_sum(x: Term, y: Term) -> Bounds:
    """Knuth's two-sum gives the rounding error exactly. It is NaN after an overflow."""
    total = double.add(x, y)
    from_y = double.subtract(total, x)
    error = double.add(double.subtract(x, double.subtract(total, from_y)), double.subtract(y, from_y))
    finite = double.is_finite(x) & double.is_finite(y)
    return _rounded(total, finite & ~at_most(ZERO, error), finite & ~at_most(error, ZERO))


def _is_extreme(x: Term) -> Term:
    return double.is_zero(x) | ~double.is_finite(x)


def _is_moderate(x: Term) -> Term:
    return less(_TINY, magnitude(x)) & less(magnitude(x), _HUGE)


def _multiply_exactly(x: Term, y: Term) -> Term:
    """Whether their product fits 53 bits: both have 26 at most, or one is a power of two."""
    return ((x | y) & _LOW_HALF).eq(0) | (x & _MANTISSA).eq(0) | (y & _MANTISSA).eq(0)


def _bounds_of_product(x: Term, y: Term) -> Bounds:
    product = double.multiply(x, y)
    inexact = ~(_is_extreme(x) | _is_extreme(y) | (_multiply_exactly(x, y) & _is_moderate(product)))
    return _rounded(product, inexact, inexact)


def _bounds_of_quotient(x: Term, y: Term) -> Bounds:
    quotient = double.divide(x, y)
    restores = _multiply_exactly(quotient, y) & equal(double.multiply(quotient, y), x) & _is_moderate(x)
    inexact = ~(_is_extreme(x) | _is_extreme(y) | restores)
    return _rounded(quotient, inexact, inexact)


def _bounds_of_call(value: Term, error_floor: float = 0) -> Bounds:
    """Around what a library returned. A zero or an infinity there may be an underflow or an overflow."""
    size = lesser(magnitude(value), _HUGE)
    error = double.add(
        double.multiply(size, number(LIBRARY_ERROR)), double.add(number(error_floor * LIBRARY_ERROR), _TINY)
    )
    beyond, least = at_most(_HUGE, magnitude(value)), double.subtract(_HUGE, error)
    low = ite(beyond, ite(value.sign, double.negated(INFINITY), least), double.subtract(value, error))
    return low, ite(beyond, ite(value.sign, double.negated(least), INFINITY), double.add(value, error))


def _hull(
    corners: Sequence[Bounds], operands: Sequence[Interval], *, regular: Term = FALSE, unknown: Term = FALSE
) -> Interval:
    """For an operation that is monotonic in each operand unless `unknown` holds, and that passes a NaN on."""
    lows, highs = zip(*dict.fromkeys(corners), strict=True)
    low, high = reduce(lesser, lows), reduce(greater, highs)
    invalid = any_of(map(double.is_nan, (*lows, *highs)))
    nan = any_of(x.nan for x in operands) | (invalid & all_of(x.is_point for x in operands))
    unbounded = equal(low, double.negated(INFINITY)) & equal(high, INFINITY)  # It may hide a product of 0 and inf.
    return Interval(
        low, high, nan, any_of(x.unknown for x in operands) | (~nan & (invalid | unbounded | unknown)), regular
    )


def _corners(bounds: Callable[[Term, Term], Bounds], x: Interval, y: Interval) -> list[Bounds]:
    return [bounds(left, right) for left in (x.low, x.high) for right in (y.low, y.high)]


def _add(x: Interval, y: Interval) -> Interval:
    (low, _), (_, high) = bounds_of_sum(x.low, y.low), bounds_of_sum(x.high, y.high)
    alike = (~x.low.sign & ~y.low.sign) | (x.high.sign & y.high.sign)
    regular = ite(x.is_regular, y.is_zero | (y.is_regular & alike), x.is_zero & y.is_regular)
    return _hull([(low, high)], [x, y], regular=regular)


def _multiply(x: Interval, y: Interval) -> Interval:
    return _hull(_corners(_bounds_of_product, x, y), [x, y], regular=x.is_regular & y.is_regular)


def _divide(x: Interval, y: Interval) -> Interval:
    changes_sign = y.low.sign ^ y.high.sign
    return _hull(_corners(_bounds_of_quotient, x, y), [x, y], regular=x.is_regular & y.is_regular, unknown=changes_sign)


def _negate(x: Interval) -> Interval:
    return x._replace(low=double.negated(x.high), high=double.negated(x.low))


def _absolute(x: Interval) -> Interval:
    ends = magnitude(x.low), magnitude(x.high)
    return x._replace(low=ite(x.low.sign ^ x.high.sign, ZERO, lesser(*ends)), high=greater(*ends))


def _stepped(step: Callable[[Term], Term]) -> Callable[[Interval], Interval]:
    return lambda x: Interval(step(x.low), step(x.high), x.nan, x.unknown)


def _extreme(pick: Callable[[Term, Term], Term]) -> Callable[[Interval, Interval], Interval]:
    return lambda x, y: Interval(pick(x.low, y.low), pick(x.high, y.high), x.nan | y.nan, x.unknown | y.unknown)


def _truth(surely: Term, possibly: Term, unknown: Term) -> Interval:
    return Interval(ite(surely, ONE, ZERO), ite(possibly, ONE, ZERO), FALSE, unknown)


def _less(x: Interval, y: Interval) -> Interval:
    ordered = ~(x.nan | y.nan)
    return _truth(ordered & less(x.high, y.low), ordered & less(x.low, y.high), x.unknown | y.unknown)


def _equal(x: Interval, y: Interval) -> Interval:
    ordered = ~(x.nan | y.nan)
    surely, possibly = equal(x.low, y.high) & equal(x.high, y.low), at_most(x.low, y.high) & at_most(y.low, x.high)
    return _truth(ordered & surely, ordered & possibly, x.unknown | y.unknown)


def _where(test: Interval, then: Interval, otherwise: Interval) -> Interval:
    holds = test.nan | ~test.has_zero
    chosen = Interval(*[ite(holds, *pair) for pair in zip(then, otherwise, strict=True)])
    return chosen._replace(unknown=chosen.unknown | test.unknown | ~(holds | test.is_zero))


def _power(x: Interval, y: Interval) -> Interval:
    def bounds(base: Term, power: Term) -> Bounds:
        size, half = magnitude(base), double.multiply(power, number(0.5))
        value = _POWER(size, power)
        low, high = _bounds_of_call(value)
        grows = less(ONE, size) ^ power.sign
        exact = _is_extreme(base) | _is_extreme(power) | equal(size, ONE) | double.is_nan(value)
        low = ite(exact, value, greater(low, ite(grows, ONE, ZERO)))
        high = ite(exact, value, ite(grows, high, lesser(high, ONE)))
        is_whole = equal(double.floor(power), power)
        flips = base.sign & is_whole & ~equal(double.floor(half), half)
        invalid = base.sign & ~is_whole & ~_is_extreme(base) | double.is_nan(power)
        low, high = ite(flips, double.negated(high), low), ite(flips, double.negated(low), high)
        return ite(invalid, number(math.nan), low), high

    monotonic = less(ZERO, x.low) | (y.is_point & ~(x.low.sign ^ x.high.sign))
    result = _hull(_corners(bounds, x, y), [x, y], regular=x.is_regular & y.is_regular, unknown=~monotonic)
    is_one = (y.is_zero & ~y.nan) | (x.is_point & x.low.eq(ONE) & ~x.nan)  # Even if the other is a NaN.
    return _where(_truth(is_one, is_one, x.unknown | y.unknown), point(ONE), result)


def _fmod(x: Interval, y: Interval) -> Interval:
    """The library's result is exact."""
    return _hull([(_FMOD(x.low, y.low),) * 2], [x, y], unknown=~(x.is_point & y.is_point))


def _atan2(y: Interval, x: Interval) -> Interval:
    value = _ATAN2(y.low, x.low)
    exact = double.is_zero(value) & (_is_extreme(y.low) | _is_extreme(x.low))
    low, high = (ite(exact, value, end) for end in _bounds_of_call(value))
    return _hull([(low, high)], [y, x], regular=~exact, unknown=~(x.is_point & y.is_point))


def _primitive(function: Primitive, x: Interval) -> Interval:
    (first_low, first_high), (last_low, last_high) = (
        _bounds_of_call(function.operator(end), function.error_floor) for end in (x.low, x.high)
    )
    low, high = lesser(first_low, last_low), greater(first_high, last_high)
    regular = x.is_regular if function.slope and not function.error_floor else FALSE
    for at, value in ((number(at), number(value)) for at, value in function.exact_at.items()):
        after, before = at_most(at, x.low), at_most(x.high, at)
        above, below = {1: (after, before), -1: (before, after), 0: (FALSE, FALSE)}[function.slope]
        low, high = ite(above, greater(low, value), low), ite(below, lesser(high, value), high)
        ends = (x.low, x.high) if at.value == value.value == 0 else (value, value)
        low, high = ite(after & before, ends[0], low), ite(after & before, ends[1], high)
        if _is_extreme(value).value and not _is_extreme(at).value:
            regular &= less(at, x.low) | less(x.high, at)
    least, most = map(number, function.domain)
    outside = less(x.high, least) | (less(most, x.low))
    inside = at_most(least, x.low) & at_most(x.high, most)
    width = double.subtract(x.high, x.low)
    scale = magnitude(x.low) if function.error_floor else ONE
    follows_ends = TRUE if function.slope else x.is_point | at_most(width, double.multiply(scale, _NARROW))
    nan = x.nan | outside
    failed = double.is_nan(low) | double.is_nan(high)
    return Interval(low, high, nan, x.unknown | (~nan & (failed | ~(inside & follows_ends))), regular)


_OPERATIONS: dict[str, Callable[..., Interval]] = {
    "pi": lambda: Interval(number(math.pi), number(math.nextafter(math.pi, math.inf))),
    "_negate": _negate,
    "abs": _absolute,
    "floor": _stepped(double.floor),
    "_rint": _stepped(double.rint),
    "isnan": lambda x: _truth(x.nan, x.nan, x.unknown),
    "signbit": lambda x: _truth(x.high.sign, x.low.sign, x.unknown),
    "_add": _add,
    "_multiply": _multiply,
    "_divide": _divide,
    "_less": _less,
    "_equal": _equal,
    "min": _extreme(lesser),
    "max": _extreme(greater),
    "pow": _power,
    "fmod": _fmod,
    "atan2": _atan2,
    "where": _where,
}
