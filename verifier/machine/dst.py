"""Dst: one storage, seen as rows of 16-bit or of 32-bit cells."""

from collections import Counter
from copy import copy

from verifier.base.program import Word
from verifier.chip.description import Chip
from verifier.terms import Term, concat, const, var

Position = tuple[int, int]  # Row and column.
# What the packer writes is kept as rows from this one on, so that whatever compares or traces cells covers it too.
PACKED = 1 << 20


def area(row: int) -> tuple[str, int]:
    """The name of the storage that holds a row, and the row's number in it."""
    return ("dst", row) if row < PACKED else ("packed", row - PACKED)


def cell_name(row: int, column: int) -> str:
    name, row = area(row)
    return f"{name}[{row}][{column}]"


def raw(cell: Term) -> Term:
    """The bits as Dst holds them, with the mantissa above the exponent. Only a 32-bit cell's upper half moves."""
    low = cell.width - 16
    upper = concat(cell.sign, cell.bits(low + 6, low), cell.bits(low + 14, low + 7))
    return concat(upper, cell.bits(15, 0)) if low else upper


def unraw(stored: Term) -> Term:
    """The inverse of `raw`: the logical cell whose stored bits are these."""
    low = stored.width - 16
    upper = concat(stored.sign, stored.bits(low + 7, low), stored.bits(low + 14, low + 8))
    return concat(upper, stored.bits(15, 0)) if low else upper


class Dst:
    """Cells are logical (plain bf16 or fp32 patterns) and kept at the kernel's own width, so that terms stay whole.

    A 32-bit row is two 16-bit rows, eight apart: its upper halves, then its lower halves.
    """

    def __init__(self, chip: Chip, bits: int, prefix: str = "", *, zeroed: bool = False) -> None:
        self.bits = bits
        self.rows = chip.dst_rows * 16 // bits
        self.columns = chip.dst_columns
        self.visited: dict[int, Word] = {}  # The first row of each load and store so far.
        # With this set, a 16-bit access takes the upper half of a 32-bit cell, and a store garbles the lower half.
        self.debug_bit_11 = False
        self._zeroed = zeroed
        self.forget(prefix)

    def forget(self, prefix: str) -> None:
        """Makes every cell arbitrary again, under new names."""
        self._prefix = prefix
        self.garbled: Counter[Position] = Counter()  # How often each cell has been.
        self._cells: dict[Position, Term] = {}

    def fork(self) -> "Dst":
        twin = copy(self)
        twin._cells, twin.visited, twin.garbled = self.cells(), dict(self.visited), self.garbled.copy()
        return twin

    def cells(self) -> dict[Position, Term]:
        """Each cell written so far."""
        return dict(self._cells)

    def differences(self, other: "Dst") -> set[Position]:
        """The cells, written in either, that do not hold the very same term in both."""
        return {cell for cell in {*self._cells, *other._cells} if self.read(*cell) is not other.read(*cell)}

    def read(self, row: int, column: int) -> Term:
        cell = self._cells.get((row, column))
        if cell is not None:
            return cell
        self._check(row, column)
        return const(0, self.bits) if self._zeroed else var(self._prefix + cell_name(row, column), self.bits)

    def write(self, row: int, column: int, cell: Term) -> None:
        self._check(row, column)
        if cell.width != self.bits:
            raise TypeError(f"a Dst cell has {self.bits} bits here, not {cell.width}")
        self._cells[row, column] = cell

    def update(self, cells: dict[Position, Term]) -> None:
        for position, cell in cells.items():
            self.write(*position, cell)

    def fill(self, cells: dict[Position, Term]) -> None:
        """As `update`, for whole tiles whose places and widths are known to be right."""
        self._cells |= cells

    def _check(self, row: int, column: int) -> None:
        if not ((0 <= row < self.rows or row >= PACKED) and 0 <= column < self.columns):
            raise IndexError(f"Dst has {self.rows} rows of {self.columns} cells, and none at [{row}][{column}]")

    def load(self, bits: int, row: int, column: int) -> Term:
        """A cell of either view."""
        if bits == self.bits:
            return self.read(row, column)
        if bits == 32:
            return concat(self.read(_upper_row(row), column), raw(self.read(_upper_row(row) + 8, column)))
        if self.debug_bit_11:
            return self.read(row, column).bits(31, 16)
        whole = self.read(whole_row(row), column)
        return unraw(whole.bits(15, 0)) if row & 8 else whole.bits(31, 16)

    def stored(self, row: int, column: int, cell: Term) -> dict[Position, Term]:
        """The writes that put a cell of either view in its place."""
        if cell.width == self.bits:
            return {(row, column): cell}
        if cell.width == 32:
            upper = _upper_row(row)
            return {(upper, column): cell.bits(31, 16), (upper + 8, column): unraw(cell.bits(15, 0))}
        if self.debug_bit_11:
            self.garbled[row, column] += 1
            garbage = var(f"garbage {self.garbled[row, column]} in {cell_name(row, column)}", 16)
            return {(row, column): concat(cell, garbage)}
        whole = self.read(whole_row(row), column)
        halves = (whole.bits(31, 16), raw(cell)) if row & 8 else (cell, whole.bits(15, 0))
        return {(whole_row(row), column): concat(*halves)}


def _upper_row(row: int) -> int:
    return row // 8 * 16 + row % 8


def whole_row(row: int) -> int:
    return row // 16 * 8 + row % 8
