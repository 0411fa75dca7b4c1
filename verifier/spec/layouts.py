"""Where a logical element lies in Dst, and how its bits sit in the cell."""

from collections.abc import Callable
from typing import NamedTuple

from verifier.errors import InputError
from verifier.formats import Format
from verifier.machine.dst import raw, unraw
from verifier.terms import Term, concat, const

TILE_ROWS = 64  # Dst rows from one tile to the next, in either view.
COLUMNS = 16


class Layout(NamedTuple):
    channels: int
    dst_row: Callable[[int, int], int]  # (row, channel // 16) -> Dst row within the tile


LAYOUTS = {
    "tile": Layout(32, lambda row, half: row // 16 * 32 + half * 16 + row % 16),
    "row_major": Layout(32, lambda row, half: 2 * row + half),
    "lanes": Layout(64, lambda row, quarter: 4 * row + quarter),
    "dst": Layout(16, lambda row, _: row),
}


def _spare_bits(format: Format, dst_bits: int) -> int:
    if format.width > dst_bits:
        raise InputError(f"{format.name} does not fit a Dst of {dst_bits} bits")
    return dst_bits - format.width


def to_cell(value: Term, format: Format, dst_bits: int) -> Term:
    """In a wider cell, a float takes the high bits and an integer the low ones; the rest is zero."""
    if spare := _spare_bits(format, dst_bits):
        return concat(value, const(0, spare)) if format.is_float else value.zext(dst_bits)
    return unraw(value) if dst_bits == 16 and not format.is_float else value


def from_cell(cell: Term, format: Format) -> Term:
    if spare := _spare_bits(format, cell.width):
        return cell.bits(cell.width - 1, spare) if format.is_float else cell.bits(format.width - 1, 0)
    return raw(cell) if cell.width == 16 and not format.is_float else cell
