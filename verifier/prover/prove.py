"""Tries the ways of proving a claim, cheapest first."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from verifier.prover.ordering import impossible_by_order
from verifier.prover.smt import solve
from verifier.prover.solver import UndecidedError
from verifier.terms import Evaluator, Function, Term, evaluate, variables, walk
from verifier.terms.operators import Batch, dtype, ones

ALWAYS_EXHAUSTED_BITS = 16
_SECONDS_BEFORE_EXHAUSTION = 5


class Answer(NamedTuple):
    method: str
    witness: dict[Term, int] | None  # None proves that there is none.


def find_witness(condition: Term, seconds: float, *, exhaust_bits: int = ALWAYS_EXHAUSTED_BITS) -> Answer:
    """An input that makes the condition true, or the proof that none does. Raises UndecidedError."""
    deadline = time.monotonic() + seconds
    if condition.value is not None:
        return Answer("simplification", {} if condition.value else None)
    order = walk([condition])
    bits = sum(term.width for term in order if term.name)
    if bits <= ALWAYS_EXHAUSTED_BITS:
        return _exhaust(condition)
    if bits <= exhaust_bits:
        with suppress(UndecidedError):
            return _with_solver(order, min(deadline, time.monotonic() + _SECONDS_BEFORE_EXHAUSTION))
        return _exhaust(condition)
    return _with_solver(order, deadline)


def _with_solver(order: list[Term], deadline: float) -> Answer:
    condition = order[-1]

    def holds(witness: dict[Term, int]) -> bool:
        return bool(evaluate(order, witness)[condition])

    def share(fraction: float) -> float:
        return fraction * (deadline - time.monotonic())

    with suppress(UndecidedError):
        if impossible_by_order(condition, share(1 / 2)):
            return Answer("z3, order abstraction", None)
    if any(isinstance(term.op, Function) for term in order):
        with suppress(UndecidedError):
            witness = solve(condition, share(1 / 4), opaque_functions=True)
            if witness is None or holds(witness):
                return Answer("z3, opaque arithmetic", witness)
    witness = solve(condition, share(1))
    if witness is not None and not holds(witness):
        raise UndecidedError("the solver's counterexample did not replay")
    return Answer("z3, bit-vectors", witness)


def _exhaust(condition: Term) -> Answer:
    inputs = variables([condition])
    bits = sum(term.width for term in inputs)
    evaluator, method = Evaluator(inputs, [condition]), f"exhaustion of all 2^{bits} inputs"
    for numbers in _counting(bits):
        values, low = [], 0
        for term in inputs:
            values.append((numbers >> low & ones(term.width)).astype(dtype(term.width)))
            low += term.width
        (hits,) = evaluator(values)
        if hits.any():
            return Answer(method, {term: int(batch[hits.argmax()]) for term, batch in zip(inputs, values, strict=True)})
    return Answer(method, None)


def _counting(bits: int) -> Iterator[Batch]:
    block = np.arange(1 << min(bits, ALWAYS_EXHAUSTED_BITS), dtype=np.uint32)
    return (block + np.uint32(start) for start in range(0, 1 << bits, len(block)))
