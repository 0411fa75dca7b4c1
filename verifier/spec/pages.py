"""Where the elements of a matrix lie in a circular buffer, and what their bits mean."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from verifier.base.errors import InputError, require_known
from verifier.base.formats import BF16, FORMATS, Format
from verifier.frontend.compute.buffers import FACE, CircularBuffer

LAYOUTS = ("tile", "row_major")


class _Half(Format):
    """Unlike the other float formats, it is not the top of an fp32 number."""

    def encode(self, number: float) -> int:
        try:
            return int.from_bytes(struct.pack(">e", float(number)))
        except OverflowError:
            return self.encode(number * float("inf"))

    def decode(self, bits: int) -> float:
        return float(struct.unpack(">e", bits.to_bytes(2))[0])


FP16 = _Half("fp16", 16, exponent_bits=5, signed=True)


def element_format(buffer: CircularBuffer) -> Format:
    """A spec sees the elements of a block format as the bf16 numbers that they stand for."""
    return BF16 if buffer.storage.shares_exponents else (FORMATS | {FP16.name: FP16})[buffer.format]


class Span(NamedTuple):
    """Elements of one row that lie side by side."""

    row: int
    channel: int
    length: int
    offset: int  # In bytes, from the start of the buffer.
    exponent_offset: int | None = None  # Of the exponent that they share, if they do.


class Window(NamedTuple):
    """A matrix in a buffer. Its tiles follow each other along a row of tiles first."""

    buffer: CircularBuffer
    rows: int | None = None  # By default, as many as fit.
    channels: int | None = None  # By default, those of one tile.
    layout: str = "tile"
    page: int = 0  # The first.
    stride: int | None = None  # For `row_major`: the elements from one row to the next, if more than its channels.

    def spans(self) -> list[Span]:
        require_known("layout", [self.layout], LAYOUTS)
        sizes = [size for size in (self.rows, self.channels, self.stride) if size is not None]
        if not all(type(number) is int for number in (*sizes, self.page)) or min([*sizes, self.page + 1]) < 1:
            raise InputError("rows, channels and stride must be whole numbers from 1, and the page one from 0")
        channels = self.channels or self.buffer.tile_shape[1]
        spans = []
        for span in self._tiles(channels) if self.layout == "tile" else self._rows(channels):
            if self.end_of(span) > self.buffer.size:
                raise InputError(
                    f"row {span.row} ends at byte {self.end_of(span):,} of a buffer of {self.buffer.size:,}"
                )
            spans.append(span)
        return spans

    def end_of(self, span: Span) -> int:
        return span.offset + span.length * self.buffer.storage.bits // 8

    @property
    def _start(self) -> int:
        return self.page * self.buffer.page_size

    def _rows(self, channels: int) -> Iterator[Span]:
        if self.buffer.storage.shares_exponents:
            raise InputError(f"a buffer in {self.buffer.format} holds only tiles")
        if (self.stride or channels) < channels:
            raise InputError(f"rows of {channels} channels overlap at a stride of {self.stride}")
        step = (self.stride or channels) * self.buffer.storage.bits // 8
        for row in range(self.rows or max((self.buffer.size - self._start) // step, 1)):
            yield Span(row, 0, channels, self._start + row * step)

    def _tiles(self, channels: int) -> Iterator[Span]:
        buffer = self.buffer
        height, width = buffer.tile_shape
        face_rows = buffer.faces * buffer.face_rows
        step, across = max(buffer.page_size, buffer.tile_bytes), -(-channels // width)
        for row in range(self.rows or max((buffer.size - self._start) // step // across, 1) * height):
            for channel in range(0, channels, FACE):
                tile = self._start + (row // height * across + channel // width) * step
                face = row % height // buffer.face_rows * (width // FACE) + channel % width // FACE
                number = face * buffer.face_rows + row % buffer.face_rows
                offset = tile + buffer.exponent_bytes(face_rows) + number * FACE * buffer.storage.bits // 8
                exponent = tile + number if buffer.storage.shares_exponents else None
                yield Span(row, channel, min(FACE, channels - channel), offset, exponent)


def whole(buffer: CircularBuffer) -> Window:
    """All of a buffer that no spec describes: as tiles if its pages are tiles, and else in short rows."""
    if buffer.page_bytes in (None, buffer.tile_bytes) or buffer.storage.shares_exponents:
        return Window(buffer)
    elements = buffer.size * 8 // buffer.storage.bits
    return Window(buffer, channels=next(width for width in (32, 16, 8, 4) if elements % width == 0), layout="row_major")
