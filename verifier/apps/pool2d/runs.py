"""Chooses the shapes and inputs on which a pooling is run."""

from itertools import islice

import numpy as np
from hypothesis import strategies as st

from verifier.apps.pool2d import strategies
from verifier.apps.pool2d.driver import Driver
from verifier.apps.pool2d.fuzz import Fuzzer
from verifier.apps.pool2d.inputs import Sparse
from verifier.apps.pool2d.integers import divide_up
from verifier.apps.pool2d.reference import Reference
from verifier.apps.pool2d.shape import Shape
from verifier.base.options import Options
from verifier.base.results import Counterexample
from verifier.terms.operators import ones

_CASES_PER_SHAPE, _CALLS_PER_CASE = 256, 16
_FEWEST_RUNS, _MOST_RUNS = 2, 32
_SMALLEST_BATCH = 256  # Fewer calls at once take about as long as this many.


class Runs:
    def __init__(self, fuzzer: Fuzzer, can_run: strategies.Admits, options: Options) -> None:
        self._fuzzer, self._can_run, self._options = fuzzer, can_run, options
        self._routine, self._schedule, self._domain = fuzzer.routine, fuzzer.schedule, fuzzer.domain

    def probe(self, shape: Shape, runs: int = _FEWEST_RUNS) -> None:
        if self._can_run(shape):
            for input in islice(self._domain.probes(shape, self._options.seed), runs):
                self._fuzzer.run(shape, input)

    def lift(self, example: Counterexample, shape: Shape | None) -> None:
        """Tries the kernel's own counterexample as the fullest window of a whole pooling."""
        rows, format = self._routine.rows, self._routine.format
        first = (example.chunk or 0) * rows
        shape = shape or Shape(indices=1, width=first + rows, window_width=first + rows, channels=self._schedule.lanes)
        if not self._can_run(shape):
            return
        sparse = Sparse(shape, format, ones(format.width))
        middle = shape.vertical.outputs // 2 * shape.horizontal.outputs + shape.horizontal.outputs // 2
        elements = Reference(shape, format, sparse.array(), np.array([middle])).elements
        elements = elements[elements >= 0].tolist()
        for value in example.inputs:
            number = {"value": first + (value.row or 0), "past_value": 0}.get(value.name, len(elements))
            if number < len(elements):
                place = elements[number] * shape.channels + (value.channel or 0) % shape.channels
                sparse.elements[place] = int(value.bits, 16)
        if self._domain.allows(sparse.array()).all():
            self._fuzzer.run(shape, sparse.array())

    def on_one_shape(self, shape: Shape) -> None:
        """A large shape has many cases in each run, so it gets few runs."""
        calls = max(Driver(self._routine, self._schedule, shape).calls, _SMALLEST_BATCH * self._schedule.chunks(shape))
        runs = min(max(_CALLS_PER_CASE * self._options.cases // calls, _FEWEST_RUNS), _MOST_RUNS)
        self.probe(shape, runs)
        if runs > _FEWEST_RUNS:
            self._fuzzer.search(st.just(shape), runs - _FEWEST_RUNS, self._options.seed, shrink=False)

    def on_all_shapes(self, base: Shape, draw_shapes: bool) -> None:
        for shape in strategies.edges(self._schedule, self._can_run, base):
            self.probe(shape)
        if draw_shapes:
            count = divide_up(self._options.cases, _CASES_PER_SHAPE)
            self._fuzzer.search(
                strategies.shapes(self._schedule, self._can_run), count, self._options.seed, shrink=True
            )
        self._fuzzer.narrow(self._can_run, self._options.seed)
