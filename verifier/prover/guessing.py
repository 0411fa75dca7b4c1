"""Finds inputs that hinge on one rare value, which z3 can name from a small piece of a graph too large for it."""

import re
from contextlib import suppress

import numpy as np

from verifier.prover.orders import LEMMA_SECONDS, operand, orders, sampled
from verifier.prover.selectors import Skeleton
from verifier.prover.smt import solve
from verifier.prover.solver import UndecidedError
from verifier.terms import Evaluator, Term, variables
from verifier.terms.operators import dtype, ones

_SAMPLES = 1 << 14
_MOST_TESTS = 32


def guess(condition: Term) -> dict[Term, int] | None:
    """An input that makes the condition true, if one turns up."""
    inputs = sorted(variables([condition]), key=lambda v: [part.zfill(8) for part in re.split(r"(\d+)", v.name)])
    rare, random = _rare_values(condition), np.random.default_rng(0)
    # Each sample has one special value here and there, on a background of distinct low, small or high values.
    special, background = random.integers(1 << 30, size=(2, _SAMPLES))
    density = np.minimum(0.5, 2.0 ** random.integers(5, size=_SAMPLES) / len(inputs))
    batches = []
    for number, variable in enumerate(inputs):
        width, kind = variable.width, dtype(variable.width)
        palette = np.array(rare.get(width) or orders(max(width, 2))[0].all_samples, np.uint64)
        top = 1 << width - 1
        starts = np.array([0, top >> 2, top - (top >> 4), top, 2 * top - (top >> 4)], np.uint64)
        plain = starts[background % len(starts)] + np.uint64(number)
        values = np.where(random.random(_SAMPLES) < density, palette[special % len(palette)], plain)
        batches.append((values & np.uint64(ones(width))).astype(kind))
    (hits,) = Evaluator(inputs, [condition])(batches)
    return {v: int(batch[hits.argmax()]) for v, batch in zip(inputs, batches, strict=True)} if hits.any() else None


def _rare_values(condition: Term) -> dict[int, list[int]]:
    """By width, the values for which some test of one value comes out as it does for no usual one."""
    found: dict[int, list[int]] = {}
    for test, width in Skeleton(condition).tests_of_one_value()[:_MOST_TESTS]:
        outcomes = sampled(test, width, np.array(orders(width)[0].all_samples, dtype(width)))
        if outcomes.all() or not outcomes.any():
            with suppress(UndecidedError):
                if model := solve(test.ne(int(outcomes[0])), LEMMA_SECONDS):
                    found.setdefault(width, []).append(model[operand(0, width)])
    return found
