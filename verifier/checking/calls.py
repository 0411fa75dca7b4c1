"""Calls a kernel, in step with those that it is compared with, once from each state that earlier calls can leave."""

from collections.abc import Hashable, Iterator

from verifier.checking.execution import Execution, entry_machine, program_of
from verifier.checking.induction import LATER, as_of_call, carry_exactly, carry_over, distinct_calls, identity
from verifier.checking.job import Subject
from verifier.machine.dst import Position
from verifier.machine.machine import Machine
from verifier.terms import Term

Runs = dict[str, Execution]  # By role.
Machines = dict[str, Machine]
_EXACT_CALLS = 4


class Calls:
    def __init__(self, subjects: dict[str, Subject]) -> None:
        self._subjects, kernel = subjects, subjects["kernel"]
        self.numbered = kernel.build.chunks > 1
        self._count = kernel.build.chunks if self.numbered else kernel.build.repeats
        streams = [program_of(subject).streams(self._count)[: self._count] for subject in subjects.values()]
        self._schedule = list(zip(*streams, strict=True))
        # Another chip's leftovers are its own; another kernel on this chip starts from the very same state.
        self._entries = {
            role: entry_machine(subject, f"{subject.chip.name} " if role == "chips-agree" else "")
            for role, subject in subjects.items()
        }
        self.made = 0

    @property
    def expected(self) -> int:
        """How many calls there will be, at least."""
        return 1 + len(set(self._schedule[1:])) if self.numbered else 1

    @property
    def bounds(self) -> list[str]:
        if self.numbered:
            return [f"chunks 0 to {self._count - 1} ({self.made} distinct steps, by induction)"]
        if self._count > 1:
            return [f"up to {self._count} calls after `init`", "each call gets a new Dst"]
        return ["one call after `init`"]

    def __iter__(self) -> Iterator[Runs]:
        for runs in distinct_calls(self._schedule, self._entries, self._call, _likeness):
            self.made += 1
            yield runs
            if not self.numbered and any(run.unsupported for run in runs.values()):
                return

    def first_few(self) -> Iterator[Runs]:
        """The second call and some more, each from just the state that those before it leave. They are not numbered."""
        start, assumed = self._entries, list[Term]()
        for number in range(min(self._count, _EXACT_CALLS)):
            runs = self._run(start, number)
            own = [term for run in runs.values() for term in run.kernel.problem.assumptions]
            for run in runs.values():
                run.kernel.problem.assumptions += assumed
            if number:
                yield runs
            start = self._with_new_dst(carry_exactly(_machines(runs), number + 1))
            assumed = [*assumed, *as_of_call(list(dict.fromkeys(own)), number + 1)]

    def _run(self, start: Machines, chunk: int) -> Runs:
        return {
            role: Execution(subject, start[role].fork(), chunk, name_all_cells=len(start) > 1)
            for role, subject in self._subjects.items()
        }

    def _call(self, start: Machines, chunk: int) -> tuple[Runs, Machines]:
        runs = self._run(start, chunk)
        following = carry_over(_machines(runs), self._entries)
        if not self.numbered:
            runs["kernel"].kernel.problem.unreached = LATER
            return runs, self._with_new_dst(following)
        if other := runs.get("equivalent"):
            # The two start from one Dst again, but for the cells that they may have left differently.
            apart = {cell: following["equivalent"].dst.read(*cell) for cell in _left_apart(runs["kernel"], other)}
            following["equivalent"].dst = following["kernel"].dst.fork()
            following["equivalent"].dst.update(apart)
        return runs, following

    def _with_new_dst(self, machines: Machines) -> Machines:
        for role, machine in machines.items():
            machine.dst = self._entries[role].dst.fork()
        return machines


def _machines(runs: Runs) -> Machines:
    return {role: run.machine for role, run in runs.items()}


def _left_apart(own: Execution, other: Execution) -> set[Position]:
    """Outputs that fill their cells are not among them: if they differ, the comparison has failed already."""
    ours = own.machine.dst
    agreed = {cell for grid in own.kernel.outputs.values() if grid.format.width == ours.bits for cell in grid.cells}
    return ours.differences(other.machine.dst) - agreed


def _likeness(machines: Machines) -> Hashable:
    return identity(machines), *(frozenset(machine.dst.cells()) for machine in machines.values())
