"""Runs a problem's templates on batches of inputs, one hypothesis example after another."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
from hypothesis import given, seed

from verifier.claims import Problem
from verifier.fuzzer.pools import Pools
from verifier.fuzzer.strategies import Recipe, recipes, search_settings
from verifier.options import Options
from verifier.templates import Template
from verifier.terms import Evaluator, Term, all_of
from verifier.terms.operators import Batch

_BATCH = 1 << 16  # Elements in one array: large beside numpy's cost per call, small beside the processor's cache.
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
        self._template, self._pools = template, Pools(problem, template, legal)
        self._checked = 0
        self._premises = Evaluator(self._pools.terms, [all_of(template.premises)])
        self._open = list(range(len(template.claims)))

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self._pools.terms, [self._template.conditions[position] for position in self._open])

    def cases(self, position: int) -> int:
        """The whole tiles on which a claim was checked."""
        return self._failed_after.get(position, self._checked) // len(self._template.instances)

    def run(self, cases: int, options: Options) -> None:
        """Small batches are joined, since numpy's cost per call would outweigh their work."""
        waiting: list[list[Batch]] = []
        size = 0
        for inputs, count in self._legal_batches(cases, options):
            waiting.append(inputs)
            if (size := size + count) >= _BATCH // 2:
                self._check(waiting, size)
                waiting, size = [], 0
            if not self._open:
                return
        if waiting:
            self._check(waiting, size)

    def _legal_batches(self, cases: int, options: Options) -> Iterator[tuple[list[Batch], int]]:
        """Inputs that meet the assumptions, and how many there are."""
        count = min(cases, max(_FEWEST_EXAMPLES, min(cases // _CASES_PER_EXAMPLE, _MOST_EXAMPLES)))
        examples = [Recipe("normal", (0,), True, 0)] if options.plain_inputs else _examples(count, options.seed)
        made = 0
        # A second round makes up for inputs that the assumptions rejected in the first.
        for number, recipe in [*enumerate(examples, 1), *[(len(examples), recipe) for recipe in examples]]:
            wanted = cases * number // len(examples) * len(self._template.instances)
            if made >= wanted:
                continue
            batches = -(-(wanted - made) // _BATCH)
            largest = -(-(wanted - made) // batches)
            draw = self._pools.fill(recipe, largest, np.random.default_rng([options.seed, recipe.seed, made]))
            for _ in range(batches * _TRIES):
                if (size := min(largest, wanted - made)) <= 0:
                    break
                inputs = draw(size)
                (legal,) = self._premises(inputs)
                if not legal.all():
                    inputs, size = [batch[legal] for batch in inputs], int(np.count_nonzero(legal))
                if size:
                    made += size
                    yield inputs, size

    def _check(self, batches: list[list[Batch]], size: int) -> None:
        inputs = batches[0] if len(batches) == 1 else [np.concatenate(parts) for parts in zip(*batches, strict=True)]
        self._checked += size
        for position, holds in zip(self._open, self._evaluator(inputs), strict=True):
            if not holds.all():
                case, self._failed_after[position] = holds.argmin(), self._checked
                drawn = zip(self._template.variables, inputs, strict=False)
                self.failures[position] = {variable: int(batch[case]) for variable, batch in drawn}
        if not self.failures.keys().isdisjoint(self._open):  # A claim that has failed needs no more running.
            self._open = [position for position in self._open if position not in self.failures]
            del self._evaluator
