"""Compares a kernel with another, or with itself on another chip, output by output."""

from collections import Counter
from collections.abc import Callable
from itertools import chain
from typing import Any

from verifier.base.errors import InputError
from verifier.base.results import Cost
from verifier.checking.breakdown import Writers, breakdown
from verifier.checking.execution import Execution, program_of
from verifier.checking.job import Subject
from verifier.decide.decider import Decider
from verifier.decide.evidence import SCRATCH, EvidenceByProperty
from verifier.spec.claims import Claim, Problem
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import TRUE, variables


def equalities(
    property: str, own: Execution, other: Execution, sides: tuple[str, str], rest: Callable[[int], str]
) -> Problem:
    """The outputs are equal. `rest` names the property, if any, under which a tile's other cells are equal too.

    The other side's assumptions hold for these claims alone.
    """
    ours, theirs, outputs = own.kernel.problem, other.kernel.problem, own.kernel.outputs
    claims = []
    for name, grid in outputs.items():
        twin = other.kernel.outputs.get(name)
        if twin is None or twin.format != grid.format:
            raise InputError(f"{sides[0]} has no {grid.format.name} output '{name}'; set `chips_agree = false`")
        shared = [at for at in grid if at in twin.places]
        claims += [
            Claim(property, grid[at].eq(twin[at]), grid.places[at], grid[at], twin[at], part=name) for at in shared
        ]
    for cell in sorted({*own.kernel.changed, *other.kernel.changed} - own.kernel.output_cells):
        if counted_as := rest(cell[0] // TILE_ROWS) if outputs else property:
            (place, new), (_, old) = (own.kernel.cell(run.machine.dst, cell) for run in (own, other))
            claims.append(Claim(counted_as, new.eq(old), place, new, old, part=str(cell[0])))
    return Problem(
        ours.format,
        claims or [Claim(property, TRUE, part="all of Dst")],
        list(dict.fromkeys(ours.assumptions + theirs.assumptions)),
        theirs.inputs | ours.inputs,
        ours.machine,
        ours.chunk,
        {claim.property: sides for claim in claims},
        ours.unreached,
    )


class Comparison:
    """The property "equivalent" or "chips-agree", over all calls."""

    def __init__(self, property: str, own: Subject, other: Subject, *, is_diff: bool) -> None:
        self.property, self._own, self._other, self._is_diff = property, own, other, is_diff
        self._of_kernels = property == "equivalent"
        self._sides = (other.kernel, own.kernel) if self._of_kernels else (other.chip.name, own.chip.name)
        # With no spec, nothing declares what one chunk hands to the next.
        calls_differ = own.build.chunks > 1 or any(len(program_of(side).calls) > 1 for side in (own, other))
        self._watches_scratch = bool(own.outputs) and calls_differ
        self.assumptions = dict.fromkeys(other.chip.assumptions)
        if self._watches_scratch:
            self.assumptions["the scratch rows in the outputs' tiles are filled anew for each chunk"] = None
        self.adds_no_hazard = True
        self._writers: Writers = {}
        self._stores_a_result = False
        self._carried: set[str] = set()
        self._costs: list[Cost | None] = []

    def problem(self, own: Execution, other: Execution) -> Problem:
        """For one call."""

        def rest(tile: int) -> str:
            if self._is_diff and tile in own.kernel.kept_tiles:  # Elsewhere, the spec's own claims guard these.
                return self.property
            return SCRATCH if self._is_diff or self._watches_scratch else ""

        problem = equalities(self.property, own, other, self._sides, rest)
        for side, run in zip(self._sides, (other, own), strict=True):
            for row, _ in {cell for step in run.machine.steps for cell in step.cells} - own.kernel.output_cells:
                self._writers.setdefault(str(row), set()).add(side)
        self.assumptions |= dict.fromkeys(other.assumptions)
        self.adds_no_hazard &= _rules(own) <= _rules(other)
        self._stores_a_result |= _stores_a_result(own) or _stores_a_result(other)
        if self._watches_scratch and not own.kernel.first_chunk:
            self._carried |= _carried_rows(own, problem)
        self._costs = [None if run.unsupported else run.cost for run in (own, other)]
        return problem

    def doubt(self, accounts: EvidenceByProperty) -> str:
        """Why equal results would not show that the two kernels do the same, if so."""
        if self._of_kernels and not self._stores_a_result and _bits(self._own) != _bits(self._other):
            return "the instructions differ, but neither kernel stores to a cell that is compared"
        for row, account in accounts.get(SCRATCH, {}).items():
            if row in self._carried and account.verdict not in ("proved", "tested"):
                return f"a later chunk reads Dst row {row}, which the two may leave differently: add it to `outputs`"
        return ""

    def details(self, decider: Decider) -> dict[str, Any]:
        """As arguments for `Job.result`."""
        details = {"against": self._sides[0]} | breakdown(decider, self.property, self._writers)
        if self._of_kernels:
            details |= {"cost": self._costs[0], "reference_cost": self._costs[1], "notes": self._own.chip.latency_notes}
        return details


def _stores_a_result(run: Execution) -> bool:
    """Whether the kernel writes anything that a comparison counts."""
    declared = run.kernel.output_cells
    return any(cell in declared or not declared for step in run.machine.steps for cell in step.cells)


def _carried_rows(run: Execution, problem: Problem) -> set[str]:
    """The rows of tiles with no output that reach a chunk's results or registers. Earlier chunks may have set them."""
    sides = [(term, claim.place) for claim in problem.claims for term in (claim.actual, claim.expected)]
    written = [term for term, place in sides if term is not None and problem.inputs.get(term) != place]
    refilled = {row // TILE_ROWS for row, _ in run.kernel.output_cells}
    places = map(problem.inputs.get, variables(chain(written, *run.machine.data().values())))
    return {str(place.cell[0]) for place in places if place and place.cell[0] // TILE_ROWS not in refilled}


def _bits(subject: Subject) -> object:
    program = program_of(subject)
    return [[word.bits for word in stream] for stream in (program.init, *program.calls)], program.schedule


def _rules(run: Execution) -> Counter[tuple[str, int]]:
    """How often each rule is broken by each opcode."""
    return Counter((hazard.rule, hazard.word.bits >> 24) for hazard in run.machine.hazard_counts.elements())
