"""Inputs for a shape: random ones, and plain ones that can be shown and saved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np

from verifier.apps.pool2d.shape import Shape
from verifier.base.errors import InputError
from verifier.base.formats import UINT32, Format
from verifier.base.results import Counterexample, Value
from verifier.decide.fuzzer.strategies import Recipe
from verifier.spec.assumptions import Assumption
from verifier.terms import Evaluator, all_of, var
from verifier.terms.operators import Batch, dtype, ones

BACKGROUND = "each other input"
_ELEMENT = re.compile(r"input\[(\d+)\]\[(\d+)\]\[(\d+)\]\[(\d+)\]")
_POOL = 262139  # Larger inputs repeat these values. A prime, so that windows do not repeat with them.


class Domain:
    """The bit patterns that a table's `assume` lines allow."""

    def __init__(self, format: Format, assume: Sequence[str]) -> None:
        self.format, value = format, var("value", format.width)
        assumptions = [Assumption(text) for text in assume]
        if any(assumption.names != ["value"] for assumption in assumptions):
            raise InputError("`assume` may name only the input `value`")
        self._sieve = Evaluator([value], [all_of(each.over(format)([value]) for each in assumptions)])

    def allows(self, bits: Batch | int) -> Batch:
        values = np.atleast_1d(np.asarray(bits, dtype(self.format.width)))
        return np.broadcast_to(self._sieve([values])[0], values.shape)

    def lowest(self) -> list[int]:
        """-inf, and the -NaN that is below all else."""
        return [bits for bits in (self.format.encode(-inf), ones(self.format.width)) if self.allows(bits)]

    def random(self, shape: Shape, recipe: Recipe) -> Batch | None:
        size = shape.batch * shape.image, shape.channels
        pool = recipe.values(self.format, min(size[0] * size[1], _POOL), np.random.default_rng(recipe.seed))
        pool = pool[self.allows(pool)]
        return np.resize(pool, size) if pool.size else None

    def probes(self, shape: Shape, seed: int) -> Iterator[Batch | None]:
        """Inputs that are worth trying on any shape, the best first."""
        yield self.random(shape, Recipe("edges", (0,), True, seed))
        # The last element of each window wins, which tries the last row of its last chunk and the greatest index.
        high, low = self.format.encode(2.0**64), self.format.encode(2.0**-64)
        rising = (high - np.arange(shape.batch * shape.image)[::-1] % (high - low)).astype(dtype(self.format.width))
        if self.allows(rising).all():
            yield rising[:, None].repeat(shape.channels, axis=1)
        yield from (Sparse(shape, self.format, bits).array() for bits in self.lowest())  # Where padding would win.


@dataclass
class Sparse:
    """An input of a few elements, by their place in the flat array, on a background."""

    shape: Shape
    format: Format
    background: int
    elements: dict[int, int] = field(default_factory=dict)

    def array(self) -> Batch:
        shape = self.shape
        input = np.full((shape.batch * shape.image, shape.channels), self.background, dtype(self.format.width))
        input.put(list(self.elements), list(self.elements.values()))
        return input

    def values(self) -> list[Value]:
        shape, named = self.shape, []
        for place, bits in sorted(self.elements.items()):
            n, h, w, c = np.unravel_index(place, (shape.batch, shape.height, shape.width, shape.channels))
            named.append(value_of(f"input[{n}][{c}][{h}][{w}]", bits, self.format, deciding=True))
        return [*named, value_of(BACKGROUND, self.background, self.format), *_as_values(shape._asdict())]

    @classmethod
    def saved(cls, shape: Shape, format: Format, numbers: dict[str, int]) -> "Sparse":
        sparse = cls(shape, format, numbers[BACKGROUND] & ones(format.width))
        for name, bits in numbers.items():
            if match := _ELEMENT.fullmatch(name):
                n, c, h, w = map(int, match.groups())
                if n >= shape.batch or c >= shape.channels or h >= shape.height or w >= shape.width:
                    raise InputError(f"a saved counterexample sets {name}, which its shape ({shape}) does not have")
                place = (n * shape.image + h * shape.width + w) * shape.channels + c
                sparse.elements[place] = bits & ones(format.width)
        return sparse


def value_of(name: str, bits: int, format: Format, *, deciding: bool = False) -> Value:
    return Value(name, format.hex(bits), format.show(bits), format.name, deciding=deciding)


def _as_values(sizes: dict[str, int]) -> list[Value]:
    """A shape's sizes are left out where they are lowest. The channels always stay, and mark it as a shape."""
    lowest = Shape(channels=None)._asdict()
    return [value_of(name, size, UINT32) for name, size in sizes.items() if size != lowest.get(name)]


def shape_example(fault: str, numbers: dict[str, int]) -> Counterexample:
    """One that needs no data."""
    return Counterexample(summary=f"{fault}, for {Shape.of(numbers)}", inputs=_as_values(numbers))


def saved_numbers(inputs: Sequence[Value]) -> dict[str, int]:
    return {value.label: int(value.bits, 16) for value in inputs}


def saved_shape(numbers: dict[str, int]) -> Shape | None:
    shape = Shape.of(numbers)
    return shape if "channels" in numbers and all(holds for holds, _ in shape.rules()) else None
