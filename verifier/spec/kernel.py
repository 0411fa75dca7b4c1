"""The handle through which a spec places inputs, runs the kernel and makes claims about its outputs."""

from collections.abc import Callable, Iterable, Set

from verifier.base.errors import InputError, choose
from verifier.base.formats import UINT16, UINT32, Format
from verifier.machine.dst import PACKED, Dst, Position, area
from verifier.machine.machine import Machine
from verifier.spec.claims import Claim, Place, Problem
from verifier.spec.grid import At, Grid, as_name
from verifier.spec.layouts import (
    COLUMNS,
    FACE,
    FACE_ROWS,
    FACES,
    LAYOUTS,
    SIGN_MAGNITUDE,
    TILE_ROWS,
    format_named,
    from_cell,
    to_cell,
)
from verifier.spec.regions import Region, fresh_input, places_in
from verifier.spec.stating import Stating
from verifier.terms import Function, Term
from verifier.terms.floats.fma import multiply_add, multiply_add_ieee


class Kernel(Stating):
    """One call of a kernel. Declare all inputs first: the first `output` runs it."""

    def __init__(
        self,
        machine: Machine,
        run: Callable[[], None],
        format: Format,
        chunk: int | None = None,
        kept: Set[Position] = frozenset(),
    ) -> None:
        """An input leaves the `kept` cells as they are."""
        self.format = format
        self.index_format = UINT16 if format.width == 16 else UINT32
        self.first_chunk = not chunk
        self.problem = Problem(format, machine=machine, chunk=chunk)
        self.inputs: dict[str, Grid] = {}
        self.outputs: dict[str, Grid] = {}
        self.kept_tiles: set[int] = set()  # Those in which it may change only the outputs.
        self.changed: list[Position] = []  # The cells that it may have changed, once it has run.
        self.notes: list[str] = []
        self.unchanged_claims = 0  # Those among the claims that only say that a cell stays as it is.
        self.declares_first_faces = True  # Whether each input and output so far lies in the first face of a tile.
        # Set if the launcher steps through four faces. A spec of the first face then holds for each of them.
        self.declare_next_face: Callable[[], None] | None = None
        self._face = 0
        self._machine, self._run, self._ran, self._kept = machine, run, False, kept
        self._scratch: set[int] = set()
        self._declared: set[tuple[str, str, int]] = set()
        self._taken: dict[Position, str] = {}

    def input(
        self,
        name: str,
        tile: int,
        *,
        rows: int | None = None,
        channels: int | None = None,
        layout: str = "tile",
        format: Format | str | None = None,
        counts_from: int | None = None,
    ) -> Grid:
        """Fills a tile with arbitrary values. `counts_from` marks indices, which the fuzzer mostly makes increase."""
        if self._ran or not self._is_new("input", name):
            raise InputError(f"input '{name}' is declared {'after an output' if self._ran else 'twice'}")
        region = self._region(name, tile, rows, channels, layout, format, counts_from)
        dst, chip = self._machine.dst, self._machine.chip
        places, (terms, inputs, cells) = places_in(region), fresh_input(region, chip)
        if shared := [cell for cell in self._taken.keys() & cells.keys() if self._taken[cell] != name]:
            raise InputError(f"inputs '{self._taken[min(shared)]}' and '{name}' overlap in Dst row {min(shared)[0]}")
        self._taken |= dict.fromkeys(cells, name)
        if self._kept:
            kept = {at: place.cell for at, place in places.items() if place.cell in self._kept}
            terms = terms | {at: from_cell(dst.read(*cell), region.format, chip) for at, cell in kept.items()}
            inputs = {value: place for value, place in inputs.items() if place.cell not in self._kept}
        if self._kept or region.format.width < dst.bits:  # A narrow value leaves some of the old cell.
            cells = {p.cell: to_cell(value, p.format, dst.read(*p.cell), chip) for value, p in inputs.items()}
        self.problem.inputs.update(inputs)
        dst.fill(cells)
        for value in inputs if region.format is SIGN_MAGNITUDE else ():
            self.assume(value.ne(1 << 31), f"{name} is not -0")
        return self._record(self.inputs, places, terms)

    def name_all_cells(self, name: str, rows: int) -> None:
        """For a kernel with no spec: one input that takes the first rows of Dst, whatever the faces."""
        self.input(name, 0, rows=rows, layout="dst")
        self.declares_first_faces = True

    def output(
        self,
        name: str,
        tile: int,
        *,
        rows: int | None = None,
        channels: int | None = None,
        layout: str = "tile",
        format: Format | str | None = None,
    ) -> Grid:
        """What a tile holds after the call. `equivalent` and `chips-agree` compare exactly the outputs."""
        if not self._is_new("output", name):
            raise InputError(f"output '{name}' is declared twice")
        places = places_in(self._region(name, tile, rows, channels, layout, format, None))
        self.run()
        written = {(row % TILE_ROWS, column) for row, column in self.changed if row // TILE_ROWS == tile}
        if rows is None and written == FACE:
            raise InputError(
                f"the call writes only the first face of '{name}'. Check that face with `rows = 16, channels = 16`,"
                " or run all four through the vendor's launcher"
            )
        dst, chip = self._machine.dst, self._machine.chip
        terms = {at: from_cell(dst.read(*place.cell), place.format, chip) for at, place in places.items()}
        return self._record(self.outputs, places, terms)

    def packed(self, name: str, *, rows: int) -> Grid:
        """What the packer has written, in rows of 16."""
        return self.output(name, PACKED // TILE_ROWS, rows=rows, layout="dst")

    def keep_rest(self, property: str, output: Grid) -> None:
        """Claims that the kernel changes nothing in an output's tiles but the output itself."""
        tiles = {row // TILE_ROWS for row, _ in output.cells}
        self.kept_tiles |= tiles
        rest = [cell for cell in self.changed if cell[0] // TILE_ROWS in tiles and cell not in output.cells]
        if self._by_face:
            rest = [cell for cell in rest if cell[0] % TILE_ROWS // FACE_ROWS == self._face]
        self.claim_unchanged(property, rest)

    def claim_unchanged(self, property: str, cells: Iterable[Position]) -> None:
        for cell in cells:
            (place, now), (_, before) = self.cell(self._machine.dst, cell), self.cell(self._before, cell)
            self.problem.claims.append(Claim(as_name(property), now.eq(before), place, now, before))
            self.unchanged_claims += 1

    def guarded(self, cells: Iterable[Position]) -> list[Position]:
        """Those that must not change: all but the outputs, scratch tiles, and what no input takes of outputs' tiles."""
        outputs, output_tiles = self.output_cells, self.output_tiles
        rest = [cell for cell in cells if cell not in outputs and cell[0] // TILE_ROWS not in self._scratch]
        return [cell for cell in rest if cell in self._taken or cell[0] // TILE_ROWS not in output_tiles]

    @property
    def tiles(self) -> set[int]:
        """All that the spec names."""
        return {row // TILE_ROWS for row, _ in self.input_cells | self.output_cells} | self._scratch

    @property
    def input_cells(self) -> set[Position]:
        return set(self._taken)

    @property
    def output_cells(self) -> set[Position]:
        return {cell for grid in self.outputs.values() for cell in grid.cells}

    @property
    def output_tiles(self) -> set[int]:
        return {row // TILE_ROWS for row, _ in self.output_cells}

    @property
    def multiply_add(self) -> Function:
        """The chip's own a * b + c on fp32. It rounds to nearest even, and takes subnormals as zero."""
        chip = self._machine.chip
        if chip.register_bits != 32:
            raise InputError(f"{chip.name} has no fp32 arithmetic, so its float results cannot be stated exactly")
        return multiply_add_ieee if "ieee_specials" in chip.features else multiply_add

    def scratch(self, *tiles: int) -> None:
        """Lets the kernel change these tiles, and any input in them."""
        self._scratch.update(tiles)

    def run(self) -> None:
        if self._ran:
            return
        if self.declare_next_face and self._by_face and self._face + 1 < FACES:
            # Each face's spec stops here at its first output, so all inputs are in place when the last one runs it.
            self._face += 1
            self.declare_next_face()
            self._face -= 1
        else:
            self._ran, self._before = True, self._machine.dst.fork()
            self._run()
            cells = self._machine.dst.cells().items()
            self.changed = sorted(cell for cell, term in cells if term is not self._before.read(*cell))

    def cell(self, dst: Dst, cell: Position) -> tuple[Place, Term]:
        """A Dst cell that the spec does not name, read in the kernel's format."""
        value = from_cell(dst.read(*cell), self.format, self._machine.chip)
        return Place(*area(cell[0]), cell[1], self.format, cell), value

    @property
    def _by_face(self) -> bool:
        return self.declare_next_face is not None and self.declares_first_faces

    def _is_new(self, kind: str, name: str) -> bool:
        is_new = (kind, name, self._face) not in self._declared
        self._declared.add((kind, name, self._face))
        return is_new

    def _record(self, grids: dict[str, Grid], places: dict[At, Place], terms: dict[At, Term]) -> Grid:
        """The spec gets one face's elements, counted from 0. `grids` gets those of all faces, by their places."""
        grid = Grid(self.problem, places, terms)
        if not self._by_face:
            return grids.setdefault(grid.name, grid)
        rows, channels = max(places)
        grid.rows, grid.channels = range(rows + 1), range(channels + 1)
        faces = [grids[grid.name], grid] if grid.name in grids else [grid]
        elements = sorted(((face.places[at], face[at]) for face in faces for at in face), key=lambda e: e[0][:3])
        whole = {(place.row, place.channel): place for place, _ in elements}
        grids[grid.name] = Grid(self.problem, whole, dict(zip(whole, [term for _, term in elements], strict=True)))
        return grid

    def _region(
        self,
        name: str,
        tile: int,
        rows: int | None,
        channels: int | None,
        layout: str,
        format: Format | str | None,
        counts_from: int | None,
    ) -> Region:
        widest, dst_row = choose("layout", layout, LAYOUTS)
        rows, channels = 32 if rows is None else rows, widest if channels is None else channels
        if not all(type(number) is int for number in (tile, rows, channels)):
            raise InputError(
                f"'{name}' needs whole numbers for its tile, rows and channels: {tile!r}, {rows!r}, {channels!r}"
            )
        if rows < 1 or not 1 <= channels <= widest:
            raise InputError(f"'{name}' needs at least 1 row and 1 to {widest} channels, not {rows} and {channels}")
        first = tile * TILE_ROWS
        last = first + dst_row(rows - 1, (channels - 1) // COLUMNS)
        if first != PACKED and (first < 0 or last >= self._machine.dst.rows):
            raise InputError(f"'{name}' takes Dst rows {first} to {last}, but Dst has {self._machine.dst.rows} rows")
        in_first_face = first != PACKED and last - first < FACE_ROWS
        if self._by_face and not in_first_face and (self._ran or self._face):
            raise InputError(f"'{name}' reaches past one face, but the inputs do not: set `faces = 1`")
        self.declares_first_faces &= in_first_face
        kind = format_named(format) if isinstance(format, str) else format or self.format
        if kind.width > self.format.width:
            raise InputError(f"{kind.name} does not fit the 16-bit Dst that the format {self.format.name} selects")
        return Region(name, first, self._face, rows, channels, layout, kind, counts_from)
