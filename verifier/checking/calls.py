"""Calls a kernel, in step with those that it is compared with, once from each state that earlier calls can leave."""

from collections.abc import Hashable, Iterator, Set
from operator import is_
from typing import NamedTuple

from msgspec.structs import replace

from verifier.checking.execution import Execution
from verifier.checking.induction import (
    Machines,
    as_of_call,
    carried_cells,
    carry_exactly,
    carry_over,
    distinct_calls,
    identity,
)
from verifier.checking.job import Subject
from verifier.checking.lasting_state import uses_own_offset
from verifier.checking.launcher import Launcher, entry_machine, program_of
from verifier.machine.dst import PACKED, Position
from verifier.spec.layouts import FACES
from verifier.terms import Term
from verifier.terms.inlining import Inliner

Runs = dict[str, Execution]  # By role.
Cells = frozenset[Position]
_COMPARED = "kernel", "equivalent"


class _Start(NamedTuple):
    machines: Machines
    written: Cells = frozenset()  # The cells in which earlier chunks have left something,
    apart: Cells = frozenset()  # and those that the two compared kernels may have left differently.

    def likeness(self) -> Hashable:
        return identity(self.machines), self.written, self.apart


class Calls:
    def __init__(self, subjects: dict[str, Subject]) -> None:
        kernel = subjects["kernel"]
        self.numbered = kernel.build.chunks > 1
        self._chunked_by_spec = self.numbered and kernel.spec is not None
        # With no spec, all of Dst is an input. What is assumed of it need not hold for the kernel's own results.
        self._assumes_of_all_cells = self.numbered and kernel.spec is None and bool(kernel.assume)
        # A call that differs from the one before it may read what that one has left in Dst.
        self.shares_dst = self.numbered or any(len(program_of(each).calls) > 1 for each in subjects.values())
        # Another chip's leftovers are its own; another kernel on this chip starts from the very same state.
        self._entries = {
            role: entry_machine(subject, f"{subject.chip.name} " if role == "chips-agree" else "")
            for role, subject in subjects.items()
        }
        self._cell_sets: dict[Cells, Cells] = {}  # So that many states hold one copy.
        self._subjects, self._first = subjects, dict[str, Execution]()
        self._faces_disagree = self._ignores_its_tile = False
        self._single_call: Runs = {}  # Four faces are only a guess, and four calls may undo what one does.
        if unsettled := [role for role, subject in subjects.items() if subject.faces is None]:
            self._settle_faces(unsettled)
        self._asks_for_half = any(program_of(subject).other_half for subject in subjects.values())
        self._schedule = _schedule(self._subjects)
        self.made = 0

    def _settle_faces(self, roles: list[str]) -> None:
        """Most kernels take one call for a tile, and for them this trial is the first call."""
        self._first = self._run(self._subjects, self._entries, 0)
        by_face = {role for role in roles if self._first[role].handles_one_face}
        if set(_COMPARED) <= set(roles) and not any(self._first[role].unsupported for role in _COMPARED):
            self._faces_disagree = len(by_face.intersection(_COMPARED)) == 1
        self._ignores_its_tile = "kernel" in by_face and uses_own_offset(self._first["kernel"].machine)
        if by_face:
            if "equivalent" in self._subjects and not self._subjects["kernel"].spec:
                self._single_call = self._first
            self._first = {}
            self._subjects = self._subjects | {role: replace(self._subjects[role], faces=FACES) for role in roles}

    @property
    def expected(self) -> int:
        """How many calls there will be, at least."""
        return len(set(self._schedule)) if self.numbered else 1

    @property
    def bounds(self) -> Iterator[str]:
        kernel = self._subjects["kernel"]
        count = len(self._schedule)
        if self.numbered:
            yield f"chunks 0 to {count - 1} ({self.made} distinct steps, by induction), window after window"
        else:
            yield f"up to {count} calls{', each' if kernel.build.init_each_call else ''} after `init`"
        if kernel.faces == FACES:
            yield "the launcher makes each call four times, once for each face of a tile"
        if kernel.build.whole_dst:
            yield "the math thread has all of Dst"

    def __iter__(self) -> Iterator[Runs]:
        if self._single_call:
            yield self._single_call
        for subjects in self._halves():
            for runs in self._distinct(subjects):
                self.made += 1
                self._asks_for_half |= not all(run.machine.movable for run in runs.values())
                yield runs
                if not self.numbered and any(run.unsupported for run in runs.values()):
                    return

    def first_few(self, count: int) -> Iterator[Runs]:
        """From the second call on, each from just the state that those before it leave."""
        for subjects in self._halves():
            start, assumed, kept, refilled = self._entries, list[Term](), set[Position](), set[Position]()
            length = len(self._schedule)
            numbers = [*range(min(count, length)), *([length, length + 1] if self._window_ends() else [])]
            for made, number in enumerate(numbers, 1):
                runs = self._run(subjects, start, number, kept)
                own = [term for run in runs.values() for term in run.kernel.problem.assumptions]
                for run in runs.values():
                    run.kernel.problem.assumptions += assumed
                if number:
                    yield runs
                start = carry_exactly(_machines(runs), made)
                assumed = [*assumed, *as_of_call(list(dict.fromkeys(own)), made)]
                if self._chunked_by_spec:  # What only later chunks declare as an input is the running result.
                    refilled = refilled or runs["kernel"].kernel.input_cells
                    kept = runs["kernel"].kernel.output_cells - refilled
                else:
                    self._renew_dst(start)

    @property
    def doubt(self) -> str:
        """Why the calls that are made may not cover all others, if so."""
        if doubts := [doubt for subject in self._subjects.values() if (doubt := program_of(subject).static_doubt)]:
            return doubts[0]
        if self._faces_disagree:
            return "one kernel handles one face and the other does not, so they need different launches; set `faces`"
        if self._ignores_its_tile:
            advice = "set `faces` if it finds the tile itself"
            return f"this routine for one face sets the Dst offset, by which the launcher passes its tile; {advice}"
        if any(Launcher(subject).stops_short for subject in self._subjects.values()):
            return "this routine for one face keeps count in a static variable: call it through the vendor's launcher"
        return ""

    def _window_ends(self) -> range:
        """A window may be cut short, unless its last chunk does something of its own."""
        count = len(self._schedule)
        if not self.numbered or self.doubt:
            return range(0)
        return range(0 if self._schedule[-1] in self._schedule[:-1] else count - 1, count)

    def _halves(self) -> Iterator[dict[str, Subject]]:
        """A kernel that never asks where it is does the same in the second half of Dst as in the first."""
        yield self._subjects
        if self._asks_for_half and not self._subjects["kernel"].build.whole_dst:
            yield {role: replace(subject, other_half=True) for role, subject in self._subjects.items()}

    def _distinct(self, subjects: dict[str, Subject]) -> Iterator[Runs]:
        def call(start: _Start, number: int) -> tuple[Runs, _Start]:
            kept = frozenset() if subjects["kernel"].spec else start.apart | start.written
            runs, self._first = self._first or self._run(subjects, _with_leftovers(start), number, kept), {}
            return runs, self._following(runs)

        launches = self._schedule if subjects is self._subjects else _schedule(subjects)
        return distinct_calls(launches, _Start(self._entries), call, _Start.likeness, self._window_ends())

    def _run(
        self, subjects: dict[str, Subject], start: Machines, chunk: int, kept: Set[Position] = frozenset()
    ) -> Runs:
        name_all_cells = len(start) > 1 or bool(subjects["kernel"].known_inputs)
        return {
            role: Execution(subject, start[role].fork(), chunk, name_all_cells=name_all_cells, kept=kept)
            for role, subject in subjects.items()
        }

    def _following(self, runs: Runs) -> _Start:
        machines, own, other = carry_over(_machines(runs), self._entries), runs["kernel"], runs.get("equivalent")
        if not self.numbered:
            self._renew_dst(machines)
        elif other:
            machines["equivalent"].dst = machines["kernel"].dst.fork()
        written: Set[Position] = own.machine.dst.cells().keys() if self._chunked_by_spec else set()
        if self._assumes_of_all_cells:
            written = {*own.kept, *own.kernel.changed}
        apart = _left_apart(own, other, shares_dst=self.shares_dst) if other else set()
        return _Start(machines, self._in_dst(written), self._in_dst(apart))

    def _renew_dst(self, machines: Machines) -> None:
        for role, machine in machines.items():
            machine.dst = self._entries[role].dst.fork()

    def _in_dst(self, cells: Set[Position]) -> Cells:
        found = frozenset(cell for cell in cells if cell[0] < PACKED)
        return self._cell_sets.setdefault(found, found)


