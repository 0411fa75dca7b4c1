"""Runs a condition on every value of the input bits that it reads."""

from collections.abc import Sequence

import numpy as np

from verifier.terms import Evaluator, Term, concat, const, evaluate, substitute, var, walk
from verifier.terms import operators as op
from verifier.terms.function import expand_functions
from verifier.terms.operators import Batch, dtype, ones

BLOCK_BITS = 16
Bit = tuple[Term, int]  # A variable and a position in it.


def bits_read(condition: Term) -> list[Bit]:
    masks = {condition: 1} if condition.name else {}
    for term in walk([condition]):
        for arg in term.args:
            if arg.name:
                masks[arg] = masks.get(arg, 0) | (ones(term.width) << term.low if term.op is op.EXTRACT else -1)
    return [(variable, bit) for variable, mask in masks.items() for bit in range(variable.width) if mask >> bit & 1]


def exhaust(condition: Term) -> dict[Term, int] | None:
    """An input that makes the condition true, if there is one. It may read twice BLOCK_BITS at most.

    The bits make two counters. What depends on one alone is computed once, and its repeated outcomes are skipped.
    """
    bits = bits_read(condition)
    inner, outer = (var(f"{name} counter", BLOCK_BITS) for name in ("inner", "outer"))
    sources = {bit: (inner, outer)[number // BLOCK_BITS].bit(number % BLOCK_BITS) for number, bit in enumerate(bits)}
    inputs = {
        variable: concat(*[sources.get((variable, bit), const(0, 1)) for bit in reversed(range(variable.width))])
        for variable in dict.fromkeys(variable for variable, _ in bits)
    }
    (goal,) = expand_functions(substitute([condition], inputs))
    parts = _parts_of_one_variable([goal])
    from_inner, from_outer = ([term for term in parts if parts[term] is counter] for counter in (inner, outer))
    inner_counts, columns = _outcomes(inner, min(len(bits), BLOCK_BITS), from_inner)
    outer_counts, rows = _outcomes(outer, max(len(bits) - BLOCK_BITS, 0), from_outer)
    evaluator = Evaluator([*from_inner, *from_outer], [goal])
    for number, count in enumerate(outer_counts):
        (hits,) = evaluator([*columns, *[row[number : number + 1] for row in rows]])
        if hits.any():
            values = evaluate(walk(inputs.values()), {inner: int(inner_counts[hits.argmax()]), outer: int(count)})
            return {variable: values[term] for variable, term in inputs.items()}
    return None


def _parts_of_one_variable(roots: Sequence[Term]) -> dict[Term, Term]:
    """The largest terms under the roots that depend on a single variable, each with that variable."""
    source: dict[Term, Term | None] = {}  # None for several variables. Constants are left out.
    parts: list[Term] = []
    for term in walk(roots):
        if below := {term} if term.name else {source[arg] for arg in term.args if arg in source}:
            source[term] = below.pop() if len(below) == 1 else None
            parts += term.args if source[term] is None else ()
    return {term: variable for term in (*parts, *roots) if (variable := source.get(term)) is not None}


def _outcomes(counter: Term, bits: int, terms: Sequence[Term]) -> tuple[Batch, list[Batch]]:
    """The first count that gives each distinct mix of the terms' values, and those values."""
    counts = np.arange(1 << bits, dtype=dtype(counter.width))
    values = Evaluator([counter], terms)([counts])
    kinds = np.zeros(len(counts), np.int64)
    for batch in values:
        kinds = np.unique(kinds << bits | np.unique(batch, return_inverse=True)[1], return_inverse=True)[1]
    first = np.sort(np.unique(kinds, return_index=True)[1])
    return counts[first], [batch[first] for batch in values]
