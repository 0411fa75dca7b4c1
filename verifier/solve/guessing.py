"""Finds inputs that hinge on one rare value, which z3 can name from a small piece of a graph too large for it."""

import re

import numpy as np

from verifier.solve.lemmas import example
from verifier.solve.orders import orders, sampled
from verifier.solve.sampling import witnesses
from verifier.solve.selectors import Skeleton
from verifier.terms import Term, variables
from verifier.terms.operators import dtype, ones

_SAMPLES = 1 << 14
_MOST_TESTS = 32


def guess(skeleton: Skeleton) -> dict[Term, int] | None:
    """An input that makes the skeleton's condition true, if one turns up."""
    condition = skeleton.condition
    inputs = sorted(variables([condition]), key=lambda v: [part.zfill(8) for part in re.split(r"(\d+)", v.name)])
    rare, random = _rare_values(skeleton), np.random.default_rng(0)
    # Each sample has one special value here and there, on a background of distinct low, small or high values.
    special, background = random.integers(1 << 30, size=(2, _SAMPLES))
    density = np.minimum(0.5, 2.0 ** random.integers(5, size=_SAMPLES) / len(inputs))
    samples = {}
    for number, variable in enumerate(inputs):
        width, kind = variable.width, dtype(variable.width)
        palette = np.array(rare.get(width) or orders(max(width, 2))[0].all_samples, np.uint64)
        top = 1 << width - 1
        starts = np.array([0, top >> 2, top - (top >> 4), top, 2 * top - (top >> 4)], np.uint64)
        plain = starts[background % len(starts)] + np.uint64(number)
        values = np.where(random.random(_SAMPLES) < density, palette[special % len(palette)], plain)
        samples[variable] = (values & np.uint64(ones(width))).astype(kind)
    return dict(witnesses([condition], samples)).get(condition)


def _rare_values(skeleton: Skeleton) -> dict[int, list[int]]:
    """By width, the values for which some test of one value comes out as it does for no usual one."""
    found: dict[int, list[int]] = {}
    for test, width in skeleton.tests_of_one_value()[:_MOST_TESTS]:
        outcomes = sampled(test, width, np.array(orders(width)[0].all_samples, dtype(width)))
        if outcomes.min() == outcomes.max() and (rare := example(test.ne(int(outcomes[0])), width)) is not None:
            found.setdefault(width, []).append(rare)
    return found
