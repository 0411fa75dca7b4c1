"""Evaluates an expression with Arb: in rationals while it can, then in balls that are sure to hold the exact value."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_series, ctx, fmpq

from verifier.spec.real.expression import OPERANDS, Expression
from verifier.spec.real.primitives import PRIMITIVES, Primitive, rational_power

# A Python float for a NaN, an infinity or a zero; else an fmpq or an arb. An arb_series stands for a function.
Real = Any
PRECISIONS = (128, 512, 4096)  # Bits, tried in turn.
_LARGEST_EXPONENT = 1 << 12  # Of a ball that is turned back into a rational.


class UnsettledError(Exception):
    """A ball is too wide to tell which way a comparison, a rounding or a domain's edge goes."""


class Enclosure(NamedTuple):
    low: float
    high: float
    is_open: bool = False  # The value equals neither end.


UNKNOWN = Enclosure(-math.inf, math.inf)


def real(value: float) -> Real:
    return fmpq(*value.as_integer_ratio()) if value and math.isfinite(value) else value


def enclose_exactly(expression: Expression, operands: Sequence[float], precision: int) -> Enclosure:
    return enclose_with_excess(expression, operands, precision, 0.0)[0]


def enclose_with_excess(
    expression: Expression, operands: Sequence[float], precision: int, over: float
) -> tuple[Enclosure, Enclosure]:
    """The value, and the value less a number."""
    with ctx.workprec(precision):
        try:
            value = evaluate(expression, [real(operand) for operand in operands])
        except UnsettledError:
            return UNKNOWN, UNKNOWN
        return _enclosure(value), _enclosure(_add(value, real(-over)))


def _enclosure(value: Real) -> Enclosure:
    if isinstance(value, float):
        return Enclosure(value, value)
    ball = arb(value)
    low, high = float_below(ball.lower()), -float_below(-ball.upper())
    return Enclosure(low, high, bool(low < ball < high))


def float_below(point: arb) -> float:
    nearest = float(point)
    return nearest if nearest <= point else math.nextafter(nearest, -math.inf)


def evaluate(expression: Expression, operands: Sequence[Real]) -> Real:
    """At Arb's current precision. Only the branches that are taken are evaluated."""

    @cache
    def value(position: int) -> Real:
        operation, given, literal = expression.steps[position]
        if operation in OPERANDS:
            return operands[OPERANDS.index(operation)]
        if literal:
            return real(float.fromhex(literal))
        if operation == "where":
            return value(given[1 if _sign(value(given[0])) else 2])
        if operation in PRIMITIVES:
            return _tidied(_primitive(PRIMITIVES[operation], value(given[0])))
        return _tidied(_OPERATIONS[operation](*map(value, given)))

    return value(expression.result)


def _tidied(x: Real) -> Real:
    if isinstance(x, arb | arb_series) and not _head(x).is_finite():
        raise UnsettledError
    if isinstance(x, arb) and x.is_exact() and abs(x.man_exp()[1]) < _LARGEST_EXPONENT:
        x = x.fmpq()
    return 0.0 if isinstance(x, fmpq) and x == 0 else x


def _head(x: Real) -> Real:
    """The values that a function takes."""
    return x[0] if isinstance(x, arb_series) else x


def _sign(x: Real) -> float:
    """A special value stands for itself."""
    if isinstance(x, float):
        return x
    if _head(x) > 0:
        return 1.0
    if _head(x) < 0:
        return -1.0
    raise UnsettledError


def _is_special(*values: Real) -> bool:
    return any(isinstance(value, float) for value in values)


def _as_in_c(function: Callable[..., Any], *values: float) -> Real:
    with np.errstate(all="ignore"):
        return real(float(function(*values)))


def _add(x: Real, y: Real) -> Real:
    if isinstance(x, float) and isinstance(y, float):
        return x + y
    if _is_special(x, y):
        special, other = (x, y) if isinstance(x, float) else (y, x)
        return other if special == 0 else special
    return x + y


def _multiply(x: Real, y: Real) -> Real:
    return _sign(x) * _sign(y) if _is_special(x, y) else x * y


def _divide(x: Real, y: Real) -> Real:
    sign = _sign(y)
    return _as_in_c(np.divide, _sign(x), sign) if _is_special(x, y) else x / y


def _difference(x: Real, y: Real) -> float:
    """Its sign, or NaN if they are unordered."""
    return 0.0 if isinstance(x, float) and isinstance(y, float) and x == y else _sign(_tidied(_add(x, -y)))