def _schedule(subjects: dict[str, Subject]) -> list[Hashable]:
    return list(zip(*[Launcher(subject).schedule() for subject in subjects.values()], strict=False))


def _machines(runs: Runs) -> Machines:
    return {role: run.machine for role, run in runs.items()}


def _with_leftovers(start: _Start) -> Machines:
    machines = {role: machine.fork() for role, machine in start.machines.items()}
    for role, machine in machines.items():
        shared = "kernel" if role == "equivalent" else role
        machine.dst.fill(carried_cells(machine, start.written, f"later {shared} "))
        machine.dst.fill(carried_cells(machine, start.apart, f"later {role} "))
    return machines


def _left_apart(own: Execution, other: Execution, *, shares_dst: bool) -> set[Position]:
    """Cells that are compared whole are not among them: if those differ, the comparison has failed already."""
    ours, theirs, outputs = own.machine.dst, other.machine.dst, own.kernel.outputs.values()
    if not outputs or (own.subject.spec and not shares_dst):
        return set()
    apart = ours.differences(theirs) - {
        cell for grid in outputs if grid.format.width == ours.bits for cell in grid.cells
    }
    if own.subject.spec:  # Its inputs replace most of them, so a closer look is not worth its time.
        return apart
    apart = {cell for cell in apart if shares_dst or not own.is_renewed(cell)}
    inline = Inliner()
    return {cell for cell in apart if not is_(*inline([ours.read(*cell), theirs.read(*cell)]))}
