"""Whole-number arithmetic that is written once, and runs on integers, on numpy arrays and on z3's unknowns."""

from collections.abc import Iterable
from functools import reduce
from operator import and_
from typing import Any

Number = Any  # An int, an array of them, or an expression of z3's. Divisors must be positive.
Truth = Any  # The same of truth values. Combine them with & and |, and never branch on one: z3's would take one side.


def negate(condition: Truth) -> Truth:
    return condition ^ True


def implies(premise: Truth, conclusion: Truth) -> Truth:
    return negate(premise) | conclusion


def every(conditions: Iterable[Truth]) -> Truth:
    return reduce(and_, conditions, True)


def within(number: Number, count: Number) -> Truth:
    return (number >= 0) & (number < count)


def choose(condition: Truth, then: Number, otherwise: Number) -> Number:
    return otherwise + condition * (then - otherwise)


def least(a: Number, b: Number) -> Number:
    return choose(a < b, a, b)


def divide_up(number: Number, divisor: Number) -> Number:
    return (number + divisor - 1) // divisor
