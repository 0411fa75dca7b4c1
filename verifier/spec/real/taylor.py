"""Encloses an expression on a whole range of one operand by a polynomial, whose error Arb bounds.

Arb works at a precision at which cancellation costs nothing, and the polynomial needs no library to evaluate.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from flint import arb, arb_series, ctx

from verifier.spec.real.exact import Real, UnsettledError, evaluate, float_below, real
from verifier.spec.real.expression import Expression
from verifier.spec.real.intervals import Bounds, bounds_of_sum
from verifier.terms import Term
from verifier.terms.floats import double

TERMS = 9  # Of the polynomial. Arb's series have one more by default, which bounds the rest.
NEGLIGIBLE = 2.0**-200  # No format here can tell this from zero.
_PRECISION = 448
_WANTED = 2.0**-39  # Relative to the least value in the range.
_ROUNDING = 2.0**-47  # Horner's rule and the coefficients round 30 times at most, each by 2^-53 of the terms' sum.
_UNDERFLOW = 2.0**-1070  # What a step may lose besides, before the later steps scale it.
_LARGEST = 2.0**200


class Model(NamedTuple):
    """The value at x is constant + slope * x + polynomial(x - middle), give or take the error.

    The first two are short, so their sum is exact. They show on which side of 1 or of x a value such as exp(x) or
    sin(x) lies, however small x is.
    """

    constant: float
    slope: float
    middle: float
    error: float
    coefficients: list[float]

    @property
    def numbers(self) -> list[float]:
        return [*self[:-1], *self.coefficients]


NUMBERS = len(Model._fields) - 1 + TERMS


def enclose_by_model(x: Term, numbers: Sequence[Term], less: Term = double.ZERO) -> Bounds:
    """The value at an fp32 number, less another, all as float64. The numbers are those of a model for that range."""
    constant, slope, middle, error, *coefficients = numbers
    offset = double.subtract(x, middle)
    rest = reduce(lambda total, term: double.add(double.multiply(total, offset), term), reversed(coefficients))
    leading = double.subtract(double.add(constant, double.multiply(slope, x)), less)
    low, _ = bounds_of_sum(leading, double.subtract(rest, error))
    _, high = bounds_of_sum(leading, double.add(rest, error))
    return low, high


def fit(expression: Expression, operands: Sequence[float], moving: int, ends: tuple[float, float]) -> Model | None:
    """For one operand between two fp32 numbers of one binade. None unless the expression is smooth enough there."""
    middle, reach = (ends[0] + ends[1]) / 2, arb(abs(ends[1] - ends[0]) / 2)

    def series(around: arb) -> list[arb]:
        given: list[Real] = [real(operand) for operand in operands]
        given[moving] = arb_series([around, 1], prec=TERMS + 1)
        value = evaluate(expression, given)
        if not isinstance(value, arb_series) or value.prec <= TERMS:
            raise UnsettledError
        return [value[power] for power in range(TERMS + 1)]

    def size(terms: Sequence[arb]) -> arb:
        return sum((abs(term) * reach**power for power, term in enumerate(terms)), arb(0)).upper()

    with ctx.workprec(_PRECISION):
        try:
            remainder = (abs(series(arb(middle, reach))[TERMS]) * reach**TERMS).upper()  # Lagrange's.
            value, derivative, *higher = series(arb(middle))[:TERMS]
        except (UnsettledError, ValueError, ZeroDivisionError):  # Arb's series raise these at a singularity.
            return None
        if not (size([value, derivative, *higher]) < _LARGEST and remainder.is_finite()):
            return None
        constant, slope = _short(value), _short(value / middle)
        flat, sloped = (
            [value - constant, derivative, *higher],
            [value - arb(slope) * middle, derivative - slope, *higher],
        )
        constant, slope, rest = (constant, 0, flat) if size(flat) < size(sloped) else (0, slope, sloped)
        coefficients = [float(term) for term in rest]
        misfit = size([term - rounded for term, rounded in zip(rest, coefficients, strict=True)])
        underflows = _UNDERFLOW * size([arb(1)] * (len(np.trim_zeros(coefficients, "b")) or 1))
        error = (remainder + misfit + size(rest) * _ROUNDING) * (1 + _WANTED) + underflows
        least = abs(value) - size([arb(0), derivative, *higher]) - remainder
        if not (error < least * _WANTED or error < NEGLIGIBLE):
            return None
        return Model(constant, slope, middle, -float_below(-error.upper()), coefficients)


def _short(value: arb) -> float:
    """A near number whose product with an fp32 number is exact in float64."""
    mantissa, exponent = np.frexp(float(value))
    return float(np.ldexp(np.float32(mantissa), exponent, dtype=np.float64)) if abs(value) > NEGLIGIBLE else 0.0
