"""SrcA and SrcB: two banks each, which an unpacker and the matrix unit hand back and forth."""

from collections.abc import Sequence

from verifier.machine.core.ordering import Moment, Races, Watched
from verifier.machine.units.formats import SOURCE_BITS
from verifier.machine.units.shapes import COLUMNS
from verifier.terms import Term, const, var
from verifier.terms.origin import Origin


class Bank:
    def __init__(self, races: Races, name: str, prefix: str, *, zeroed: bool) -> None:
        self.name = name
        self._unknown = f"{prefix}{name}", Origin.STATE  # Of the cells that hold no filling.
        self.is_given = False  # To the matrix unit.
        self.handed: Moment | None = None  # When it last changed hands.
        self.format = Watched(races, f"the format of {name}", 0 if zeroed else None)
        self.watch = Watched(races, name)
        self._rows: dict[int, list[Term]] = {}
        self._filling: int | None = 0 if zeroed else None

    def fill(self, bits: int) -> None:
        self._rows, self._filling = {}, bits

    def spoil(self, name: str) -> None:
        self._rows, self._filling, self._unknown = {}, None, (name, Origin.UNSPECIFIED)

    def row(self, row: int) -> list[Term]:
        if row not in self._rows:
            if self._filling is None:
                name, origin = self._unknown
                self._rows[row] = [var(f"{name}[{row}][{column}]", SOURCE_BITS, origin) for column in range(COLUMNS)]
            else:
                self._rows[row] = [const(self._filling, SOURCE_BITS)] * COLUMNS
        return self._rows[row]

    def set_row(self, row: int, cells: Sequence[Term]) -> None:
        """The first columns, or all."""
        self._rows[row] = [*cells, *(self.row(row)[len(cells) :] if len(cells) < COLUMNS else ())]

    def set_cell(self, row: int, column: int, cell: Term) -> None:
        self.row(row)[column] = cell


class Source:
    def __init__(self, races: Races, name: str, prefix: str, *, zeroed: bool) -> None:
        self.banks = [Bank(races, f"{name} bank {number}", prefix, zeroed=zeroed) for number in range(2)]
        self.unpacker_choice = Watched(races, f"the unpacker's choice of a bank of {name}", 0)
        self.matrix_choice = Watched(races, f"the matrix unit's choice of a bank of {name}", 0)

    @property
    def unpacker_bank(self) -> Bank:
        bank: Bank = self.banks[self.unpacker_choice.value]
        return bank

    @property
    def matrix_bank(self) -> Bank:
        bank: Bank = self.banks[self.matrix_choice.value]
        return bank
