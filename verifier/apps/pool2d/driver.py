"""Runs max_pool2d: moves elements in and out as the schedule says, and leaves all comparing to the kernel."""

from collections.abc import Iterator
from math import inf

import numpy as np

from verifier.apps.pool2d.arithmetic import within
from verifier.apps.pool2d.inner_kernel import InnerKernel, junk
from verifier.apps.pool2d.reference import PADDING, Load, Reference, locate, pixel_at
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Shape
from verifier.terms.operators import Batch

_BATCH = 1 << 15  # Elements in one row of a batch of calls: large beside numpy's overhead, small beside the cache.
_MOST_ELEMENTS = 1 << 24  # In all the windows of one batch.
_POSITION_COST = 8  # The positions of an element take as much memory as this many channels of it.


class Driver:
    """Arrays are laid out as for the reference. With `only`, they hold just the `channels` that this one depends on."""

    def __init__(self, kernel: InnerKernel, schedule: Schedule, shape: Shape, only: int | None = None) -> None:
        self.kernel, self.schedule, self.shape = kernel, schedule, shape
        blocks, lanes = range(schedule.blocks(shape)), np.arange(schedule.lanes)
        used = [(block, place) for block in blocks for place in range(schedule.places(shape, block))]
        groups = np.array([schedule.channel(*group, lanes) for group in used], int).reshape(-1, schedule.lanes)
        self.calls = shape.windows * len(groups) * schedule.chunks(shape)
        self.channels: Batch = np.arange(shape.channels)
        if only is not None:
            holders, own_lanes = np.nonzero(groups == only)
            groups = groups[holders]
            read = groups[:, kernel.lanes_read(set(own_lanes))]
            self.channels = np.union1d(only, read[within(read, shape.channels)])
        if kernel.lanewise:  # Then lanes that hold only junk need not be computed.
            groups = groups[:, np.isin(groups, self.channels).any(axis=0)]
        self._live = np.isin(groups, self.channels)
        self._columns: Batch = self.channels.searchsorted(groups)
        self._in_order = np.array_equal(groups.ravel(), self.channels)

    def batches(self) -> Iterator[Batch]:
        """All windows, so many at a time that the working memory does not grow with the input."""
        shape, columns = self.shape, max(self._columns.size, len(self.channels), _POSITION_COST)
        step = max(1, min(_BATCH // columns, _MOST_ELEMENTS // (columns * shape.window)))
        return (np.arange(first, min(first + step, shape.windows)) for first in range(0, shape.windows, step))

    def sources(self, windows: Batch) -> Iterator[tuple[Batch, Batch]]:
        """For each chunk, the pixels and the indices that go to its rows."""
        image, output_h, output_w = locate(self.shape, windows)
        rows = np.arange(self.schedule.rows)[:, None]
        for chunk in range(self.schedule.chunks(self.shape)):
            h, w, labels = np.broadcast_arrays(*self.schedule.source(self.shape, output_h, output_w, chunk, rows))
            yield pixel_at(self.shape, image, h, w), labels

    def run(self, load: Load, windows: Batch) -> tuple[Batch, Batch]:
        """The values and the indices of these windows. An output that no call writes is junk."""
        format, filler = self.kernel.format, junk(self.kernel.format.width)
        outputs: dict[str, Batch] = {}
        for chunk, (pixels, labels) in enumerate(self.sources(windows)):
            values = load(pixels)
            values[pixels == PADDING] = format.encode(-inf)
            if not self._in_order:
                values = values.take(self._columns, axis=-1, mode="clip")
                values[..., ~self._live] = filler
            tiles = values.reshape(*pixels.shape, *self._columns.shape)
            outputs = self.kernel.call(chunk, tiles, labels.astype(values.dtype)[..., None, None], outputs)

        results = np.full((2, len(windows), len(self.channels)), filler)
        for result, name in zip(results, ("values", "indices"), strict=True):
            result[:, self._columns[self._live]] = outputs[name][:, self._live]
        return results[0], results[1]

    def wrong(self, load: Load, windows: Batch) -> dict[str, Batch]:
        """For each property, the outputs that break it."""
        return Reference(self.shape, self.kernel.format, load, windows).wrong(*self.run(load, windows))
