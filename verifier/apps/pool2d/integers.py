"""Whole-number arithmetic that is written once, and runs on integers, on numpy arrays and on z3's unknowns."""

import re
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import reduce
from operator import and_
from typing import Any, NoReturn

from verifier.solve.solver import UndecidedError, model_of

Number = Any  # An int, an array of them, or a Symbol. Divisors must be positive.
Truth = Any  # The same of truth values. Combine them with & and |.


def _text(value: Number) -> str:
    if isinstance(value, Symbol):
        return value.text
    return f"(- {-value})" if value < 0 else str(value).lower()


def _apply(function: str, *operands: Number) -> "Symbol":
    return Symbol(f"({function} {' '.join(map(_text, operands))})")


def _operator(function: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return lambda a, b: _apply(function, a, b), lambda a, b: _apply(function, b, a)


class Symbol:
    """An SMT-LIB expression on unbounded integers, so no overflow can hide in it."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbol has no truth value yet: use &, |, negate() and choose()")

    __add__, __radd__ = _operator("+")
    __sub__, __rsub__ = _operator("-")
    __mul__, __rmul__ = _operator("*")
    __floordiv__, __rfloordiv__ = _operator("div")
    __mod__, __rmod__ = _operator("mod")
    __and__, __rand__ = _operator("and")
    __or__, __ror__ = _operator("or")
    __xor__, __rxor__ = _operator("xor")
    __lt__, __gt__ = _operator("<")
    __le__, __ge__ = _operator("<=")
    __eq__, __ne__ = _operator("=")[0], _operator("distinct")[0]


def negate(condition: Truth) -> Truth:
    return condition ^ True


def implies(premise: Truth, conclusion: Truth) -> Truth:
    return negate(premise) | conclusion


def every(conditions: Iterable[Truth]) -> Truth:
    return reduce(and_, conditions, True)


def within(number: Number, count: Number) -> Truth:
    return (number >= 0) & (number < count)


def choose(condition: Truth, then: Number, otherwise: Number) -> Number:
    if isinstance(condition, Symbol):
        return _apply("ite", condition, then, otherwise)
    if isinstance(condition, bool):
        return then if condition else otherwise
    return otherwise + condition * (then - otherwise)


def least(a: Number, b: Number) -> Number:
    return choose(a < b, a, b)


def divide_up(number: Number, divisor: Number) -> Number:
    return (number + divisor - 1) // divisor


def solve(condition: Truth, names: Iterable[str], seconds: float) -> dict[str, int] | None:
    """Values of the unknowns for which the condition holds, or None if there are none. Raises UndecidedError."""
    names = list(names)
    script = f"{''.join(f'(declare-const {name} Int)' for name in names)}(assert {_text(condition)})(check-sat)"
    if (model := model_of(script, names, seconds)) is None:
        return None
    return {name: int(sign + digits) for name, sign, digits in re.findall(r"\((\w+) \(?(-?) ?(\d+)", model)}


def smallest(condition: Truth, lowest: Mapping[str, int], seconds: float) -> dict[str, int] | None:
    """As `solve`, but it lowers each unknown in turn as far as it goes, or for as long as there is time."""
    deadline = time.monotonic() + seconds
    best = solve(condition, lowest, seconds)
    if best is None:
        return None
    with suppress(UndecidedError):
        for name, low in lowest.items():
            while low < best[name]:
                limit = min(2 * low - lowest[name], (low + best[name]) // 2)  # Small answers are the likely ones.
                found = solve(condition & (Symbol(name) <= limit), lowest, deadline - time.monotonic())
                best, low = (best, limit + 1) if found is None else (found, low)
            condition &= Symbol(name) == best[name]
    return best
