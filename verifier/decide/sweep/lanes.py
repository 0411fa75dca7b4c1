"""Turns one output element into a sweep: over its operands, and over all else on which it really depends."""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from verifier.base.grouping import grouped
from verifier.decide.sweep.findings import Inputs
from verifier.decide.sweep.space import BLOCK, Axis, Space
from verifier.decide.sweep.sweep import Sweep
from verifier.solve.exhaustion import bits_read
from verifier.solve.lemmas import LEMMA_SECONDS, auxiliary, never
from verifier.solve.prove import find_witness
from verifier.solve.solver import UndecidedError
from verifier.spec.bounds import Bound
from verifier.terms import (
    TRUE,
    Evaluator,
    Function,
    Term,
    all_of,
    concat,
    const,
    evaluate,
    ite,
    substitute,
    variables,
    walk,
)
from verifier.terms.function import expand_functions
from verifier.terms.operators import dtype, ones
from verifier.terms.packing import PackedGraph

_SAMPLES = 1 << 12


class Lane(NamedTuple):
    sweep: Sweep
    variables: list[Term]  # One for each axis.
    forms: dict[Term, Term]  # Each variable of the kernel that matters, in terms of those.
    others: list[Term]  # The variables that matter beside the operands.

    def witness(self, inputs: Inputs) -> dict[Term, int]:
        values = evaluate(walk(self.forms.values()), dict(zip(self.variables, inputs, strict=True)))
        return {variable: values[form] for variable, form in self.forms.items()}

    def inputs(self, witness: dict[Term, int]) -> Inputs:
        """The other way round: a bit is set if all that it sets in the kernel's variables is set."""

        def is_set(axis: int, bit: int) -> bool:
            sets = self.witness(tuple([(number == axis) << bit for number in range(len(self.variables))]))
            return all(witness[variable] & bits == bits for variable, bits in sets.items())

        return tuple([sum(is_set(at, bit) << bit for bit in range(v.width)) for at, v in enumerate(self.variables)])


def lane_of(bound: Bound, result: Term, operands: Sequence[Term], premises: Sequence[Term], seconds: float) -> Lane:
    """A premise that speaks of other variables too is left out, so the sweep covers more inputs and never fewer."""
    assumed = all_of(premise for premise in premises if set(variables([premise])) <= set(operands))
    forms = {operand: operand for operand in operands}
    if others := [variable for variable in variables([result]) if variable not in forms]:
        forms |= _fewest_bits(result, operands, others, assumed, seconds)
        (result,) = substitute([result], {other: forms[other] for other in others})
    swept = list(dict.fromkeys([*operands, *variables([result])]))
    narrow = assumed is not TRUE and 1 << sum(variable.width for variable in swept) > BLOCK
    axes = [_axis(v, assumed) if narrow and v in operands else Axis.whole(v.width) for v in swept]
    sweep = Sweep(bound, PackedGraph.of(swept, [result, assumed]), Space(tuple(axes)))
    return Lane(sweep, swept, forms, [other for other in others if forms[other].value is None])


def _fewest_bits(
    result: Term, operands: Sequence[Term], others: list[Term], assumed: Term, seconds: float
) -> dict[Term, Term]:
    """For each of the other variables, a term of few bits with which the result takes all the values that it can."""
    forms = {other: other.like(0) for other in _seemingly_idle(result, operands, others)}
    try:
        if find_witness(assumed & result.ne(substitute([result], forms)[0]), seconds).witness is not None:
            forms = {}
    except UndecidedError:
        forms = {}
    (result,) = substitute([result], forms)
    read = grouped(bits_read(expand_functions([result])[0]), lambda bit: bit[0])
    for number, other in enumerate(others):
        positions = [position for _, position in read.get(other, [])]
        if other in forms or not positions:
            forms[other] = other.like(0)
        elif _has_two_outcomes(result, other):
            forms[other] = ite(auxiliary(f"draw {number}", 1), other.like(-1), 0)
        else:
            packed = auxiliary(f"bits of {number}", len(positions))
            bits = [packed.bit(positions.index(at)) if at in positions else const(0, 1) for at in range(other.width)]
            forms[other] = concat(*reversed(bits))
    return forms


def _seemingly_idle(result: Term, operands: Sequence[Term], others: list[Term]) -> list[Term]:
    """Those that change no result in a sample."""
    random, evaluator = np.random.default_rng(0), Evaluator([*operands, *others], [result])
    drawn = {
        v: random.integers(0, ones(v.width), _SAMPLES, dtype(v.width), endpoint=True) for v in (*operands, *others)
    }
    (usual,) = evaluator(list(drawn.values()))
    return [v for v in others if (evaluator(list((drawn | {v: np.zeros_like(drawn[v])}).values()))[0] == usual).all()]


def _has_two_outcomes(result: Term, variable: Term) -> bool:
    """Whether it acts through one function alone, which gives what it gives for all zeros or else for all ones.

    That is so of the threshold of a stochastic rounding.
    """
    order = walk([result])
    own = {variable} | {term for term in order if term.args == (variable,) and not isinstance(term.op, Function)}
    users = [term for term in order if term not in own and not own.isdisjoint(term.args)]
    if len(users) != 1 or not isinstance(users[0].op, Function):
        return False
    free = {
        arg: auxiliary(f"operand {at}", arg.width)
        for at, arg in enumerate(users[0].args)
        if arg not in own and arg.value is None
    }
    (call,) = substitute(users, free)
    return never(all_of(call.ne(substitute([call], {variable: variable.like(end)})[0]) for end in (0, -1)))


@lru_cache(maxsize=16)
def _axis(operand: Term, assumed: Term) -> Axis:
    """For each sign, from the least magnitude that the assumptions allow to the greatest."""

    def allows(first: int, last: int) -> bool:
        with suppress(UndecidedError):
            return find_witness(assumed & operand.uge(first) & operand.ule(last), LEMMA_SECONDS).witness is not None
        return True

    def hull(half: range) -> range:
        start, end = half[0], half[-1]
        if not allows(start, start):
            start += bisect_left(half, True, key=lambda bits: allows(half[0], bits))
        if not allows(end, end):
            end = half[0] + bisect_left(half, True, key=lambda bits: not allows(bits, half[-1])) - 1
        return range(start, end + 1)

    sign = 1 << operand.width - 1
    halves = [range(start, start + sign) for start in (0, sign)]
    return Axis(operand.width, tuple([hull(half) for half in halves if allows(half[0], half[-1])]))
