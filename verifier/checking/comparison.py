"""Compares two runs output by output, and says where and when they differ."""

from collections.abc import Container, Iterator
from itertools import groupby
from typing import Any

from verifier.checking.execution import Execution
from verifier.checking.ties import Ties
from verifier.claims import Claim
from verifier.deciding.ledger import SCRATCH, Ledger
from verifier.errors import InputError
from verifier.machine.dst import PACKED, Position
from verifier.results import Part
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import TRUE, Term, variables

Writers = dict[str, set[str]]  # For each Dst row, the kernels that change it.


def add_claims(property: str, own: Execution, other: Execution, writers: Writers, *, with_scratch: bool) -> None:
    problem, outputs = own.kernel.problem, own.kernel.outputs
    names = [run.subject.kernel if property == "equivalent" else run.subject.chip.name for run in (other, own)]
    problem.sides[property] = problem.sides[SCRATCH] = names[0], names[1]
    problem.inputs = other.kernel.problem.inputs | problem.inputs
    known = set(problem.assumptions)
    problem.assumptions += [term for term in other.kernel.problem.assumptions if term not in known]
    for name, grid in outputs.items():
        theirs = other.kernel.outputs.get(name)
        if theirs is None or theirs.format != grid.format:
            raise InputError(f"{names[0]} has no {grid.format.name} output '{name}'; set `chips_agree = false`")
        for at in grid:
            if at in theirs.places:
                problem.claims.append(
                    Claim(property, grid[at].eq(theirs[at]), grid.places[at], grid[at], theirs[at], part=name)
                )
    if outputs and not with_scratch:
        return
    changed = {name: set(run.changed) for name, run in zip(names, (other, own), strict=True)}
    cells = sorted({*own.changed, *other.changed} - _declared(own))
    for cell in cells:
        (place, ours), (_, theirs_term) = own.kernel.cell(own.machine, cell), own.kernel.cell(other.machine, cell)
        row = str(cell[0])
        writers.setdefault(row, set()).update(name for name in names if cell in changed[name])
        problem.claims.append(
            Claim(SCRATCH if outputs else property, ours.eq(theirs_term), place, ours, theirs_term, part=row)
        )
    if not cells and not outputs:
        problem.claims.append(Claim(property, TRUE, part="all of Dst"))


def stores_a_result(run: Execution) -> bool:
    """Whether the kernel writes anything that a comparison counts."""
    declared = _declared(run)
    return any(cell in declared or not declared for step in run.machine.steps for cell in step.cells)


def carried_rows(run: Execution) -> set[str]:
    """The rows that a chunk's results read in tiles with no output, where earlier chunks may have left something."""
    problem, refilled = run.kernel.problem, {row // TILE_ROWS for row, _ in _declared(run)}
    places = map(problem.inputs.get, variables(compared_terms(run, ("equivalent", SCRATCH))))
    return {str(place.cell[0]) for place in places if place and place.cell[0] // TILE_ROWS not in refilled}


def compared_terms(run: Execution, properties: Container[str]) -> Iterator[Term]:
    """Both sides of those claims, but for cells that still hold their own input."""
    problem = run.kernel.problem
    for claim in problem.claims:
        for term in (claim.actual, claim.expected) if claim.property in properties else ():
            if term is not None and problem.inputs.get(term) != claim.place:
                yield term


def _declared(run: Execution) -> set[Position]:
    return {place.cell for grid in run.kernel.outputs.values() for place in grid.places.values()}


def breakdown(ledger: Ledger, property: str, writers: Writers) -> dict[str, Any]:
    """The verdict on each output, and the most telling counterexample, as arguments for `Job.result`."""
    parts = _parts(ledger, property, writers)
    differing = sorted(
        (part for part in parts if part.counterexample), key=lambda p: (not p.only_on_ties, bool(p.note))
    )
    if property == "equivalent" and SCRATCH in ledger.accounts:
        parts += _parts(ledger, SCRATCH, writers)
    return {"parts": parts} | ({"counterexample": differing[0].counterexample} if differing else {})


def _parts(ledger: Ledger, property: str, writers: Writers) -> list[Part]:
    accounts = ledger.accounts[property]
    rows = sorted(int(name) for name in accounts if name in writers)
    spans = [(name, [name]) for name in accounts if name not in writers]

    def likeness(numbered: tuple[int, int]) -> object:
        """Equal along a run of neighbouring rows that fare alike."""
        position, row = numbered
        return row - position, row // TILE_ROWS, accounts[str(row)].verdict, writers[str(row)], on_ties[str(row)]

    counted = property != SCRATCH and ledger.options.only in (None, "prove")
    ties = Ties(ledger.options.timeout / 4)
    on_ties = {name: counted and ties.explain(account) for name, account in accounts.items()}
    for _, run in groupby(enumerate(rows), likeness):
        members = [row for _, row in run]
        if members[0] >= PACKED:
            place, first, last = "packed", members[0] - PACKED, members[-1] - PACKED
        else:
            place, first, last = f"tile {members[0] // TILE_ROWS}, Dst", members[0] % TILE_ROWS, members[-1] % TILE_ROWS
        span = f"row {first}" if first == last else f"rows {first}-{last}"
        spans.append((f"{place} {span}", [str(row) for row in members]))
    parts = []
    for name, (first_member, *_) in spans:
        account, written_by = accounts[first_member], writers.get(first_member, ())
        parts.append(
            Part(
                name,
                account.verdict,
                scratch=property == SCRATCH,
                note=f"probably scratch: only {min(written_by)} writes here" if len(written_by) == 1 else "",
                only_on_ties=on_ties[first_member],
                counterexample=account.failure.counterexample if account.failure and property != SCRATCH else None,
            )
        )
    return parts
