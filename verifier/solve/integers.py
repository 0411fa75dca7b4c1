"""Queries on unbounded integers, in which no overflow can hide. z3's API builds them, and its process solves them."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import z3

from verifier.solve.solver import UndecidedError, model_of

# The operators that z3's API lacks, so that one text runs on its unknowns and on Python's integers.
# For a positive divisor, z3's division rounds down as Python's does.
z3.ArithRef.__floordiv__, z3.ArithRef.__rfloordiv__ = z3.ArithRef.__div__, z3.ArithRef.__rdiv__
z3.BoolRef.__rand__, z3.BoolRef.__ror__ = z3.BoolRef.__and__, z3.BoolRef.__or__

unknown = z3.Int
Conditions = Sequence[z3.BoolRef | bool]
_TEXTS_KEPT = 1024


@lru_cache(_TEXTS_KEPT)  # Printing a condition takes as long as solving it.
def _assertion(condition: z3.BoolRef | bool) -> str:
    return f"(assert {z3.BoolSort().cast(condition).sexpr()})"


def solve(conditions: Conditions, names: Iterable[str], seconds: float) -> dict[str, int] | None:
    """Values of the unknowns for which all conditions hold, or None if there are none. Raises UndecidedError."""
    names = list(names)
    declarations = "".join(f"(declare-const {name} Int)" for name in names)
    query = f"{declarations}{''.join(map(_assertion, conditions))}(check-sat)"
    if (model := model_of(query, names, seconds)) is None:
        return None
    return {name: int(sign + digits) for name, sign, digits in re.findall(r"\((\w+) \(?(-?) ?(\d+)", model)}


def smallest(conditions: Conditions, lowest: Mapping[str, int], seconds: float) -> dict[str, int] | None:
    """As `solve`, but it lowers each unknown in turn as far as it goes, or for as long as there is time."""
    deadline = time.monotonic() + seconds
    best = solve(conditions, lowest, seconds)
    if best is None:
        return None
    with suppress(UndecidedError):
        for name, low in lowest.items():
            while low < best[name]:
                doubled, halfway = 2 * low - lowest[name], (low + best[name]) // 2
                limit = min(doubled, halfway)  # Small answers are the likely ones.
                if found := solve([*conditions, unknown(name) <= limit], lowest, deadline - time.monotonic()):
                    best = found
                else:
                    low = limit + 1
            conditions = [*conditions, unknown(name) == best[name]]
    return best
