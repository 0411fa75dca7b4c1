"""Which element goes to which row of which call. The driver runs this arithmetic, and z3 proves the same text."""

from dataclasses import dataclass
from typing import NamedTuple

from verifier.apps.pool2d.arithmetic import Number, choose, divide_up, least
from verifier.apps.pool2d.shape import Axis, Shape

NOWHERE = -1  # A position outside the image.
_TTNN_PAGES = 2  # Of the buffer that ttnn's chunks pass through. It is filled with -inf once, at the start.
_UNSET_INDEX = -1  # Stands for whatever memory held.


class Source(NamedTuple):
    """What one row of a call is filled with. A position outside the image reads as -inf."""

    h: Number
    w: Number
    label: Number  # The index that goes with it.


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Loads no padding. A window's real elements go in order, and its spare rows repeat the last of them.

    No filler value would do: -NaN is below -inf, and even the lowest bit pattern ties with itself.
    """

    rows: int  # Window elements in one call.
    most_chunks: int  # Calls for one window.
    lanes: int  # Channels in one call: a group.
    footprint: int  # The tiles that a group takes.
    dst_tiles: int  # Those that the math thread owns: half of Dst, as a rule.
    movable: bool = True  # Whether the kernel does the same at any Dst offset.
    index_bits: int
    whole_groups: bool = False  # A fast path with no code for a partial last group.

    def skipped(self, axis: Axis, output: Number) -> Number:
        """How many of the window's taps lie in the padding before the image."""
        start = axis.position(output, 0)
        return choose(start < 0, divide_up(0 - start, axis.dilation), 0)

    def taps(self, axis: Axis, output: Number) -> Number:
        """How many of them lie in the image."""
        before_end = divide_up(axis.size - axis.position(output, 0), axis.dilation)
        return least(before_end, axis.window) - self.skipped(axis, output)

    def tap(self, axis: Axis, output: Number, number: Number) -> Number:
        return axis.position(output, self.skipped(axis, output) + number)

    def chunks(self, shape: Shape) -> Number:
        return least(divide_up(shape.window, self.rows), self.most_chunks)

    def element(self, chunk: Number, row: Number, tall: Number, wide: Number) -> tuple[Number, Number]:
        """The two tap numbers for a row, in a window of `tall` by `wide` real elements."""
        number = least(chunk * self.rows + row, tall * wide - 1)
        return number // wide, number % wide

    def label(self, shape: Shape, h: Number, w: Number) -> Number:
        return h * shape.width + w

    def source(self, shape: Shape, output_h: Number, output_w: Number, chunk: Number, row: Number) -> Source:
        vertical, horizontal = shape.vertical, shape.horizontal
        down, across = self.element(chunk, row, self.taps(vertical, output_h), self.taps(horizontal, output_w))
        h, w = self.tap(vertical, output_h, down), self.tap(horizontal, output_w, across)
        return Source(h, w, self.label(shape, h, w))

    @property
    def block_size(self) -> int:
        """The groups that lie in Dst side by side."""
        return max(1, self.dst_tiles // self.footprint) if self.movable else 1

    def groups(self, shape: Shape) -> Number:
        return shape.channels // self.lanes if self.whole_groups else divide_up(shape.channels, self.lanes)

    def blocks(self, shape: Shape) -> Number:
        return divide_up(self.groups(shape), self.block_size)

    def places(self, shape: Shape, block: Number) -> Number:
        """The groups in this block. The last block may be short."""
        return least(self.groups(shape) - block * self.block_size, self.block_size)

    def first_tile(self, place: Number) -> Number:
        """The Dst offset with which the kernel is launched for a group."""
        return place * self.footprint

    def channel(self, block: Number, place: Number, lane: Number) -> Number:
        """A lane past the last channel holds junk, and its result is dropped."""
        return (block * self.block_size + place) * self.lanes + lane


class TtnnSchedule(Schedule):
    """Like that of ttnn 0.81.1's max_pool2d with indices. docs/pooling.md lists what it rests on.

    Padding and unused rows are -inf. In a window that needs chunks, each of its rows is cut up by itself.
    """

    block_size = 1

    def chunks(self, shape: Shape) -> Number:
        return 1 if shape.window <= self.rows else shape.window_height * divide_up(shape.window_width, self.rows)

    def source(self, shape: Shape, output_h: Number, output_w: Number, chunk: Number, row: Number) -> Source:
        if shape.window <= self.rows:
            down, across = divmod(row, shape.window_width)
            held, labelled = choose(row < shape.window, across, NOWHERE), row < shape.window
        else:
            down, part = divmod(chunk, divide_up(shape.window_width, self.rows))
            across = part * self.rows + row
            # A short chunk leaves the rest of its page as it was, while the indices of all rows move on.
            held = choose(across < shape.window_width, across, across - _TTNN_PAGES * self.rows)
            labelled = row < shape.window_width
        vertical, horizontal = shape.vertical, shape.horizontal
        h = vertical.position(output_h, down)
        w = choose(held < 0, NOWHERE, horizontal.position(output_w, held))
        label = self.label(shape, h, horizontal.position(output_w, across))
        return Source(h, w, choose(labelled, label, _UNSET_INDEX))
