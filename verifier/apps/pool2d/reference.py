"""What max_pool2d must return. It shares nothing with the schedule but the definition of a window.

An input is an array of bit patterns, [batch * height * width, channels]. Windows are numbered in the order of the
outputs, and a result is [windows, channels].
"""

from functools import cache

import numpy as np

from verifier.apps.pool2d.integers import within
from verifier.apps.pool2d.shape import Shape
from verifier.base.formats import Format
from verifier.spec import rank
from verifier.terms import Evaluator, var
from verifier.terms.operators import Batch


@cache
def _ranker(format: Format) -> Evaluator:
    value = var("value", format.width)
    return Evaluator([value], [rank(value, format)])


def ranks(bits: Batch, format: Format) -> Batch:
    return _ranker(format)([bits])[0]


def locate(shape: Shape, windows: Batch) -> tuple[Batch, ...]:
    """Each window's image, and its output's row and column."""
    return np.unravel_index(windows, (shape.batch, shape.vertical.outputs, shape.horizontal.outputs))


class Reference:
    """The results of some windows."""

    def __init__(self, shape: Shape, format: Format, input: Batch, windows: Batch) -> None:
        image, output_h, output_w = (part[:, None] for part in locate(shape, windows))
        down, across = np.divmod(np.arange(shape.window), shape.window_width)
        h, w = shape.vertical.position(output_h, down), shape.horizontal.position(output_w, across)
        real = within(h, shape.height) & within(w, shape.width)
        self._format, self._labels = format, np.where(real, h * shape.width + w, -1)
        self.elements = np.where(real, image * shape.image + self._labels, -1)  # Rows of the input; -1 is padding.

        ranked = ranks(input[self.elements], format) * real[..., None]
        self._best = ranked.max(axis=1)
        self._winners = (ranked == self._best[:, None]) & real[..., None]
        first = self._winners.argmax(axis=1)
        self.indices = np.take_along_axis(self._labels, first, 1)
        self.values = np.take_along_axis(input, np.take_along_axis(self.elements, first, 1), 0)

    def wrong(self, values: Batch, indices: Batch) -> dict[str, Batch]:
        """For each property, where these results break it."""
        not_lowest = unmatched = indices != self.indices
        if not_lowest.any():
            unmatched = ~(self._winners & (self._labels[..., None] == indices[:, None])).any(axis=1)
        not_maximum = ranks(values, self._format) != self._best
        return {"max-value": not_maximum, "matching-index": unmatched, "lowest-index": not_lowest}
