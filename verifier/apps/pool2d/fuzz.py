"""Runs whole poolings against the reference, and shrinks those that fail."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from random import Random

import numpy as np
from hypothesis import find
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable

from verifier.apps.pool2d.driver import Driver
from verifier.apps.pool2d.inputs import Domain, Sparse, value_of
from verifier.apps.pool2d.reference import Reference, locate
from verifier.apps.pool2d.routine import Routine
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Shape
from verifier.apps.pool2d.strategies import Admits, smaller
from verifier.base.formats import UINT16, UINT32
from verifier.base.results import Counterexample
from verifier.decide.fuzzer.strategies import Recipe, recipes, search_settings
from verifier.terms.operators import Batch

_MOST_CALLS = 400  # For the tries to drop elements of one input.
_SPARE_CHUNKS = 3000  # For all tries to shrink counterexamples. Chunks run in turn, so they take the time.
_PLAIN_NUMBERS = (1, 2, -1, 3)


@dataclass
class Miss:
    """A wrong output."""

    property: str
    driver: Driver
    shape: Shape
    input: Batch
    window: int
    channel: int


class Fuzzer:
    def __init__(self, routine: Routine, schedule: Schedule, domain: Domain, properties: Sequence[str]) -> None:
        self.routine, self.schedule, self.domain, self._properties = routine, schedule, domain, properties
        self._format = routine.format
        self.found: dict[str, Counterexample] = {}
        self._failing_shapes: dict[str, Shape] = {}
        self._spare_chunks = _SPARE_CHUNKS
        self.cases = dict.fromkeys(properties, 0)  # Kernel calls.

    def run(self, shape: Shape, input: Batch | None) -> None:
        for miss in self._misses(shape, input, self._open).values():
            self._record(miss, self._shrink(miss))

    def run_as_it_is(self, sparse: Sparse) -> None:
        for miss in self._misses(sparse.shape, sparse.array(), self._open).values():
            self._record(miss, sparse)

    def search(self, shapes: st.SearchStrategy[Shape], examples: int, seed: int, *, shrink: bool) -> None:
        """Hypothesis draws shapes and recipes for their data, and shrinks both if asked to."""
        limits = search_settings(examples, shrink=shrink)

        @cache
        def broken(shape: Shape, recipe: Recipe) -> set[str]:
            return set(self._misses(shape, self.domain.random(shape, recipe), self._open))

        def is_news(case: tuple[Shape, Recipe]) -> bool:
            return not broken(*case) <= self.found.keys()

        with suppress(NoSuchExample, Unsatisfiable):
            while self._open:
                shape, recipe = find(st.tuples(shapes, recipes()), is_news, settings=limits, random=Random(seed))
                self.run(shape, self.domain.random(shape, recipe))

    def narrow(self, admits: Admits, seed: int) -> None:
        """Lowers the sizes of each failing shape, one at a time, for as long as some probe still fails."""

        def misses(property: str, shape: Shape) -> Iterator[Miss]:
            for candidate in filter(admits, smaller(shape)):
                for input in self.domain.probes(candidate, seed):
                    if self._affords(candidate):
                        yield from self._misses(candidate, input, [property]).values()

        for property, shape in list(self._failing_shapes.items()):
            least = None
            while miss := next(misses(property, least.shape if least else shape), None):
                least = miss
            if least:
                self._record(least, self._shrink(least))

    @property
    def _open(self) -> list[str]:
        return [property for property in self._properties if property not in self.found]

    def _affords(self, shape: Shape) -> bool:
        """Whether there is time for one more try, which this then counts."""
        later_chunks = self.schedule.chunks(shape) - 1
        if affords := bool(later_chunks <= self._spare_chunks):
            self._spare_chunks -= later_chunks
        return affords

    def _misses(self, shape: Shape, input: Batch | None, properties: Sequence[str]) -> dict[str, Miss]:
        """The first wrong output for each property."""
        wanted = [property for property in properties if shape.indices or property == "max-value"]
        misses: dict[str, Miss] = {}
        if input is None or not wanted:
            return misses
        driver = Driver(self.routine, self.schedule, shape)
        for windows in driver.batches():
            wrong = Reference(shape, self._format, input, windows).wrong(*driver.run(input, windows))
            for property in wanted:
                if property not in misses and wrong[property].any():
                    window, channel = np.argwhere(wrong[property])[0]
                    misses[property] = Miss(property, driver, shape, input, int(windows[window]), int(channel))
        for property in wanted:
            self.cases[property] += driver.calls
        return misses

    def _outcome(self, miss: Miss, input: Batch) -> tuple[Reference, tuple[Batch, Batch]]:
        window = np.array([miss.window])
        return Reference(miss.shape, self._format, input, window), miss.driver.run(input, window)

    def _fails(self, miss: Miss, sparse: Sparse) -> bool:
        reference, results = self._outcome(miss, sparse.array())
        return bool(reference.wrong(*results)[miss.property][0, miss.channel])

    def _still_fails(self, miss: Miss, sparse: Sparse) -> bool:
        return self._affords(miss.shape) and self._fails(miss, sparse)

    def _shrink(self, miss: Miss) -> Sparse:
        """Keeps the fewest elements that it can on a plain background, and gives them plain values."""
        format, channels = self._format, miss.shape.channels
        elements = self._outcome(miss, miss.input)[0].elements
        own = elements[elements >= 0] * channels + miss.channel
        plain = [format.encode(0), *self.domain.lowest(), int(miss.input.flat[own[0]])]
        blanks = [Sparse(miss.shape, format, bits) for bits in plain if self.domain.allows(bits)]
        lanes = self.schedule.lanes
        neighbours = np.arange(-lanes, lanes).clip(-miss.channel, channels - miss.channel - 1)
        for places in (own[:0], own, (own[:, None] + neighbours).ravel(), range(miss.input.size)):
            kept = dict(zip(map(int, places), miss.input.take(places).tolist(), strict=True))
            failing: list[Sparse] = []
            for sparse in (replace(blank, elements=kept) for blank in blanks):
                if self._still_fails(miss, sparse) if failing else self._fails(miss, sparse):
                    failing.append(sparse)
            if failing:
                reduced = (self._drop_elements(miss, sparse) for sparse in failing)
                return self._rename(miss, min(reduced, key=lambda sparse: len(sparse.elements)))
        raise AssertionError("a counterexample must fail when it is run again")

    def _drop_elements(self, miss: Miss, sparse: Sparse) -> Sparse:
        size, start = len(sparse.elements), 0
        for _ in range(_MOST_CALLS // self.schedule.chunks(miss.shape)):
            items = list(sparse.elements.items())
            if start >= len(items):
                if size <= 1:
                    break
                size, start = (min(size, len(items)) + 1) // 2, 0
            fewer = replace(sparse, elements=dict(items[:start] + items[start + size :]))
            sparse, start = (fewer, start) if self._still_fails(miss, fewer) else (sparse, start + size)
        return sparse

    def _rename(self, miss: Miss, sparse: Sparse) -> Sparse:
        """Changes all equal values at once, which keeps ties."""
        plain = [bits for bits in map(self._format.encode, _PLAIN_NUMBERS) if self.domain.allows(bits)]
        for old in list(dict.fromkeys(sparse.elements.values()))[: len(plain)]:
            for new in plain:
                elements = {place: new if bits == old else bits for place, bits in sparse.elements.items()}
                if self._still_fails(miss, renamed := replace(sparse, elements=elements)):
                    sparse = renamed
                    break
        return sparse

    def _record(self, miss: Miss, sparse: Sparse) -> None:
        reference, (values, indices) = self._outcome(miss, sparse.array())
        name, format, sides = "values", self._format, (reference.values, values)
        if miss.property != "max-value":
            name, format, sides = "indices", UINT16 if format.width == 16 else UINT32, (reference.indices, indices)
        image, h, w = locate(miss.shape, np.array(miss.window))
        label = f"{name}[{image}][{miss.channel}][{h}][{w}]"
        expected, actual = (value_of(label, int(side[0, miss.channel]), format) for side in sides)
        summary = f"{label} is {actual.number}, not {expected.number}, for {miss.shape}"
        example = Counterexample(summary=summary, inputs=sparse.values(), expected=expected, actual=actual)
        self.found[miss.property], self._failing_shapes[miss.property] = example, miss.shape
