"""Where a logical element lies in Dst, and how its bits sit in the cell."""

from collections.abc import Callable
from typing import NamedTuple

from verifier.base.errors import choose
from verifier.base.formats import FORMATS, Format
from verifier.base.spellings import our_spelling
from verifier.chip.description import Chip
from verifier.machine.dst import raw, unraw
from verifier.spec.numbers import is_finite
from verifier.terms import Term, concat, const, ite
from verifier.terms.floats.fields import flip_representation

TILE_ROWS = 64  # Dst rows from one tile to the next, in either view.
COLUMNS = 16
FACES, FACE_ROWS = 4, 16
FACE = {(row, column) for row in range(FACE_ROWS) for column in range(COLUMNS)}  # A tile's first one.
# A spec sees these as two's complement. Dst holds a sign and a magnitude, and -0 stands for -2^31.
SIGN_MAGNITUDE = Format("sign_magnitude", 32, signed=True)
_ELEMENT_FORMATS = FORMATS | {SIGN_MAGNITUDE.name: SIGN_MAGNITUDE}


class Layout(NamedTuple):
    channels: int
    dst_row: Callable[[int, int], int]  # (row, channel // 16) -> Dst row within the tile

    def face_origin(self, face: int) -> tuple[int, int]:
        """The row and channel of a face's first element."""
        starts = ((row, half) for row in range(TILE_ROWS) for half in range(self.channels // COLUMNS))
        row, half = next(start for start in starts if self.dst_row(*start) == face * FACE_ROWS)
        return row, half * COLUMNS


LAYOUTS = {
    "tile": Layout(32, lambda row, half: row // 16 * 32 + half * 16 + row % 16),
    "row_major": Layout(32, lambda row, half: 2 * row + half),
    "lanes": Layout(64, lambda row, quarter: 4 * row + quarter),
    "dst": Layout(16, lambda row, _: row),
}


def format_named(name: str) -> Format:
    return choose("format", our_spelling(name), _ELEMENT_FORMATS)


def to_cell(value: Term, format: Format, old: Term, chip: Chip) -> Term:
    """The cell once an input has arrived in it. A narrow integer takes the low half and leaves the rest as it was."""
    if format is SIGN_MAGNITUDE:
        return flip_representation(value)
    if spare := old.width - format.width:
        return concat(value, const(0, spare)) if format.is_float else concat(old.bits(31, format.width), value)
    return unraw(value) if _reordered(format, chip) else value


def from_cell(cell: Term, format: Format, chip: Chip) -> Term:
    """The output that a cell holds. The packer takes a narrow format from the high half, and rounds a float."""
    if format is SIGN_MAGNITUDE:
        return flip_representation(cell)
    high = cell.bits(cell.width - 1, cell.width - format.width)
    if format.is_float and format.width < cell.width:  # To nearest, with halves away from zero.
        return ite(is_finite(high, format), high + cell.bit(cell.width - format.width - 1).zext(format.width), high)
    return raw(high) if _reordered(format, chip) else high


def _reordered(format: Format, chip: Chip) -> bool:
    """Cells are kept in a float's order of bits, but 16-bit integers are stored as they are."""
    return format.width == 16 and not format.is_float and "plain_dst" not in chip.features
