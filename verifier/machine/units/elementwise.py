"""Formulas that a unit applies to many elements at once. Each is built once, and runs as a batch on constants."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from verifier.terms import Evaluator, Function, Term, const, var, walk
from verifier.terms.inlining import InlineFunction
from verifier.terms.operators import CONCAT, EXTRACT, dtype

Cells = Sequence[Term]


class _Variant:
    """A formula for one mix of widths and options."""

    def __init__(self, formula: Callable[..., Term], name: str, widths: tuple[int, ...], opaque: bool) -> None:
        parameters = [var(f"{name} operand {position}", width) for position, width in enumerate(widths)]
        self._body = formula(*parameters)
        nodes = set(walk([self._body]))
        self._used = [position for position, parameter in enumerate(parameters) if parameter in nodes]
        used = [parameters[position] for position in self._used]
        self._batch = Evaluator(used, [self._body])
        self._formula = formula
        # Wiring is written out, so that an element that only moves stays the same term.
        self._is_wiring = all(node.op in (None, CONCAT, EXTRACT) for node in nodes)
        self._operator = _Opaque(name, used, self._body) if opaque else InlineFunction(used, self._body)

    def __call__(self, columns: Sequence[Cells]) -> list[Term]:
        used = [columns[position] for position in self._used]
        if self._body.op is None:
            return list(used[0]) if used else [const(self._body.value or 0, self._body.width)] * len(columns[0])
        values = [[term.value for term in column] for column in used]
        if not any(None in column for column in values):
            return self._folded(used, values)
        constant = [lane for lane, operands in enumerate(zip(*values, strict=True)) if None not in operands]
        folded = self._folded(used, [[column[lane] for lane in constant] for column in values]) if constant else []
        known = dict(zip(constant, folded, strict=True))
        build = self._formula if self._is_wiring else self._node
        lanes = zip(*(columns if self._is_wiring else used), strict=True)
        return [known[lane] if lane in known else build(*operands) for lane, operands in enumerate(lanes)]

    def _node(self, *operands: Term) -> Term:
        return self._operator.of(operands) if isinstance(self._operator, InlineFunction) else self._operator(*operands)

    def _folded(self, columns: Sequence[Cells], values: list[list[Any]]) -> list[Term]:
        batches = [np.array(each, dtype(column[0].width)) for column, each in zip(columns, values, strict=True)]
        width = self._body.width
        return [const(value, width) for value in self._batch(batches)[0].tolist()]


class _Opaque(Function):
    def __init__(self, name: str, parameters: list[Term], body: Term) -> None:
        self.name, self.definition = name, (parameters, body)


class Elementwise:
    """Takes one list of terms for each operand, and the formula's plain options by keyword."""

    def __init__(self, formula: Callable[..., Term], *, opaque: bool = False) -> None:
        self._formula, self._opaque = formula, opaque
        self._variants: dict[Hashable, _Variant] = {}

    def __call__(self, *columns: Cells, **options: Hashable) -> list[Term]:
        widths = tuple([column[0].width for column in columns])
        key = (widths, *options.items())
        if key not in self._variants:
            name = f"{self._formula.__name__} {key}"
            self._variants[key] = _Variant(partial(self._formula, **options), name, widths, self._opaque)
        return self._variants[key](columns)


def elementwise(formula: Callable[..., Term]) -> Elementwise:
    """For a small formula, which a proof always looks into."""
    return Elementwise(formula)


def arithmetic(formula: Callable[..., Term]) -> Elementwise:
    """For a large one, which a proof first tries to do without."""
    return Elementwise(formula, opaque=True)
