"""A component's inputs as windows on pools of values, so that a fresh batch costs no copying."""

from collections.abc import Iterator

import numpy as np

from verifier.base.grouping import grouped
from verifier.decide.components import Component
from verifier.decide.fuzzer.strategies import Recipe
from verifier.spec.claims import Problem
from verifier.terms import Evaluator, Term, all_of, outline, variables
from verifier.terms.operators import Batch, dtype, ones

_SLACK = 1 << 12
_FLIPS = 63


class Pools:
    def __init__(self, problem: Problem, component: Component, legal: dict[Term, int]) -> None:
        """`legal` is an input that meets the assumptions."""
        self._problem, self._legal, self._variables = problem, legal, component.variables
        places = [(variable, problem.inputs.get(variable)) for variable in self._variables]
        self._positions = {v: place.position for v, place in places if place and place.position is not None}
        # Variables of one format under the same assumptions of their own share a pool, which those assumptions sieve.
        own = grouped(component.premises, lambda premise: tuple(variables([premise])))
        kinds = grouped(self._variables, lambda v: (problem.format_of(v), outline(own.get((v,), []))[0])).values()
        self._kinds = [(members, Evaluator(members[:1], [all_of(own.get((members[0],), []))])) for members in kinds]

    def batches(self, recipe: Recipe, size: int, random: np.random.Generator, *, flips: bool) -> Iterator[list[Batch]]:
        """Without end. Each has that many values for each variable. `flips` lets a lone one stray from the recipe."""
        count = len(self._variables)
        while True:
            pools = self._filled(recipe, size + _SLACK, random)
            for _ in range(_SLACK if count > 1 else 1):  # A lone variable would only meet the same values again.
                offsets = random.choice(_SLACK, count, replace=count > _SLACK).tolist()
                yield [pool[offset : offset + size] for pool, offset in zip(pools, offsets, strict=True)]
            if count == 1 and flips:  # Drawing new values takes longer than running a cast on them.
                width = self._variables[0].width
                masks = random.integers(0, ones(width), _FLIPS, np.uint64, endpoint=True)
                for mask in masks >> random.integers(width, size=_FLIPS, dtype=np.uint64):
                    yield [pools[0][:size] ^ mask.astype(dtype(width))]

    def _filled(self, recipe: Recipe, count: int, random: np.random.Generator) -> list[Batch]:
        pools = self._increasing_indices(count, random) if recipe.ordered_indices and self._positions else {}
        for members, sieve in self._kinds:
            if unfilled := [member for member in members if member not in pools]:
                pool = recipe.values(self._problem.format_of(members[0]), count, random)
                (allowed,) = sieve([pool])
                if not allowed.all():
                    kept = pool[allowed] if allowed.any() else np.array([self._legal.get(members[0], 0)], pool.dtype)
                    pool = random.choice(kept, count)
                pools |= dict.fromkeys(unfilled, pool)
        return [pools[variable] for variable in self._variables]

    def _increasing_indices(self, count: int, random: np.random.Generator) -> dict[Term, Batch]:
        width = min(variable.width for variable in self._positions)
        step = max(1, (1 << width) // (max(self._positions.values()) + 1) >> int(random.integers(width)))
        jitter = random.integers(step, size=count).astype(dtype(width))
        return {v: jitter + dtype(v.width).type(at * step % (1 << width)) for v, at in self._positions.items()}
