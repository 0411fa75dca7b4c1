"""Runs a problem's templates on batches of inputs, one hypothesis example after another."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache

import numpy as np
from hypothesis import given, seed

from verifier.claims import Problem
from verifier.fuzzer.strategies import Recipe, recipes, search_settings
from verifier.options import Options
from verifier.templates import Template
from verifier.terms import Evaluator, Term, all_of, outline, variables
from verifier.terms.operators import Batch, dtype

_BATCH = 1 << 15  # Elements in one array: large beside numpy's cost per call, small beside the processor's cache.
_SLACK = 1 << 12
_CASES_PER_EXAMPLE, _FEWEST_EXAMPLES, _MOST_EXAMPLES = 8192, 32, 128
_TRIES = 8  # Batches run for each one that is needed, at most, where assumptions reject inputs.


@cache
def _examples(count: int, run_seed: int) -> list[Recipe]:
    drawn: list[Recipe] = []

    @seed(run_seed)
    @search_settings(count)
    @given(recipes())
    def draw(recipe: Recipe) -> None:
        drawn.append(recipe)

    draw()
    return drawn


class Fuzzer:
    """Fuzzes one template. Its instances lie side by side in each array, so a batch holds whole tiles."""

    def __init__(self, problem: Problem, template: Template, legal: dict[Term, int]) -> None:
        self.failures: dict[int, dict[Term, int]] = {}  # By the position of the claim.
        self._failed_after: dict[int, int] = {}
        self._problem, self._template, self._legal = problem, template, legal
        self._checked = 0
        self._premises = Evaluator(template.variables, [all_of(template.premises)])
        self._prepare()
        own: dict[Term, list[Term]] = {variable: [] for variable in template.variables}
        for premise in template.premises:
            if len(used := variables([premise])) == 1:
                own[used[0]].append(premise)
        # Variables of one format under the same assumptions draw from one pool, sieved by those assumptions.
        self._pools: dict[Hashable, tuple[Evaluator, list[Term]]] = {}
        for variable, premises in own.items():
            key = problem.format_of(variable), outline(premises)[0]
            if key not in self._pools:
                self._pools[key] = Evaluator([variable], [all_of(premises)]), []
            self._pools[key][1].append(variable)
        places = [(variable, problem.inputs.get(variable)) for variable in template.variables]
        self._positions = {v: place.position for v, place in places if place and place.position is not None}

    def _prepare(self) -> None:
        """A claim that has failed needs no more running."""
        template = self._template
        self._open = [position for position in range(len(template.claims)) if position not in self.failures]
        self._evaluator = Evaluator(template.variables, [template.conditions[position] for position in self._open])

    def cases(self, position: int) -> int:
        """The whole tiles on which a claim was checked."""
        return self._failed_after.get(position, self._checked) // len(self._template.instances)

    def run(self, cases: int, options: Options) -> None:
        count = min(cases, max(_FEWEST_EXAMPLES, min(cases // _CASES_PER_EXAMPLE, _MOST_EXAMPLES)))
        examples = [Recipe("normal", (0,), True, 0)] if options.plain_inputs else _examples(count, options.seed)
        # A second round makes up for inputs that the assumptions rejected in the first.
        for number, recipe in [*enumerate(examples, 1), *[(len(examples), recipe) for recipe in examples]]:
            wanted = cases * number // len(examples) * len(self._template.instances)
            if self._checked < wanted and self._open:
                self._run_example(recipe, wanted, np.random.default_rng([options.seed, recipe.seed, self._checked]))

    def _run_example(self, recipe: Recipe, wanted: int, random: np.random.Generator) -> None:
        missing = wanted - self._checked
        size = -(-missing // -(-missing // _BATCH))
        draw = self._source(recipe, size, random)
        for _ in range(-(-missing // size) * _TRIES):
            if self._checked < wanted and self._open:
                self._check(draw(min(size, wanted - self._checked)), min(size, wanted - self._checked))

    def _source(self, recipe: Recipe, size: int, random: np.random.Generator) -> Callable[[int], list[Batch]]:
        """Each variable is a window on a pool at an offset of its own, so fresh inputs cost no copying."""
        pools: dict[Term, Batch] = {}
        for sieve, members in self._pools.values():
            pool = recipe.values(self._problem.format_of(members[0]), size + _SLACK, random)
            (allowed,) = sieve([pool])
            if not allowed.all():
                kept = pool[allowed] if allowed.any() else np.array([self._legal.get(members[0], 0)], pool.dtype)
                pool = random.choice(kept, len(pool))
            pools.update(dict.fromkeys(members, pool))
        if recipe.ordered_indices and self._positions:
            width = min(variable.width for variable in self._positions)
            step = max(1, (1 << width) // (max(self._positions.values()) + 1) >> int(random.integers(width)))
            jitter = random.integers(step, size=size + _SLACK).astype(dtype(width))
            for variable, position in self._positions.items():
                pools[variable] = jitter + dtype(variable.width).type(position * step % (1 << width))
        arrays = [pools[variable] for variable in self._template.variables]

        def draw(count: int) -> list[Batch]:
            offsets = random.choice(_SLACK, len(arrays), replace=len(arrays) > _SLACK).tolist()
            return [array[offset : offset + count] for array, offset in zip(arrays, offsets, strict=True)]

        return draw

    def _check(self, inputs: Sequence[Batch], size: int) -> None:
        (legal,) = self._premises(inputs)
        if not legal.all():
            size = int(np.count_nonzero(legal))
            if not size:
                return
            inputs = [batch[legal] for batch in inputs]
        self._checked += size
        for position, holds in zip(self._open, self._evaluator(inputs), strict=True):
            if not holds.all():
                case, self._failed_after[position] = holds.argmin(), self._checked
                values = [int(batch[case]) for batch in inputs]
                self.failures[position] = dict(zip(self._template.variables, values, strict=True))
        if any(position in self.failures for position in self._open):
            self._prepare()
