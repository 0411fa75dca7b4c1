"""Runs a graph on one input of plain integers, or on a numpy batch of inputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from verifier.terms.operators import Batch, dtype, ones
from verifier.terms.term import Term, walk


def evaluate(order: Sequence[Term], inputs: Mapping[Term, int]) -> dict[Term, int]:
    """The value of each node of `order`, which `walk` gives. Variables that `inputs` omits are zero."""
    values: dict[Term, int] = {}
    for term in order:
        if term.op is None:
            values[term] = inputs.get(term, 0) if term.value is None else term.value
        else:
            values[term] = term.op.integer(term.shape, *[values[arg] for arg in term.args]) & ones(term.width)
    return values


def _batch_function(term: Term) -> Callable[..., Batch]:
    assert term.op is not None
    function, kind = term.op.batch(term.shape), dtype(term.width)
    if not term.op.wraps or term.width in (1, 8 * kind.itemsize):
        return function
    mask = kind.type(ones(term.width))
    return lambda *operands: function(*operands) & mask


class Evaluator:
    """A graph prepared for many batches. Each input is an array of `dtype(width)`; shapes broadcast."""

    def __init__(self, inputs: Sequence[Term], outputs: Sequence[Term]) -> None:
        order = walk(outputs, set(inputs))
        slots = {term: slot for slot, term in enumerate([*inputs, *order])}
        self._constants = [None if term.op else np.array(term.value or 0, dtype(term.width)) for term in order]
        self._outputs = [slots[term] for term in outputs]
        # Freeing each array at its last use keeps the working set in the processor's cache.
        needed, steps = set(outputs), []
        for term in reversed(order):
            if term.op:
                finished = [slots[arg] for arg in term.args if arg not in needed]
                needed.update(term.args)
                steps.append((slots[term], _batch_function(term), [slots[arg] for arg in term.args], finished))
        self._steps = steps[::-1]

    def __len__(self) -> int:
        return len(self._steps)

    def __call__(self, inputs: Sequence[Batch]) -> list[Batch]:
        values: list[Any] = [*inputs, *self._constants]
        with np.errstate(over="ignore"):
            for slot, function, operands, finished in self._steps:
                values[slot] = function(*[values[operand] for operand in operands])
                for operand in finished:
                    values[operand] = None
        return [values[slot] for slot in self._outputs]
