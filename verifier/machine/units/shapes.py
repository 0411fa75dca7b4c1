"""The shapes of the memories and registers that the units share."""

from typing import NamedTuple

LINE = 16  # The packers write L1 in aligned lines of so many bytes.
LINE_BITS = 8 * LINE

A, B = 0, 1
NAMES = ("SrcA", "SrcB")
ROWS, COLUMNS = 64, 16  # Of one bank.

ALL = 0xFFFFFFFF


def chosen(mask: int) -> list[int]:
    """The sources that an operand's two bits name."""
    return [source for source in (A, B) if mask >> source & 1]


class Bits(NamedTuple):
    """What a register of 32 bits holds."""

    value: int  # 0 where it is unset.
    unset: int = 0

    def merged(self, new: "Bits", mask: int) -> "Bits":
        return Bits(self.value & ~mask | new.value & mask, self.unset & ~mask | new.unset & mask)


UNSET = Bits(0, ALL)


class Field(NamedTuple):
    register: int
    high: int
    low: int

    @property
    def mask(self) -> int:
        return (2 << self.high) - (1 << self.low)

    def of(self, bits: int) -> int:
        return (bits & self.mask) >> self.low
