"""Circular buffers: what a manifest says of them, and where they lie in L1."""

from typing import Annotated, Literal, NamedTuple

from msgspec import UNSET, Meta, Struct, UnsetType

from verifier.base.errors import InputError, choose

FACE, TILE = 16, 32  # Rows and columns.
WORD_BYTES = 16  # The compute threads count addresses and sizes in these.
# What is free on both chips, above the firmware and the kernels' code.
FIRST_ADDRESS, END_ADDRESS = 0x20000, 0x16E000
MOST_BUFFERS = 64
COUNTERS = range(0xFFB40000, 0xFFB80000)  # The registers that count the pages pushed and popped,
COUNTER_STRIDE = 0x1000  # and the distance from one buffer's to the next one's.
_ALIGNMENT = 64


class Storage(NamedTuple):
    """A format in L1."""

    code: int  # In the vendor's `DataFormat`.
    bits: int
    shares_exponents: bool = False  # Each row of a face has one. They come first in a tile.


STORAGES = {
    "fp32": Storage(0, 32),
    "fp16": Storage(1, 16),
    "bf16": Storage(5, 16),
    "bfp8": Storage(6, 8, shares_exponents=True),
    "bfp4": Storage(7, 4, shares_exponents=True),
    "int32": Storage(8, 32),
    "uint16": Storage(9, 16),
    "uint32": Storage(24, 32),
}


class CircularBuffer(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    format: str
    pages: Annotated[int, Meta(ge=1, le=1 << 14)]
    # Those that the host allocates. While it is unset, it leaves the fingerprints of accepted findings alone.
    capacity: Annotated[int, Meta(ge=1)] | UnsetType = UNSET
    input: bool = False
    scratch: bool = False  # The kernel may write it, and nothing compares it.
    resident: bool = False  # It is in place from the start, as a shard is, so that it needs no wait.
    fill: float | None = None  # An input that holds this number throughout.
    page_bytes: Annotated[int, Meta(ge=WORD_BYTES, multiple_of=WORD_BYTES)] | None = None
    faces: Literal[1, 2, 4] = 4
    face_rows: Annotated[int, Meta(ge=1, le=FACE)] = FACE
    unpack_to_dst: bool = False
    shares: int | None = None  # The number of a buffer whose memory this one is another view of.
    name: Annotated[str, Meta(pattern=r"^([A-Za-z_][A-Za-z0-9_]*)?\Z")] = ""  # The kernel finds it as `dfb::NAME`.

    def checked(self) -> "CircularBuffer":
        if self.fill is not None and not self.input:
            raise InputError("`fill` is for a buffer with `input = true`")
        if self.storage.shares_exponents and (self.fill is not None or self.size < self.tile_bytes):
            raise InputError(f"a buffer in {self.format} holds whole tiles, and takes no `fill`")
        return self

    @property
    def storage(self) -> Storage:
        return choose("format", self.format, STORAGES)

    @property
    def tile_shape(self) -> tuple[int, int]:
        """The rows and columns that its faces cover."""
        return self.face_rows * (2 if self.faces > 2 else 1), TILE if self.faces > 1 else FACE

    def exponent_bytes(self, rows: int) -> int:
        return rounded_up(rows, WORD_BYTES) if self.storage.shares_exponents else 0

    def bytes_of(self, rows: int) -> int:
        """Of a tile whose faces have so many rows in all."""
        return self.exponent_bytes(rows) + rows * FACE * self.storage.bits // 8

    @property
    def tile_bytes(self) -> int:
        return rounded_up(self.bytes_of(self.faces * self.face_rows), WORD_BYTES)

    @property
    def page_size(self) -> int:
        return self.page_bytes or self.tile_bytes

    @property
    def size(self) -> int:
        return self.pages * self.page_size


def rounded_up(number: int, step: int) -> int:
    return -(-number // step) * step


def addresses(buffers: dict[int, CircularBuffer]) -> dict[int, int]:
    """As far apart as L1 allows, so that a write past the end of one buffer does not land in the next."""
    sizes = {number: rounded_up(b.size, _ALIGNMENT) for number, b in sorted(buffers.items()) if b.shares is None}
    spare = END_ADDRESS - FIRST_ADDRESS - sum(sizes.values())
    gap = spare // (len(sizes) + 1) // _ALIGNMENT * _ALIGNMENT
    if gap < _ALIGNMENT:
        raise InputError(f"the buffers take {sum(sizes.values()):,} bytes, and L1 has {END_ADDRESS - FIRST_ADDRESS:,}")
    placed, address = {}, FIRST_ADDRESS
    for number, size in sizes.items():
        placed[number] = address + gap
        address += gap + size
    return {number: placed[number if b.shares is None else b.shares] for number, b in buffers.items()}
