"""Finds inputs that hinge on one rare value, which z3 can name from a small piece of a graph too large for it."""

import re

import numpy as np

from verifier.solve.abstraction import Abstraction
from verifier.solve.lemmas import example
from verifier.solve.orders import sampled, sign_magnitude
from verifier.solve.sampling import witnesses
from verifier.solve.smt import Witness
from verifier.terms import Term, variables
from verifier.terms.operators import Batch, dtype, ones

_SAMPLES = 1 << 14
_MOST_TESTS = 32
_RARE_IN_A_SAMPLE = (1, 2, 4, 8, 16)  # On average, but never more than half of its values.


def try_rare_values(abstraction: Abstraction) -> Witness | None:
    """An input that makes the condition true, if one turns up.

    Each sample has one rare value here and there, on a background of values that rise from one input to the next.
    """
    condition = abstraction.condition
    inputs = sorted(variables([condition]), key=_natural_order)
    rare, random = _rare_values(abstraction), np.random.default_rng(0)
    which_rare, which_start = random.integers(ones(30), size=(2, _SAMPLES))
    density = np.minimum(0.5, random.choice(_RARE_IN_A_SAMPLE, _SAMPLES) / len(inputs))
    samples = {}
    for number, variable in enumerate(inputs):
        width = variable.width
        palette = np.array(rare.get(width) or sign_magnitude(max(width, 2)).all_samples, np.uint64)
        background = _starts(width).take(which_start % len(_starts(width))) + np.uint64(number)
        values = np.where(random.random(_SAMPLES) < density, palette[which_rare % len(palette)], background)
        samples[variable] = (values & np.uint64(ones(width))).astype(dtype(width))
    return dict(witnesses([condition], samples)).get(condition)


def _natural_order(variable: Term) -> list[int | str]:
    """Puts row 9 before row 10."""
    parts = re.split(r"(\d+)", variable.name)
    return [int(part) if part.isdecimal() else part for part in parts]


def _starts(width: int) -> Batch:
    """Where a background begins. As floats: at zero, among small and large numbers, at -0 and among large negatives."""
    sign = 1 << width - 1
    small, large = sign // 4, sign - sign // 16
    return np.array([0, small, large, sign, sign + large], np.uint64)


def _rare_values(abstraction: Abstraction) -> dict[int, list[int]]:
    """By width, the values for which some test of one value comes out as it does for no usual one."""
    single = [reading for reading in abstraction.tests.values() if len(reading.selectors) == 1]
    tests = dict.fromkeys((reading.view, reading.selectors[0].width) for reading in single)
    found: dict[int, list[int]] = {}
    for test, width in list(tests)[:_MOST_TESTS]:
        usual = sampled(test, width, sign_magnitude(width).all_samples)
        if usual.min() == usual.max() and (rare := example(test.ne(int(usual[0])), width)) is not None:
            found.setdefault(width, []).append(rare)
    return found
