"""Calls a kernel, in step with those that it is compared with, once from each state that earlier calls can leave."""

from collections.abc import Iterator

from verifier.checking.execution import Execution, entry_machine, program_of
from verifier.checking.induction import carry_over, distinct_calls, identity
from verifier.jobs import Subject
from verifier.machine.machine import Machine

Runs = dict[str, Execution]  # By role.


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
        for runs in distinct_calls(self._schedule, self._entries, self._call, identity):
            self.made += 1
            yield runs
            if not self.numbered and any(run.unsupported for run in runs.values()):
                return

    def _call(self, start: dict[str, Machine], chunk: int) -> tuple[Runs, dict[str, Machine]]:
        runs = {
            role: Execution(subject, start[role].fork(), chunk, name_all_cells=len(start) > 1)
            for role, subject in self._subjects.items()
        }
        following = carry_over({role: run.machine for role, run in runs.items()}, self._entries)
        if not self.numbered:  # Unlike chunks, these calls each get a new Dst.
            for role, machine in following.items():
                machine.dst = self._entries[role].dst.fork()
        return runs, following
