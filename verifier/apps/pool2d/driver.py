"""Runs max_pool2d: moves elements in and out as the schedule says, and leaves all comparing to the kernel."""

from collections.abc import Iterator
from math import inf

import numpy as np

from verifier.apps.pool2d.integers import within
from verifier.apps.pool2d.reference import locate
from verifier.apps.pool2d.routine import Routine, junk
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Shape
from verifier.terms.operators import Batch

_BATCH = 1 << 15  # Elements in one row of a batch of calls: large beside numpy's overhead, small beside the cache.
_MOST_ELEMENTS = 1 << 24  # In all the windows of one batch.


class Driver:
    """Arrays are laid out as for the reference."""

    def __init__(self, routine: Routine, schedule: Schedule, shape: Shape) -> None:
        self._routine, self._schedule, self._shape = routine, schedule, shape
        groups = [(b, place) for b in range(schedule.blocks(shape)) for place in range(schedule.places(shape, b))]
        block, place = np.array(groups, int).reshape(-1, 2).T[..., None]
        self._channels = schedule.channel(block, place, np.arange(schedule.lanes))
        if routine.lanewise:  # Then lanes that hold only junk need not be computed.
            self._channels = self._channels[:, within(self._channels, shape.channels).any(axis=0)]
        self._live = within(self._channels, shape.channels)
        self.calls = shape.windows * len(groups) * schedule.chunks(shape)

    def batches(self) -> Iterator[Batch]:
        """All windows, so many at a time that the working memory does not grow with the input."""
        shape, columns = self._shape, max(self._channels.size, self._shape.channels, 8)
        step = max(1, min(_BATCH // columns, _MOST_ELEMENTS // (columns * shape.window)))
        return (np.arange(first, min(first + step, shape.windows)) for first in range(0, shape.windows, step))

    def run(self, input: Batch, windows: Batch) -> tuple[Batch, Batch]:
        """The values and the indices of these windows. An output that no call writes is junk."""
        routine, schedule, shape = self._routine, self._schedule, self._shape
        image, output_h, output_w = locate(shape, windows)
        rows, filler = np.arange(schedule.rows)[:, None], junk(routine.format.width)
        in_order = np.array_equal(self._channels.ravel(), np.arange(shape.channels))
        outputs: dict[str, Batch] = {}
        for chunk in range(schedule.chunks(shape)):
            h, w, label = np.broadcast_arrays(*schedule.source(shape, output_h, output_w, chunk, rows))
            real = within(h, shape.height) & within(w, shape.width)
            values = input[(image * shape.image + h * shape.width + w) * real]
            values[~real] = routine.format.encode(-inf)
            if not in_order:
                values = values.take(self._channels, axis=-1, mode="clip")
                values[..., ~self._live] = filler
            tiles = values.reshape(*real.shape, *self._channels.shape)
            outputs = routine.call(chunk, tiles, label.astype(input.dtype)[..., None, None], outputs)

        results = np.full((2, len(windows), shape.channels), filler)
        for result, name in zip(results, ("values", "indices"), strict=True):
            result[:, self._channels[self._live]] = outputs[name][:, self._live]
        return results[0], results[1]
