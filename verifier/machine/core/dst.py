"""The Dst of a whole core: either view at any time, with a flag on each row that marks it as cleared."""

from collections.abc import Iterable, Sequence
from copy import copy

from verifier.chip.description import Chip
from verifier.machine.dst import Dst, Position, raw, unraw
from verifier.machine.units.elementwise import elementwise
from verifier.terms import Term, concat, const, var
from verifier.terms.origin import Origin

UPPER_HALVES = "debug bit 11"  # It turns each 16-bit access into one of a 32-bit cell, whose lower half it may spoil.
_LOWER = 8  # The lower halves of a 32-bit row lie so many rows further on.


@elementwise
def _joined(upper: Term, lower: Term) -> Term:
    return concat(upper, raw(lower))


@elementwise
def _half(cell: Term, *, lower: bool) -> Term:
    return unraw(cell.bits(15, 0)) if lower else cell.bits(31, 16)


class CoreDst(Dst):
    """A pair of stored rows is kept in the view that last used it. A cell's width tells its view.

    `bits` is only the view in which the vector unit's default format lies.
    """

    def __init__(self, chip: Chip, prefix: str, *, zeroed: bool) -> None:
        super().__init__(chip, 16, prefix, zeroed=zeroed)
        self.remapped = self.swizzled = False
        # Each stored row that is marked as cleared, with the number of the clearing.
        self._cleared = dict.fromkeys(range(self.rows), 0) if zeroed else {}
        self._clearings = 0
        self._pairs: dict[int, list[list[Term]]] = {}  # By the upper row: one row of 32-bit cells, or two of 16.

    def fork(self) -> "CoreDst":
        twin = copy(self)
        twin._cleared, twin._pairs = dict(self._cleared), dict(self._pairs)
        return twin

    def place(self, bits: int, row: int, *, swizzle: bool = True) -> int:
        """The stored row that holds a row of either view, or its upper halves."""
        row %= self.rows
        if self.remapped:
            row = row & 0x3C7 | (row & 0x30) >> 1 | (row & 0x08) << 2
        if bits == 16:
            return row
        if self.swizzled and swizzle:
            row = row & 0x3F3 ^ (row & 0x18) >> 1 ^ (row & 0x04) << 1
        return (row & 0x1F8) << 1 | row & 0x207

    def places(self, bits: int, row: int) -> tuple[int, ...]:
        place = self.place(bits, row)
        return (place,) if bits == 16 else (place, place + _LOWER)

    def is_cleared(self, bits: int, row: int) -> bool:
        return self.place(bits, row) in self._cleared

    def clear(self, places: Iterable[int]) -> None:
        self._clearings += 1
        self._cleared.update(dict.fromkeys(places, self._clearings))

    def reveal(self, places: Iterable[int]) -> None:
        for place in places:
            self._cleared.pop(place, None)

    def row(self, bits: int, row: int) -> list[Term]:
        """As the matrix unit and the packers read it."""
        place = self.place(bits, row)
        return [const(0, bits)] * self.columns if place in self._cleared else self._held(bits, place)

    def set_row(self, row: int, cells: Sequence[Term]) -> None:
        """The first columns, or all."""
        bits = cells[0].width
        rest = self._beneath(bits, row)[len(cells) :] if len(cells) < self.columns else []
        self._hold(self.place(bits, row), [*cells, *rest])

    def read(self, row: int, column: int) -> Term:
        return self.load(self.bits, row, column)

    def load(self, bits: int, row: int, column: int) -> Term:
        return (self.row(bits, row) if self._zeroed else self._beneath(bits, row))[column]

    def stored(self, row: int, column: int, cell: Term) -> dict[Position, Term]:
        return {(row, column): cell}

    def update(self, cells: dict[Position, Term]) -> None:
        rows: dict[tuple[int, int], list[Term]] = {}
        for (row, column), cell in cells.items():
            if (cell.width, row) not in rows:
                rows[cell.width, row] = list(self._beneath(cell.width, row))
            rows[cell.width, row][column] = cell
        for (bits, row), new in rows.items():
            self._hold(self.place(bits, row), new)

    def _beneath(self, bits: int, row: int) -> list[Term]:
        """The documents leave open what a cleared row gives the vector unit, or keeps beside a partial write."""
        place = self.place(bits, row)
        if self._zeroed or place not in self._cleared:
            return self._held(bits, place)
        name = f"{self._prefix}clearing {self._cleared[place]} of dst[{place}]"
        return [var(f"{name}[{column}]", bits, Origin.UNSPECIFIED) for column in range(self.columns)]

    def _hold(self, place: int, cells: list[Term]) -> None:
        upper = place & ~_LOWER
        if cells[0].width == 32:
            self._pairs[upper] = [cells]
        else:
            other = self._held(16, place ^ _LOWER)
            self._pairs[upper] = [cells, other] if place == upper else [other, cells]
        self._cleared.pop(place, None)

    def _held(self, bits: int, place: int) -> list[Term]:
        upper = place & ~_LOWER
        pair = self._pairs.get(upper)
        if pair is None:
            pair = [self._initial(bits, row) for row in (upper, upper + _LOWER)[: 32 // bits]]
        elif bits == 32 and len(pair) == 2:
            pair = [_joined(*pair)]
        elif bits == 16 and len(pair) == 1:
            pair = [_half(pair[0], lower=False), _half(pair[0], lower=True)]
        self._pairs[upper] = pair
        return pair[place != upper]

    def _initial(self, bits: int, place: int) -> list[Term]:
        if self._zeroed:
            return [const(0, bits)] * self.columns
        return [var(f"{self._prefix}dst[{place}][{column}]", bits) for column in range(self.columns)]
