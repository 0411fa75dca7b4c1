"""Compares a kernel with another, or with itself on another chip, output by output."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from verifier.base.errors import InputError
from verifier.base.program import Word, instructions
from verifier.base.results import Cost
from verifier.checking.breakdown import Writers, breakdown
from verifier.checking.execution import Execution
from verifier.checking.job import Subject
from verifier.checking.lasting_state import lost_wait, same_lasting_state, uses_own_offset, way_to_next_face
from verifier.checking.launcher import program_of
from verifier.decide.decider import Decider
from verifier.decide.evidence import SCRATCH
from verifier.machine.dst import Position
from verifier.spec.claims import Claim, Problem
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import TRUE

BESIDE_RESULTS = "what the results do not show"  # The part of a comparison that holds its doubts.


def equalities(
    property: str, own: Execution, other: Execution, sides: tuple[str, str], rest: Callable[[Position], str]
) -> Problem:
    """The outputs are equal. `rest` names the property, if any, under which another cell is equal too.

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
        if counted_as := rest(cell) if outputs else property:
            (place, new), (_, old) = (own.kernel.cell(run.machine.dst, cell) for run in (own, other))
            claims.append(Claim(counted_as, new.eq(old), place, new, old, part=str(cell[0])))
    return replace(
        ours,
        claims=claims or [Claim(property, TRUE, part="all of Dst")],
        assumptions=list(dict.fromkeys(ours.assumptions + theirs.assumptions)),
        inputs=theirs.inputs | ours.inputs,
        sides={claim.property: sides for claim in claims},
    )


class Comparison:
    """The property "equivalent" or "chips-agree", over all calls."""

    def __init__(self, property: str, own: Subject, other: Subject, *, is_diff: bool) -> None:
        self.property, self._own, self._other, self._is_diff = property, own, other, is_diff
        self._of_kernels = property == "equivalent"
        self._sides = (other.kernel, own.kernel) if self._of_kernels else (other.chip.name, own.chip.name)
        self.assumptions = dict.fromkeys(other.chip.assumptions)
        self._writers: Writers = {}
        self._stores_a_result = False
        self._lost_wait: Word | None = None
        self._leaves_another_face = self._finds_another_tile = False
        self._costs: list[Cost | None] = []

    def problem(self, own: Execution, other: Execution) -> Problem:
        """For one call."""

        def rest(cell: Position) -> str:
            if self._of_kernels and not own.subject.spec and (own.widens_dst or other.widens_dst):
                return self.property  # An output's rows are counted in a view that the kernel does not use.
            if not self._is_diff:
                return ""
            # In `check`, the spec's own claims guard the tiles that it keeps.
            return self.property if cell[0] // TILE_ROWS in own.kernel.kept_tiles else SCRATCH

        problem = equalities(self.property, own, other, self._sides, rest)
        if self._is_diff and not (own.unsupported or other.unsupported):
            problem.claims += same_lasting_state(self.property, own, other)
            self._lost_wait = self._lost_wait or lost_wait(own.machine, other.machine)
            self._finds_another_tile |= uses_own_offset(own.machine) != uses_own_offset(other.machine)
        if self._of_kernels and own.subject.faces is None and own.keeps_to_first_faces:
            self._leaves_another_face |= way_to_next_face(own.machine) != way_to_next_face(other.machine)
        for side, run in zip(self._sides, (other, own), strict=True):
            for row, _ in run.written - own.kernel.output_cells:
                self._writers.setdefault(str(row), set()).add(side)
        self.assumptions |= dict.fromkeys(other.assumptions)
        self._stores_a_result |= _stores_a_result(own) or _stores_a_result(other)
        if not own.subject.other_half:
            self._costs = [run.cost if run.has_real_cost else None for run in (own, other)]
        return problem

    def doubt(self) -> str:
        """Why equal results would not show that the two kernels do the same, if so."""
        if self._of_kernels and not self._stores_a_result and not same_words(self._own, self._other):
            return "the instructions differ, but neither kernel stores to a cell that is compared"
        if self._of_kernels and program_of(self._own).seeds != program_of(self._other).seeds:
            return "the two kernels seed the random numbers differently, and the model cannot tell what they then draw"
        if self._lost_wait:
            return f"{self._lost_wait.where}: this wait for another thread's unit is gone, later or weaker"
        if self._leaves_another_face:
            return "the kernels set the saved Dst counter differently; if they run once for a tile, set `faces = 1`"
        if self._finds_another_tile:
            return "only one version sets the Dst offset, so they differ when the launcher passes a tile other than 0"
        return ""

    def details(self, decider: Decider) -> dict[str, Any]:
        """As arguments for `Job.result`."""
        details: dict[str, Any] = {"against": self._sides[0]} | breakdown(decider, self.property, self._writers)
        for part in details["parts"]:
            part.note = self.doubt() if part.name == BESIDE_RESULTS else part.note
        if self._of_kernels:
            details |= {"cost": self._costs[0], "reference_cost": self._costs[1], "notes": self._own.chip.latency_notes}
        return details


def same_words(one: Subject, other: Subject) -> bool:
    return instructions(program_of(one)) == instructions(program_of(other))


def _stores_a_result(run: Execution) -> bool:
    """Whether the kernel writes anything that a comparison counts."""
    declared = run.kernel.output_cells
    return bool(run.written & declared if declared else run.written)