def _maximum(x: Real, y: Real) -> Real:
    if math.isnan(difference := _difference(x, y)):
        return difference
    return x if difference > 0 or (difference == 0 and not _is_negative(x)) else y


def _is_negative(x: Real) -> bool:
    return math.copysign(1, _sign(x)) < 0


def _floor(x: Real) -> Real:
    if _is_special(x):
        return x
    whole = x.floor() if isinstance(x, fmpq) else _head(x).floor().unique_fmpz()
    if whole is None:
        raise UnsettledError
    return fmpq(whole)


def _rint(x: Real) -> Real:
    if _is_special(x):
        return x
    if isinstance(x, fmpq):
        whole = fmpq(round(x))
    else:
        whole = _floor(x + fmpq(1, 2))
        _sign(x + fmpq(1, 2) - whole)  # It may not be a tie.
    return math.copysign(0, _sign(x)) if whole == 0 else whole


def _fmod(x: Real, y: Real) -> Real:
    if _is_special(x, y):
        return x if abs(_sign(x)) < math.inf and abs(_sign(y)) > 0 else math.nan
    size, step = x * int(_sign(x)), y * int(_sign(y))
    return _multiply(_tidied(size - _floor(size / step) * step), real(_sign(x)))


def _parity(x: Real) -> int | None:
    """None unless it is whole."""
    if isinstance(x, fmpq):
        return int(x.p % 2) if x.q == 1 else None
    if _head(x).contains_integer():
        raise UnsettledError
    return None


def _power(x: Real, y: Real) -> Real:
    if isinstance(y, float):  # Only whether the base is beyond 1 matters.
        base = x if isinstance(x, float) else _sign(x) * 2 ** _difference(x * int(_sign(x)), fmpq(1))
        return _as_in_c(np.power, base, y)
    parity = _parity(y) if _is_negative(x) else 0
    if isinstance(x, float):
        return _as_in_c(np.power, x, _sign(y) * {None: 1.5, 0: 2, 1: 1}[parity])  # numpy takes 0.5 for a root.
    if parity is None:
        return math.nan
    size = x * int(_sign(x))
    result = rational_power(size, y) if isinstance(size, fmpq) and isinstance(y, fmpq) else None
    if result is None:
        result = (y * (arb(size) if isinstance(size, fmpq) else size).log()).exp()
    return -result if parity else result


def _atan2(y: Real, x: Real) -> Real:
    if _is_special(y, x):
        eighths = math.atan2(_sign(y), _sign(x)) / (math.pi / 4)
        return arb.pi() * round(eighths) / 4 if abs(eighths) > 0 else eighths
    angle = _primitive(PRIMITIVES["atan"], _divide(y, x))
    return angle if _sign(x) > 0 else angle + arb.pi() * int(_sign(y))


def _primitive(function: Primitive, x: Real) -> Real:
    least, most = map(float, function.domain)
    if isinstance(x, float | fmpq):
        for at, value in function.exact_at.items():
            if _difference(x, real(float(at))) == 0:
                return x if at == value == 0 else real(float(value))
    if not _difference(x, real(least)) >= 0 >= _difference(x, real(most)):
        return math.nan
    if isinstance(x, arb_series):
        if function.derivative is None:
            raise UnsettledError
        return (function.derivative(x) * x.derivative()).integral() + function.ball(x[0])
    rational = function.rational(x) if isinstance(x, fmpq) else None
    return function.ball(arb(x)) if rational is None else rational


def _truth(holds: bool) -> Real:
    return fmpq(int(holds))


_OPERATIONS: dict[str, Callable[..., Real]] = {
    "pi": arb.pi,
    "_negate": lambda x: -x,
    "abs": lambda x: -x if _is_negative(x) else x,
    "floor": _floor,
    "_rint": _rint,
    "isnan": lambda x: _truth(isinstance(x, float) and math.isnan(x)),
    "signbit": lambda x: _truth(_is_negative(x)),
    "_add": _add,
    "_multiply": _multiply,
    "_divide": _divide,
    "_less": lambda x, y: _truth(_difference(x, y) < 0),
    "_equal": lambda x, y: _truth(_difference(x, y) == 0),
    "min": lambda x, y: -_maximum(-x, -y),
    "max": _maximum,
    "pow": _power,
    "fmod": _fmod,
    "atan2": _atan2,
}
