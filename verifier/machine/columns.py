"""Runs all columns of lanes for the price of one.

Few instructions move data from one column to another. So each value that a run starts from is replaced by a variable
that names only its place within its column. Columns that do the same then hold the same terms, and `lanewise` builds
those once. In the end each result becomes a function of its own column's values.
"""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from itertools import chain, groupby, starmap
from typing import NamedTuple

from msgspec.structs import replace

from verifier.base.errors import UnsupportedError
from verifier.base.program import Stream
from verifier.chip.description import Chip
from verifier.machine.dst import Dst, Position
from verifier.machine.machine import Machine
from verifier.machine.operation import Unfold
from verifier.machine.records import Step
from verifier.machine.state import Vector
from verifier.terms import FALSE, Term, substitute, var, variables, walk
from verifier.terms.inlining import ColumnFunction, inline
from verifier.terms.term import memo

_ROWS = 4  # Of lanes.
_RUNS_KEPT, _LONGEST_KEPT = 32, 4096


class Columns:
    """What the variables of one folded run stand for."""

    def __init__(self, chip: Chip) -> None:
        self._count = chip.lanes // _ROWS
        self._cells_wide = chip.dst_columns // self._count
        self._meanings: list[dict[Term, Term]] = [{} for _ in range(self._count)]

    def fold_vector(self, name: str, terms: Vector) -> Vector:
        return tuple(
            [self._fold(f"{name} {at // self._count}", at % self._count, term) for at, term in enumerate(terms)]
        )

    def fold_cell(self, row: int, column: int, term: Term) -> Term:
        return self._fold(f"cell {row} {column % self._cells_wide}", column // self._cells_wide, term)

    def fold_like(self, found: dict[Position, Term], real: Dst) -> bool:
        """Whether `fold_cell` would give these terms for the real cells. It is quicker, since it names nothing."""
        cells = list(starmap(real.read, found))
        if any(cell.value != folded.value for cell, folded in zip(cells, found.values(), strict=True)):
            return False
        for (_, column), folded, cell in zip(found, found.values(), cells, strict=True):
            self._meanings[column // self._cells_wide][folded] = cell
        return True

    def _fold(self, place: str, column: int, term: Term) -> Term:
        if term.value is not None:
            return term
        variable = var(f"any column's {place}", term.width)
        self._meanings[column][variable] = term
        return variable

    def _placed(self, vectors: Iterable[Vector], cells: dict[Position, Term]) -> Iterator[tuple[int, Term]]:
        """Each lane and then each cell, with its column."""
        yield from ((at % self._count, term) for terms in vectors for at, term in enumerate(terms))
        yield from ((column // self._cells_wide, term) for (_, column), term in cells.items())

    def unfolded(
        self, vectors: dict[str, Vector], cells: dict[Position, Term], functions: dict[Term, ColumnFunction]
    ) -> Iterator[Term]:
        for column, term in self._placed(vectors.values(), cells):
            meaning = self._meanings[column]
            if term.op:
                parameters = functions[term].definition[0]
                yield functions[term].of(tuple(map(meaning.get, parameters, parameters)))
            else:
                yield meaning.get(term, term)

    def write_out(self, steps: Sequence[Step], wanted: Container[Term] | None) -> Iterator[Term]:
        """All that the steps wrote. Columns that hold none of the wanted variables are left blank."""
        placed = [pair for step in steps for pair in self._placed(step.writes.values(), step.cells)]
        real: dict[tuple[int, Term], Term] = {}
        for column, meaning in enumerate(self._meanings):
            if wanted is None or any(variable in wanted for variable in variables(meaning.values())):
                own = [pair for pair in placed if pair[0] == column]
                values = dict(zip(meaning, inline(list(meaning.values())), strict=True))
                real.update(zip(own, substitute([term for _, term in own], values), strict=True))
        return (real.get(pair, FALSE) for pair in placed)


def _functions(results: Sequence[Term]) -> dict[Term, ColumnFunction]:
    order = walk(results)
    inputs = sorted((term for term in order if term.name), key=lambda variable: variable.name)
    reads = {variable: 1 << number for number, variable in enumerate(inputs)}  # Sets of inputs, as bits.
    for term in order:
        mask = reads.get(term, 0)
        for arg in term.args:
            mask |= reads[arg]
        reads[term] = mask
    return {term: ColumnFunction(list(_chosen(inputs, reads[term])), term) for term in set(results) if term.op}


def _chosen(inputs: Sequence[Term], mask: int) -> Iterator[Term]:
    while mask:
        yield inputs[(mask & -mask).bit_length() - 1]
        mask &= mask - 1


def _refilled(
    vectors: dict[str, Vector], cells: dict[Position, Term], terms: Iterator[Term]
) -> tuple[dict[str, Vector], dict[Position, Term]]:
    return {name: tuple([next(terms) for _ in old]) for name, old in vectors.items()}, {c: next(terms) for c in cells}


class _FoldedDst(Dst):
    """Holds only what the run writes."""

    def __init__(self, chip: Chip, real: Dst, columns: Columns) -> None:
        super().__init__(chip, real.bits)
        self.visited, self.garbled, self.debug_bit_11 = real.visited, real.garbled, real.debug_bit_11
        self.found: dict[Position, Term] = {}  # The cells that it has read from the real Dst, folded.
        self._real, self._folding = real, columns

    def folds_to(self, found: dict[Position, Term]) -> bool:
        return self._folding.fold_like(found, self._real)

    def read(self, row: int, column: int) -> Term:
        cell = self._cells.get((row, column))
        if cell is None:
            cell = self.found[row, column] = self._folding.fold_cell(row, column, self._real.read(row, column))
        return cell


class _FoldedRun(NamedTuple):
    finished: Machine
    found: dict[Position, Term]
    written: dict[str, Vector]
    functions: dict[Term, ColumnFunction]  # For all that it wrote.


# The latest ones, by how they began. A kernel runs again for each kernel and chip that is compared with it.
_runs: dict[Hashable, _FoldedRun] = memo()


def run_folded(machine: Machine, stream: Stream) -> None:
    """As `machine.run`. Its steps then need `real_steps` before their terms are looked at."""
    twin, columns = machine.fork(), Columns(machine.chip)
    twin.forget_uses()
    twin.state.vectors = {name: columns.fold_vector(name, terms) for name, terms in machine.state.vectors.items()}
    twin.dst, twin.folded = _FoldedDst(machine.chip, twin.dst, columns), True
    try:
        run = _recalled_or_run(twin, twin.dst, stream)
    except (Unfold, UnsupportedError):  # With the real values, what was not supported may be.
        _write_out_state(machine)
        machine.run(stream)
        return
    cells = run.finished.dst.cells()
    written, cells = _refilled(run.written, cells, columns.unfolded(run.written, cells, run.functions))
    machine.steps += [replace(step, columns=columns) for step in run.finished.steps[len(machine.steps) :]]
    machine.catch_up_with(run.finished)
    machine.dst.fill(cells)
    machine.state.vectors = machine.state.vectors | written


def _recalled_or_run(twin: Machine, dst: _FoldedDst, stream: Stream) -> _FoldedRun:
    start, draws, key = dict(twin.state.vectors), twin.state.draws, (twin.situation(), tuple(stream))
    known = _runs.get(key)
    if known and dst.folds_to(known.found):
        return known
    twin.run(stream)
    written = {name: terms for name, terms in twin.state.vectors.items() if terms != start[name]}
    run = _FoldedRun(twin, dst.found, written, _functions([*chain(*written.values()), *dst.cells().values()]))
    # A draw is named after its own machine, and a watcher must see each run.
    if twin.state.draws == draws and not twin.after_execute and len(stream) <= _LONGEST_KEPT:
        _runs[key] = run
        if len(_runs) > _RUNS_KEPT:
            del _runs[next(iter(_runs))]
    return run


def _write_out_state(machine: Machine) -> None:
    vectors, cells = machine.state.vectors, machine.dst.cells()
    machine.state.vectors, cells = _refilled(vectors, cells, iter(inline([*chain(*vectors.values(), cells.values())])))
    machine.dst.fill(cells)


def real_steps(steps: Sequence[Step], wanted: Container[Term] | None = None) -> Iterator[Step]:
    """With the terms that a plain run gives, at least in the columns that hold the wanted variables."""
    for columns, run in groupby(steps, lambda step: step.columns):
        own = list(run)
        terms = columns.write_out(own, wanted) if columns else None
        for step in own:
            writes, cells = _refilled(step.writes, step.cells, terms) if terms else (step.writes, step.cells)
            yield replace(step, writes=writes, cells=cells, columns=None)
