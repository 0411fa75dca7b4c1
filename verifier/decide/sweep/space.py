"""The inputs of a sweep, in blocks."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from verifier.terms.operators import Batch, dtype

BLOCK = 1 << 16
_BLOCKS_IN_A_SHARD = 1 << 9


class Axis(NamedTuple):
    """The bit patterns that one variable takes."""

    width: int
    ranges: tuple[range, ...]

    @classmethod
    def whole(cls, width: int) -> "Axis":
        return cls(width, (range(1 << width),))

    @property
    def size(self) -> int:
        return sum(part.stop - part.start for part in self.ranges)

    @property
    def kind(self) -> np.dtype[Any]:
        return dtype(self.width)

    def at(self, positions: Batch) -> Batch:
        """Its values at these positions, which count from 0."""
        values, first = positions.astype(np.uint64), 0
        for part in self.ranges:
            values = np.where(positions >= first, positions - np.uint64(first) + np.uint64(part.start), values)
            first += part.stop - part.start
        return values.astype(self.kind)

    def run(self, number: int) -> range:
        """Its values are cut into runs, each of which lies in one aligned block."""
        for part in self.ranges:
            if number < len(starts := _block_starts(part)):
                break
            number -= len(starts)
        return range(max(starts[number], part.start), min(starts[number] + BLOCK, part.stop))

    @property
    def runs(self) -> int:
        return sum(len(_block_starts(part)) for part in self.ranges)


def _block_starts(part: range) -> range:
    return range(part.start & -BLOCK, part.stop, BLOCK)


class Block(NamedTuple):
    """One variable moves through a run of values, and the others stand still."""

    columns: list[Batch]
    moving: int


class Space(NamedTuple):
    axes: tuple[Axis, ...]

    @property
    def size(self) -> int:
        return math.prod(axis.size for axis in self.axes)

    @property
    def _moving(self) -> int:
        """The longest axis, and the last of those, so that a block of two operands has one point of the curve."""
        return max(range(len(self.axes)), key=lambda number: (self.axes[number].size, number))

    def shards(self) -> list[range]:
        """Ranges of the blocks' numbers."""
        moving = self.axes[self._moving]
        count = moving.runs * self.size // moving.size
        return [range(start, min(start + _BLOCKS_IN_A_SHARD, count)) for start in range(0, count, _BLOCKS_IN_A_SHARD)]

    def blocks(self, numbers: range) -> Iterator[Block]:
        moving = self._moving
        for number in numbers:
            rest, place = divmod(number, self.axes[moving].runs)
            run, columns = self.axes[moving].run(place), []
            for position, axis in enumerate(self.axes):
                if position == moving:
                    columns.append(np.arange(run.start, run.stop, dtype=dtype(max(axis.width, 2))).view(axis.kind))
                else:
                    rest, place = divmod(rest, axis.size)
                    columns.append(np.full(len(run), axis.at(np.array(place, np.uint64))))
            yield Block(columns, moving)
