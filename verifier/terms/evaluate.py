"""Runs a graph on one input of plain integers, or on a numpy batch of inputs."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from operator import itemgetter, methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from verifier.terms.graph import walk
from verifier.terms.operators import ITE, ULT, Batch, Operator, Shape, dtype, ones
from verifier.terms.term import Term

if TYPE_CHECKING:
    from verifier.terms.function import Function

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


def picker(slots: Sequence[int]) -> Picker:
    """Takes these items from a list, as a sequence even if there is only one."""
    return itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1))


@cache
def _batch_function(operator: "Operator | Function", shape: Shape) -> Callable[..., Batch]:
    function, kind = operator.batch(shape), dtype(shape.width)
    if not operator.wraps or shape.width in (1, 8 * kind.itemsize):
        return function
    mask = kind.type(ones(shape.width))
    return lambda *operands: function(*operands) & mask


@cache
def _widened(width: int) -> Callable[..., Batch]:
    return methodcaller("astype", dtype(width))


class _Steps:
    """Numpy calls on numbered slots. No call is made twice."""

    def __init__(self, leaves: Sequence[Term]) -> None:
        self.slots = {term: slot for slot, term in enumerate(leaves)}
        self.calls: dict[tuple[Callable[..., Batch], tuple[int, ...]], int] = {}
        self._first = len(leaves)

    def add(self, term: Term) -> None:
        assert term.op is not None
        if term.op is ITE and term.width > 1:
            self.slots[term] = self._choice(*term.args)
        else:
            self.slots[term] = self._call(_batch_function(term.op, term.shape), *[self.slots[a] for a in term.args])

    def _call(self, function: Callable[..., Batch], *operands: int) -> int:
        return self.calls.setdefault((function, operands), self._first + len(self.calls))

    def _choice(self, condition: Term, then: Term, otherwise: Term) -> int:
        """In parts, which the two results of an exchange and their indices share."""
        a, b = self.slots[then], self.slots[otherwise]
        if condition.op is ULT and set(condition.args) == {then, otherwise}:
            return self._call(np.minimum if condition.args[0] is then else np.maximum, a, b)
        apart = b if then.value == 0 else a if otherwise.value == 0 else self._call(np.bitwise_xor, *sorted((a, b)))
        change = self._call(np.multiply, apart, self._call(_widened(then.width), self.slots[condition]))
        return change if otherwise.value == 0 else self._call(np.bitwise_xor, change, b)


class Evaluator:
    """A graph prepared for many batches. Each input is an array of `dtype(width)`; shapes broadcast."""

    def __init__(self, inputs: Sequence[Term], outputs: Sequence[Term]) -> None:
        order = walk(outputs, set(inputs))
        constants = [term for term in order if not term.op]
        steps = _Steps([*inputs, *constants])
        for term in order:
            if term.op:
                steps.add(term)
        self._start = [
            *[np.array(term.value or 0, dtype(term.width)) for term in constants],
            *[None] * len(steps.calls),
        ]
        self._outputs = [steps.slots[term] for term in outputs]
        # Freeing each array at its last use keeps the working set in the processor's cache.
        needed, kept = set(self._outputs), []
        for (function, operands), slot in reversed(steps.calls.items()):
            if slot in needed:
                kept.append((slot, function, picker(operands), [each for each in operands if each not in needed]))
                needed.update(operands)
        self._steps = kept[::-1]

    def __call__(self, inputs: Sequence[Batch]) -> list[Batch]:
        values: list[Any] = [*inputs, *self._start]
        with np.errstate(over="ignore"):
            for slot, function, fetch, finished in self._steps:
                values[slot] = function(*fetch(values))
                for operand in finished:
                    values[operand] = None
        return [values[slot] for slot in self._outputs]

    def filled(self, inputs: Sequence[Batch], count: int) -> list[Batch]:
        """Each output as a new array of that length, even if it is a constant or an input."""
        return [np.array(np.broadcast_to(output, count)) for output in self(inputs)]
