"""Runs whole poolings against the reference. Runs can only refute."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
from hypothesis import given, seed
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from verifier.apps.pool2d.counterexamples import WrongOutput
from verifier.apps.pool2d.driver import Driver
from verifier.apps.pool2d.inner_kernel import InnerKernel
from verifier.apps.pool2d.inputs import Domain
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Shape
from verifier.apps.pool2d.strategies import Admits, smaller
from verifier.base.results import Counterexample
from verifier.decide.fuzzer.strategies import Recipe, recipes, search_settings
from verifier.terms.operators import Batch

_CALLS_PER_CASE = 16
_FEWEST_RUNS, _MOST_RUNS = 2, 32
_SMALLEST_BATCH = 256  # Fewer calls at once take about as long as this many.
_MOST_NARROWED = 256  # Elements of a window. Each try at a smaller shape takes all of its chunks in turn.


class Runs:
    def __init__(
        self,
        kernel: InnerKernel,
        schedule: Schedule,
        domain: Domain,
        properties: Sequence[str],
        admits: Admits,
        seed: int,
    ) -> None:
        self._kernel, self._schedule, self._domain, self._admits, self._seed = kernel, schedule, domain, admits, seed
        self.found: dict[str, Counterexample] = {}
        self.calls = dict.fromkeys(properties, 0)  # Of the kernel.

    def replay(self, shape: Shape, input: Batch) -> None:
        self.found |= {name: output.counterexample() for name, output in self._wrong_outputs(shape, input).items()}

    def run(self, shape: Shape, input: Batch | None) -> None:
        for property, output in self._wrong_outputs(shape, input).items():
            while output.shape.window <= _MOST_NARROWED and (narrower := self._narrower(output.shape, property)):
                output = narrower
            output.shrink(self._domain)
            self.found[property] = output.counterexample()

    def probe(self, shape: Shape, count: int = _FEWEST_RUNS) -> None:
        for input in islice(self._domain.probes(shape, self._seed), count):
            self.run(shape, input)

    def fuzz_one(self, shape: Shape, cases: int) -> None:
        """A large shape has many cases in each run, so it gets few runs."""
        calls = max(Driver(self._kernel, self._schedule, shape).calls, _SMALLEST_BATCH * self._schedule.chunks(shape))
        count = min(max(_CALLS_PER_CASE * cases // calls, _FEWEST_RUNS), _MOST_RUNS)
        self.probe(shape, count)
        if count > _FEWEST_RUNS:
            self.fuzz(st.just(shape), count - _FEWEST_RUNS)

    def fuzz(self, shapes: st.SearchStrategy[Shape], count: int) -> None:
        @seed(self._seed)
        @search_settings(count)
        @given(shapes, recipes())
        def run_drawn(shape: Shape, recipe: Recipe) -> None:
            self.run(shape, self._domain.random(shape, recipe))

        with suppress(Unsatisfiable):  # The kernel claims none of the drawn shapes.
            run_drawn()

    def _narrower(self, shape: Shape, property: str) -> WrongOutput | None:
        for candidate in filter(self._admits, smaller(shape)):
            for input in self._domain.probes(candidate, self._seed):
                if output := self._wrong_outputs(candidate, input).get(property):
                    return output
        return None

    def _wrong_outputs(self, shape: Shape, input: Batch | None) -> dict[str, WrongOutput]:
        """The first for each property that has no counterexample yet."""
        wanted = [name for name in self.calls if name not in self.found and (shape.indices or name == "max-value")]
        if input is None or not wanted:
            return {}
        driver, first = Driver(self._kernel, self._schedule, shape), {}
        for windows in driver.batches():
            wrong = driver.wrong(input.__getitem__, windows)
            for property in wanted:
                if property not in first and wrong[property].any():
                    window, channel = np.argwhere(wrong[property])[0]
                    first[property] = WrongOutput(driver, input, property, windows[window], channel)
        for property in wanted:
            self.calls[property] += driver.calls
        return first
