"""Runs a problem's components on batches of inputs, one hypothesis example after another."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np
from hypothesis import given, seed

from verifier.base.options import Options
from verifier.decide.components import Component
from verifier.decide.fuzzer.pools import Pools
from verifier.decide.fuzzer.strategies import Recipe, recipes, search_settings
from verifier.spec.claims import Problem
from verifier.terms import Evaluator, Term, all_of
from verifier.terms.function import size as graph_size
from verifier.terms.operators import Batch, dtype
from verifier.terms.term import memo

Evaluate = Callable[[Sequence[Batch]], list[Batch]]
Sized = tuple[list[Batch], int]  # An array for each variable, and their length.
WORTH_COMPILING = 1 << 21  # Elements in all batches together,
_LEAST_COMPILED_STEPS = 1 << 30  # and those times the graph's size: loading LLVM takes as long as so many steps.
_BATCH = 1 << 16  # Elements in one array: large beside numpy's cost per call, small beside the processor's cache.
_CASES_PER_EXAMPLE, _FEWEST_EXAMPLES, _MOST_EXAMPLES = 8192, 32, 128
_TRIES = 8  # Batches run for each one that is needed, at most, where assumptions reject inputs.
_passed: dict[Hashable, list[int]] = memo()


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


def fuzzed(
    problem: Problem, component: Component, legal: dict[Term, int], cases: int, options: Options
) -> tuple[list[int], dict[int, dict[Term, int]]]:
    """The cases that each claim has met, and the failures. A run that passed would draw the same inputs again."""
    key = component.likeness, len(component.instances), *map(problem.format_of, component.variables), cases, options
    if key in _passed:
        return _passed[key], {}
    fuzzer = Fuzzer(problem, component, legal)
    fuzzer.run(cases, options)
    checked = [fuzzer.cases(position) for position in range(len(component.claims))]
    if not fuzzer.failures:
        _passed[key] = checked
    return checked, fuzzer.failures


class Fuzzer:
    """Fuzzes one component. Its instances lie side by side in each array, so a batch holds whole tiles."""

    def __init__(self, problem: Problem, component: Component, legal: dict[Term, int]) -> None:
        self.failures: dict[int, dict[Term, int]] = {}  # By the position of the claim.
        self._failed_after: dict[int, int] = {}
        self._component, self._pools = component, Pools(problem, component, legal)
        self._checked = 0
        self._prepare(Evaluator)

    def _prepare(self, kind: Callable[[Sequence[Term], Sequence[Term]], Evaluate]) -> None:
        """For the claims that have not failed yet."""
        component = self._component
        self._open = [position for position in range(len(component.claims)) if position not in self.failures]
        self._conditions = kind(component.variables, [component.conditions[position] for position in self._open])
        self._premises = (kind if component.premises else Evaluator)(component.variables, [all_of(component.premises)])

    def cases(self, position: int) -> int:
        """The whole tiles on which a claim was checked."""
        return self._failed_after.get(position, self._checked) // len(self._component.instances)

    def run(self, cases: int, options: Options) -> None:
        """The first batch finds the easy failures. For a long run after that, the other claims are compiled."""
        component = self._component
        elements, widths = cases * len(component.instances), [variable.width for variable in component.variables]
        if len(widths) == 1 and 1 << widths[0] <= min(_BATCH, elements) and not options.plain_inputs:
            self._check_every_value(widths[0], elements)
            return
        is_long = elements >= WORTH_COMPILING and elements * graph_size(component.conditions) >= _LEAST_COMPILED_STEPS
        for number, (inputs, size) in enumerate(_joined(self._legal_batches(cases, options))):
            if number == 1 and widths and is_long:
                from verifier.terms.native import NativeEvaluator  # LLVM is slow to import.

                self._prepare(NativeEvaluator)
            self._check(inputs, size)
            if len(self.failures) == len(component.claims):
                return

    def _check_every_value(self, width: int, elements: int) -> None:
        """One batch then shows all that any number of cases would."""
        values = np.arange(1 << width).astype(dtype(width))
        (legal,) = self._premises([values])
        self._check([values[np.broadcast_to(legal, len(values))]], elements)

    def _legal_batches(self, cases: int, options: Options) -> Iterator[Sized]:
        """Those inputs that meet the assumptions."""
        count = min(cases, max(_FEWEST_EXAMPLES, min(cases // _CASES_PER_EXAMPLE, _MOST_EXAMPLES)))
        examples = [Recipe("normal", (0,), True, 0)] if options.plain_inputs else _examples(count, options.seed)
        made, flips = 0, not (options.plain_inputs or self._component.premises)
        # A second round makes up for inputs that the assumptions rejected in the first.
        for number, recipe in [*enumerate(examples, 1), *[(len(examples), recipe) for recipe in examples]]:
            wanted = cases * number // len(examples) * len(self._component.instances)
            if made >= wanted:
                continue
            needed = -(-(wanted - made) // _BATCH)
            size, random = -(-(wanted - made) // needed), np.random.default_rng([options.seed, recipe.seed, made])
            for inputs in islice(self._pools.batches(recipe, size, random, flips=flips), needed * _TRIES):
                (legal,) = self._premises(inputs)
                all_legal = legal.all()
                if kept := min(size if all_legal else int(np.count_nonzero(legal)), wanted - made):
                    yield [(batch if all_legal else batch[legal])[:kept] for batch in inputs], kept
                if (made := made + kept) == wanted:
                    break

    def _check(self, inputs: list[Batch], size: int) -> None:
        self._checked += size
        for position, holds in zip(self._open, self._conditions(inputs), strict=True):
            if position not in self.failures and not holds.all():
                case, self._failed_after[position] = holds.argmin(), self._checked
                drawn = zip(self._component.variables, inputs, strict=True)
                self.failures[position] = {variable: int(batch[case]) for variable, batch in drawn}


def _joined(batches: Iterator[Sized]) -> Iterator[Sized]:
    """Joins small batches, since numpy's cost per call would outweigh their work."""
    for first, size in batches:
        parts = [first]
        while size < _BATCH // 2 and (following := next(batches, None)):
            parts.append(following[0])
            size += following[1]
        yield first if len(parts) == 1 else [np.concatenate(arrays) for arrays in zip(*parts, strict=True)], size
