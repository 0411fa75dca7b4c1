"""One call of a kernel, instruction by instruction, with what it costs, needs and leaves behind."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from verifier.base.errors import InputError, UnsupportedError, blaming
from verifier.base.text import shorten
from verifier.checking.execution import with_faces
from verifier.checking.induction import calls_alone
from verifier.checking.job import Subject
from verifier.checking.launcher import Launcher, entry_machine
from verifier.machine.machine import Machine
from verifier.machine.records import Step
from verifier.terms import FALSE, TRUE


class Listing:
    def __init__(self, subject: Subject, chunk: int) -> None:
        self._subject, self._chunk = subject, chunk
        self.unsupported = subject.unsupported
        with blaming(subject.build.origin):
            if not 0 <= chunk < subject.build.chunks:
                raise InputError(f"--chunk must be from 0 to {subject.build.chunks - 1}, not {chunk}")
            self._subject = subject = with_faces(subject)
        launcher = Launcher(subject)
        self._machine = _machine_before(subject, launcher, chunk)
        self._body: list[str] = []
        self._run("init", launcher.prepare)
        self._run("call", launcher.call)

    def _run(self, name: str, launch: Callable[[Machine, int], None]) -> None:
        if self.unsupported:
            return
        machine, before, first = self._machine, self._machine.cost, len(self._machine.steps)
        try:
            launch(machine, self._chunk)
        except UnsupportedError as error:
            self.unsupported = str(error)
        if name == "init" and len(machine.steps) == first and not self.unsupported:
            return
        rows = [("cycle", "word", "instruction", "line", "source")]
        rows += [_row(step, before.cycles) for step in machine.steps[first:]]
        wide, long = (max(len(row[column]) for row in rows) for column in (2, 3))
        self._body += [f"{a:>5}  {b:8}  {c:{wide}}  {d:{long}}  {e}".rstrip() for a, b, c, d, e in rows]
        cost = machine.cost - before
        totals = f"{cost.instructions} instructions, {cost.loads} loads, {cost.stores} stores, {cost.cycles} cycles"
        if any(step.word.lowered for step in machine.steps[first:]):
            totals = "lowered by our model of the compiler, so the vendor's instructions and cycles may differ"
        self._body += [f"{name}{', until it stopped' if self.unsupported else ''}: {totals}", ""]

    def lines(self) -> Iterator[str]:
        subject, machine = self._subject, self._machine
        chunk = f", chunk {self._chunk}" if subject.build.chunks > 1 else ""
        yield from (f"{subject.kernel} on {subject.chip.name} in {subject.format}{chunk}", "", *self._body)
        yield from subject.chip.latency_notes
        hazards = {
            shorten(f"  {hazard.word.where}: {hazard.rule}: {hazard.message}")
            + ("" if hazard.condition is TRUE else " (depends on the input; `check` decides it)"): None
            for hazard in machine.hazards
            if hazard.condition is not FALSE
        }
        if self.unsupported:
            yield from (*(["hazards:"] if hazards else []), *hazards, f"unsupported: {shorten(self.unsupported)}")
            return
        yield from ("hazards:" if hazards else "hazards: none", *hazards)
        yield f"needs: {', '.join(sorted(machine.features_used)) or 'no optional feature'}"
        yield f"leaves changed: {', '.join(machine.changed()) or 'nothing'}"
        yield "reads without setting:" if machine.inherited else "reads without setting: nothing"
        yield from (f"  {name}, at {shorten(word.where)}" for name, word in machine.inherited.items())


def _machine_before(subject: Subject, launcher: Launcher, chunk: int) -> Machine:
    def call(machine: Machine, number: int) -> Machine:
        before = machine.fork()
        with suppress(UnsupportedError):  # The listing of that chunk says so.
            launcher.prepare(machine, number)
            launcher.call(machine, number)
        return before

    # None is unlike any stream, so the wanted chunk is never skipped as a repeat.
    *_, machine = calls_alone([*launcher.schedule()[:chunk], None], entry_machine(subject), call)
    return machine


def _row(step: Step, first_cycle: int) -> tuple[str, str, str, str, str]:
    how = " (scheduled)" if step.scheduled else " (replayed)" if step.replay else ""
    line, text = next(((f"{Path(at.file).name}:{at.line}", at.text.strip()) for at in step.word.stack), ("", ""))
    return str(step.cycle - first_cycle), "" if step.scheduled else f"{step.word.bits:08x}", step.text + how, line, text
