"""Runs a kernel twice in step: from reset, and from what other kernels have left."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.base.results import ISOLATED
from verifier.checking.comparison import equalities
from verifier.checking.execution import Execution
from verifier.checking.induction import carried_cells, carry_over, distinct_calls, identity
from verifier.checking.job import Subject
from verifier.checking.launcher import Launcher
from verifier.checking.sequences.earlier import machine_for
from verifier.machine.dst import PACKED, Position
from verifier.machine.machine import Machine
from verifier.machine.state import State
from verifier.spec.claims import Claim, Problem
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import FALSE, Term

_SIDES = "clean", "dirty"


class Start(NamedTuple):
    """What the two runs begin a call with."""

    clean: Machine
    dirty: Machine
    apart: frozenset[Position] = frozenset()  # The scratch cells in which earlier calls have made them differ.

    def likeness(self) -> Hashable:
        return identity(_sides(self.clean, self.dirty)), self.apart


class CallPair(NamedTuple):
    """One call, made twice on the same input."""

    start: Start
    chunk: int
    clean: Execution
    dirty: Execution

    def with_dirty(self, machine: Machine) -> "CallPair":
        start = self.start._replace(dirty=machine)
        return self._replace(start=start, dirty=_execute(self.clean.subject, machine.state, self.chunk, start.apart))

    def problem(self) -> Problem:
        """The outputs are the same, and so are the hazards, since the model's result means little after one."""
        kernel, has_frame = self.dirty.kernel, bool(self.dirty.subject.spec)
        changed = {*kernel.changed, *self.clean.kernel.changed}
        guarded = set(kernel.guarded(changed) if has_frame else ())

        def rest(cell: Position) -> str:
            return ISOLATED if cell in guarded or cell[0] // TILE_ROWS in kernel.kept_tiles else ""

        problem = equalities(ISOLATED, self.dirty, self.clean, ("after reset", "in the sequence"), rest)
        problem.chunk = self.chunk if self.chunk or self.dirty.subject.build.chunks > 1 else None
        problem.claims = [claim._replace(part="") for claim in problem.claims]
        clean, dirty = _hazards(self.clean), _hazards(self.dirty)
        for hazard in dirty | clean:
            message, word = hazard
            when = "in the sequence" if dirty[hazard] is not FALSE else "after reset"
            same = clean[hazard].eq(dirty[hazard])
            problem.claims.append(Claim(ISOLATED, same, message=f"only {when}: {message}", word=word))
        return problem


def call_pairs(subject: Subject, reset: Machine, left: Machine) -> Iterator[CallPair]:
    """Each call that starts from another pair of states. The first pair is exact."""

    def call(start: Start, chunk: int) -> tuple[CallPair, Start]:
        clean = _execute(subject, start.clean.state, chunk)
        dirty = _execute(subject, start.dirty.state, chunk, start.apart)
        ours, theirs = carry_over(_sides(clean.machine, dirty.machine), _sides(reset, left)).values()
        return CallPair(start, chunk, clean, dirty), Start(ours, theirs, _apart(clean, dirty))

    return distinct_calls(Launcher(subject).schedule(), Start(reset, left), call, Start.likeness)


def _sides(*machines: Machine) -> dict[str, Machine]:
    return dict(zip(_SIDES, machines, strict=True))


def _execute(subject: Subject, state: State, chunk: int, apart: frozenset[Position] = frozenset()) -> Execution:
    machine = machine_for(subject, state)
    machine.dst.update(carried_cells(machine, apart, "later dirty "))
    run = Execution(subject, machine, chunk, kept=frozenset() if subject.spec else apart)
    if run.unsupported:
        raise UnsupportedError(run.unsupported)
    return run


def _apart(clean: Execution, dirty: Execution) -> frozenset[Position]:
    """Without declared outputs there is no scratch: all of Dst is compared."""
    outputs = clean.kernel.output_cells
    scratch = clean.machine.dst.differences(dirty.machine.dst) - outputs if outputs else ()
    return frozenset(cell for cell in scratch if cell[0] < PACKED)


def _hazards(run: Execution) -> dict[tuple[str, Word | None], Term]:
    """The inputs for which each rule is broken at each place."""
    found: dict[tuple[str, Word | None], Term] = defaultdict(lambda: FALSE)
    for claim in run.hazard_claims():
        found[claim.message, claim.word] |= ~claim.holds
    return found
