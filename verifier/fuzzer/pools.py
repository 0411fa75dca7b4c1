"""A template's inputs as windows on pools of values, so that a fresh batch costs no copying.

What depends on one input alone, such as its rank, is computed on the pool, and seen through the same window.
"""

from collections.abc import Callable, Hashable

import numpy as np

from verifier.claims import Problem
from verifier.fuzzer.strategies import Recipe
from verifier.grouping import grouped
from verifier.templates import Template
from verifier.terms import Evaluator, Term, all_of, outline, parts_of_one_variable, substitute, variables
from verifier.terms.operators import Batch, dtype

Draw = Callable[[int], list[Batch]]  # That many cases: a batch for each of `Pools.terms`.
_SLACK = 1 << 12
_FEWEST_SHARING = 4  # With fewer variables, the pool is hardly smaller than its windows together.


class _Kind:
    """Variables that draw from one pool: they have one format, and the same assumptions of their own."""

    def __init__(self, members: list[Term], premises: list[Term], parts: dict[Term, list[Term]]) -> None:
        self.members, first = members, members[0]
        self.sieve = Evaluator([first], [all_of(premises)])
        # Each part as the same formula of the first member.
        self.views = {
            part: view
            for member in members
            for part, view in zip(parts[member], substitute(parts[member], {member: first}), strict=True)
        }
        self._distinct = list(dict.fromkeys(self.views.values()))
        self._evaluator = Evaluator([first], self._distinct)

    def computed_on(self, pool: Batch) -> dict[Term, Batch]:
        results = dict(zip(self._distinct, self._evaluator([pool]), strict=True))
        return {part: results[view] for part, view in self.views.items()}


class Pools:
    def __init__(self, problem: Problem, template: Template, legal: dict[Term, int]) -> None:
        """`legal` is an input that meets the assumptions."""
        self._problem, self._legal, inputs = problem, legal, template.variables
        places = [(variable, problem.inputs.get(variable)) for variable in inputs]
        self._positions = {v: place.position for v, place in places if place and place.position is not None}
        own = grouped(template.premises, lambda premise: tuple(variables([premise])))

        def kind_of(variable: Term) -> Hashable:
            return problem.format_of(variable), outline(own.get((variable,), []))[0]

        kinds = grouped(inputs, kind_of).values()
        shared = {v for members in kinds if len(members) >= _FEWEST_SHARING for v in members} - self._positions.keys()
        found = parts_of_one_variable([*template.premises, *template.conditions])
        self._variable_of = {v: v for v in inputs} | {part: v for part, v in found.items() if v in shared}
        self.terms = list(self._variable_of)  # The variables come first.
        parts = grouped(self.terms, self._variable_of.__getitem__)
        self._kinds = [_Kind(members, own.get((members[0],), []), parts) for members in kinds]
        number = {variable: position for position, variable in enumerate(inputs)}
        self._windows, self._count = [number[v] for v in self._variable_of.values()], len(inputs)

    def fill(self, recipe: Recipe, size: int, random: np.random.Generator) -> Draw:
        """For batches of up to that size."""
        pools: dict[Term, Batch] = {}
        for kind in self._kinds:
            pools |= kind.computed_on(self._values(kind, recipe, size + _SLACK, random))
        if recipe.ordered_indices and self._positions:
            pools |= self._increasing_indices(size + _SLACK, random)
        arrays = [pools[term] for term in self.terms]

        def draw(count: int) -> list[Batch]:
            offsets = random.choice(_SLACK, self._count, replace=self._count > _SLACK)[self._windows].tolist()
            return [array[offset : offset + count] for array, offset in zip(arrays, offsets, strict=True)]

        return draw

    def _values(self, kind: _Kind, recipe: Recipe, count: int, random: np.random.Generator) -> Batch:
        pool = recipe.values(self._problem.format_of(kind.members[0]), count, random)
        (allowed,) = kind.sieve([pool])
        if allowed.all():
            return pool
        kept = pool[allowed] if allowed.any() else np.array([self._legal.get(kind.members[0], 0)], pool.dtype)
        return random.choice(kept, count)

    def _increasing_indices(self, count: int, random: np.random.Generator) -> dict[Term, Batch]:
        width = min(variable.width for variable in self._positions)
        step = max(1, (1 << width) // (max(self._positions.values()) + 1) >> int(random.integers(width)))
        jitter = random.integers(step, size=count).astype(dtype(width))
        return {v: jitter + dtype(v.width).type(at * step % (1 << width)) for v, at in self._positions.items()}
