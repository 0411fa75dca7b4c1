"""What max_pool2d must return. It shares nothing with the schedule but the definition of a window.

An input is an array of bit patterns, [pixels, channels], whose pixels go image by image and row by row. Windows are
numbered in the order of the outputs, and a result is [windows, channels].
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from verifier.apps.pool2d.arithmetic import within
from verifier.apps.pool2d.shape import Shape
from verifier.base.formats import Format
from verifier.spec import rank
from verifier.terms import Evaluator, var
from verifier.terms.operators import Batch

PROPERTIES = ("max-value", "matching-index", "lowest-index")
PADDING = -1  # In place of a pixel.
Load = Callable[[Batch], Batch]  # From pixels, [rows, windows], to their values, [rows, windows, channels].


@cache
def _ranker(format: Format) -> Evaluator:
    value = var("value", format.width)
    return Evaluator([value], [rank(value, format)])


def locate(shape: Shape, windows: Batch) -> tuple[Batch, ...]:
    """Each window's image, and its output's row and column."""
    return np.unravel_index(windows, (shape.batch, shape.vertical.outputs, shape.horizontal.outputs))


def pixel_at(shape: Shape, image: Batch, h: Batch, w: Batch) -> Batch:
    inside = within(h, shape.height) & within(w, shape.width)
    return np.where(inside, image * shape.image + h * shape.width + w, PADDING)


def window_pixels(shape: Shape, windows: Batch) -> Batch:
    image, output_h, output_w = locate(shape, windows)
    down, across = np.divmod(np.arange(shape.window)[:, None], shape.window_width)
    return pixel_at(shape, image, shape.vertical.position(output_h, down), shape.horizontal.position(output_w, across))


class Reference:
    """The results of some windows."""

    def __init__(self, shape: Shape, format: Format, load: Load, windows: Batch) -> None:
        pixels = window_pixels(shape, windows)
        values, real = load(pixels), (pixels != PADDING)[..., None]
        self._rank, self._labels = _ranker(format), (pixels % shape.image)[..., None]
        ranks = self._rank([values])[0] * real
        self._best = ranks.max(axis=0)
        self._winners = (ranks == self._best) & real
        first = self._winners.argmax(axis=0)[None]
        self.values, self.indices = (np.take_along_axis(each, first, 0)[0] for each in (values, self._labels))

    def wrong(self, values: Batch, indices: Batch) -> dict[str, Batch]:
        """For each property, where these results break it."""
        not_maximum = self._rank([values])[0] != self._best
        not_lowest = unmatched = indices != self.indices
        if not_lowest.any():
            unmatched = ~(self._winners & (self._labels == indices)).any(axis=0)
        return dict(zip(PROPERTIES, (not_maximum, unmatched, not_lowest), strict=True))
