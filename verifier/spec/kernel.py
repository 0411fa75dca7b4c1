"""The handle through which a spec places inputs, runs the kernel and makes claims about its outputs."""

from collections.abc import Callable, Iterator

from verifier.claims import Claim, Place, Problem
from verifier.errors import InputError, unknown_name
from verifier.formats import UINT16, UINT32, Format, format_named
from verifier.machine.machine import Machine
from verifier.spec.layouts import COLUMNS, LAYOUTS, TILE_ROWS, from_cell, to_cell
from verifier.terms import TRUE, Term, var

At = tuple[int, int]  # Row and channel.


class Grid:
    """A named input or output. `grid[row, channel]` is a term, and iterating gives every (row, channel)."""

    def __init__(self, problem: Problem, places: dict[At, Place], terms: dict[At, Term]) -> None:
        self._problem, self.places, self._terms = problem, places, terms
        last = places[max(places)]
        self.name, self.format = last.name, last.format
        self.rows, self.channels = range(last.row + 1), range(last.channel + 1)

    def __getitem__(self, at: At) -> Term:
        return self._terms[at]

    def __iter__(self) -> Iterator[At]:
        return iter(self._terms)

    def column(self, channel: int) -> list[Term]:
        return [self._terms[row, channel] for row in self.rows]

    def row(self, row: int) -> list[Term]:
        return [self._terms[row, channel] for channel in self.channels]

    def claim(self, property: str, at: At, holds: Term, *, expected: Term | None = None) -> None:
        """Claims that a condition holds. If it does not, the report shows this element, beside `expected`."""
        self._problem.claims.append(Claim(property, TRUE.like(holds), self.places[at], self[at], expected))

    def expect(self, property: str, at: At, expected: Term | int) -> None:
        """Claims that this element has exactly these bits."""
        self.claim(property, at, self[at].eq(expected), expected=self[at].like(expected))


class Kernel:
    """One call of a kernel. Declare all inputs first: the first `output` runs it."""

    def __init__(self, machine: Machine, run: Callable[[], None], format: Format, chunk: int | None = None) -> None:
        self.format = format
        self.index_format = UINT16 if format.width == 16 else UINT32
        self.first_chunk = not chunk
        self.problem = Problem(format, machine=machine, chunk=chunk)
        self.inputs: dict[str, Grid] = {}
        self.outputs: dict[str, Grid] = {}
        self.tiles: set[int] = set()  # Those that the kernel may change.
        self.notes: list[str] = []
        self._machine, self._run, self._ran = machine, run, False
        self._taken: dict[tuple[int, int], str] = {}

    def input(
        self,
        name: str,
        tile: int,
        *,
        rows: int = 32,
        channels: int | None = None,
        layout: str = "tile",
        format: Format | str | None = None,
        counts_from: int | None = None,
    ) -> Grid:
        """Fills a tile with arbitrary values. `counts_from` marks indices, which the fuzzer mostly makes increase."""
        if self._ran or name in self.inputs:
            raise InputError(f"input '{name}' is declared {'after an output' if self._ran else 'twice'}")
        places = self._places(name, tile, rows, channels, layout, format, counts_from)
        terms = {}
        for (row, channel), place in places.items():
            if self._taken.setdefault(place.cell, name) != name:
                raise InputError(f"inputs '{self._taken[place.cell]}' and '{name}' overlap in Dst row {place.cell[0]}")
            terms[row, channel] = value = var(f"{name}[{row}][{channel}]", place.format.width)
            self.problem.inputs[value] = place
            self._machine.dst.write(*place.cell, to_cell(value, place.format, self.format.width))
        return self.inputs.setdefault(name, Grid(self.problem, places, terms))

    def output(
        self,
        name: str,
        tile: int,
        *,
        rows: int = 32,
        channels: int | None = None,
        layout: str = "tile",
        format: Format | str | None = None,
    ) -> Grid:
        """What a tile holds after the call. `equivalent` and `chips-agree` compare exactly the outputs."""
        if name in self.outputs:
            raise InputError(f"output '{name}' is declared twice")
        places = self._places(name, tile, rows, channels, layout, format, None)
        self.run()
        terms = {at: from_cell(self._machine.dst.read(*place.cell), place.format) for at, place in places.items()}
        return self.outputs.setdefault(name, Grid(self.problem, places, terms))

    def scratch(self, *tiles: int) -> None:
        """Lets the kernel change more tiles than those of its inputs and outputs."""
        self.tiles.update(tiles)

    def assume(self, condition: Term, text: str) -> None:
        """Narrows the inputs for every property. Each verdict lists the text."""
        self.problem.assumptions.append(TRUE.like(condition))
        if text not in self.notes:
            self.notes.append(text)

    def run(self) -> None:
        if not self._ran:
            self._ran = True
            self._run()

    def cell(self, machine: Machine, cell: tuple[int, int]) -> tuple[Place, Term]:
        """A Dst cell that the spec does not name, read in the kernel's format."""
        return Place("dst", *cell, self.format, cell), from_cell(machine.dst.read(*cell), self.format)

    def _places(
        self,
        name: str,
        tile: int,
        rows: int,
        channels: int | None,
        layout: str,
        format: Format | str | None,
        counts_from: int | None,
    ) -> dict[At, Place]:
        if layout not in LAYOUTS:
            raise InputError(unknown_name("layout", layout, LAYOUTS))
        widest, dst_row = LAYOUTS[layout]
        channels = widest if channels is None else channels
        if not all(type(number) is int for number in (tile, rows, channels)):
            raise InputError(
                f"'{name}' needs whole numbers for its tile, rows and channels: {tile!r}, {rows!r}, {channels!r}"
            )
        if rows < 1 or not 1 <= channels <= widest:
            raise InputError(f"'{name}' needs at least 1 row and 1 to {widest} channels, not {rows} and {channels}")
        first = tile * TILE_ROWS
        last = first + dst_row(rows - 1, (channels - 1) // COLUMNS)
        if first < 0 or last >= self._machine.dst.rows:
            raise InputError(f"'{name}' takes Dst rows {first} to {last}, but Dst has {self._machine.dst.rows} rows")
        self.tiles.update(range(tile, last // TILE_ROWS + 1))
        kind = format_named(format) if isinstance(format, str) else format or self.format
        return {
            (row, channel): Place(
                name,
                row,
                channel,
                kind,
                (first + dst_row(row, channel // COLUMNS), channel % COLUMNS),
                None if counts_from is None else counts_from + row,
            )
            for row in range(rows)
            for channel in range(channels)
        }
