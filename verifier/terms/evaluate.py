"""Runs a graph on one input of plain integers, or on a numpy batch of inputs."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from verifier.terms.operators import ITE, ULT, Batch, dtype, ones
from verifier.terms.term import Term, walk

Picker = Callable[[list[Any]], Sequence[Any]]

# Freeing one large block makes glibc keep freed memory. Otherwise page faults take a third of each batch's time.
np.empty(1 << 24, np.uint8)


def evaluate(order: Sequence[Term], inputs: Mapping[Term, int]) -> dict[Term, int]:
    """The value of each node of `order`, which `walk` gives. Variables that `inputs` omits are zero."""
    values: dict[Term, int] = {}
    for term in order:
        if term.op is None:
            values[term] = inputs.get(term, 0) if term.value is None else term.value
        else:
            values[term] = term.op.integer(term.shape, *[values[arg] for arg in term.args]) & ones(term.width)
    return values


def picker(slots: list[int]) -> Picker:
    """Takes these items from a list, as a sequence even if there is only one."""
    return itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1))


def _quicker_choice(condition: Term, then: Term, otherwise: Term) -> Callable[..., Batch] | None:
    if condition.op is ULT and set(condition.args) == {then, otherwise}:
        extreme = np.minimum if condition.args[0] is then else np.maximum
        return lambda _, a, b: extreme(a, b)
    if then.value == 0:
        return lambda chosen, _, b: b * ~chosen
    return (lambda chosen, a, _: a * chosen) if otherwise.value == 0 else None


def _batch_function(term: Term) -> Callable[..., Batch]:
    assert term.op is not None
    if term.op is ITE and term.width > 1 and (shortcut := _quicker_choice(*term.args)):
        return shortcut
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
                fetch = picker([slots[arg] for arg in term.args])
                steps.append((slots[term], _batch_function(term), fetch, finished))
        self._steps = steps[::-1]

    def __len__(self) -> int:
        return len(self._steps)

    def __call__(self, inputs: Sequence[Batch]) -> list[Batch]:
        values: list[Any] = [*inputs, *self._constants]
        with np.errstate(over="ignore"):
            for slot, function, fetch, finished in self._steps:
                values[slot] = function(*fetch(values))
                for operand in finished:
                    values[operand] = None
        return [values[slot] for slot in self._outputs]
