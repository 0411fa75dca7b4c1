"""The data on which a shape is run."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from verifier.apps.pool2d.reference import PADDING, window_pixels
from verifier.apps.pool2d.shape import Shape
from verifier.base.errors import InputError
from verifier.base.formats import Format
from verifier.base.results import Counterexample
from verifier.decide.fuzzer.strategies import Recipe
from verifier.spec.assumptions import Assumption
from verifier.terms import Evaluator, all_of, var
from verifier.terms.operators import Batch, dtype, ones

_MOST_DRAWN = 262139  # Larger inputs repeat these values. A prime, so that windows do not repeat with them.
_RISING_FROM, _RISING_TO = 2.0**-64, 2.0**64


class Domain:
    """The bit patterns that a table's `assume` lines allow."""

    def __init__(self, format: Format, assume: Sequence[str]) -> None:
        self.format, value = format, var("value", format.width)
        assumptions = [Assumption(text) for text in assume]
        if any(assumption.names != ["value"] for assumption in assumptions):
            raise InputError("`assume` may name only the input `value`")
        self._sieve = Evaluator([value], [all_of(each.over(format)([value]) for each in assumptions)])

    def allows(self, values: Batch) -> Batch:
        return np.broadcast_to(self._sieve([values])[0], values.shape)

    def random(self, shape: Shape, recipe: Recipe) -> Batch | None:
        pixels = shape.batch * shape.image
        drawn = recipe.values(
            self.format, min(pixels * shape.channels, _MOST_DRAWN), np.random.default_rng(recipe.seed)
        )
        drawn = drawn[self.allows(drawn)]
        return np.resize(drawn, (pixels, shape.channels)) if drawn.size else None

    def probes(self, shape: Shape, seed: int) -> Iterator[Batch | None]:
        """Inputs that are worth trying on any shape, the best first."""
        format, pixels = self.format, shape.batch * shape.image
        yield self.random(shape, Recipe("edges", (0,), True, seed))
        # The last element of each window wins, which tries the last row of its last chunk and the greatest index.
        low, high = format.encode(_RISING_FROM), format.encode(_RISING_TO)
        rising = high - np.arange(pixels)[::-1] % (high - low)
        # Padding would win against -inf, and against the -NaN that is below all else.
        for column in (rising, [format.encode(-inf)], [ones(format.width)]):
            values = np.array(column, dtype(format.width))
            if self.allows(values).all():
                yield np.broadcast_to(values[:, None], (pixels, shape.channels))


def uniform(shape: Shape, format: Format, bits: int) -> Batch:
    return np.full((shape.batch * shape.image, shape.channels), bits, dtype(format.width))


def lifted(example: Counterexample, rows: int, shape: Shape, format: Format) -> Batch:
    """An input whose fullest window is a counterexample to the kernel, with the lowest value all around it."""
    input = uniform(shape, format, ones(format.width))
    middle = shape.vertical.outputs // 2 * shape.horizontal.outputs + shape.horizontal.outputs // 2
    pixels = np.setdiff1d(window_pixels(shape, np.array([middle])), PADDING)
    first_of = {"value": (example.chunk or 0) * rows, "past_value": 0}
    for value in example.inputs:
        if value.name in first_of and (element := first_of[value.name] + (value.row or 0)) < len(pixels):
            input[pixels[element], (value.channel or 0) % shape.channels] = int(value.bits, 16)
    return input
