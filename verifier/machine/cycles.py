"""Time: issues one instruction a cycle, runs what load macros have scheduled beside it, and finds timing hazards."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.moves import Mover
from verifier.machine.operation import Meaning, Operation, Stall, lanewise
from verifier.machine.ordering import blocked_by, wait_of
from verifier.machine.records import Hazard, Step
from verifier.machine.schedule import Scheduled, check_sharing, lands_late, units_counting_instructions
from verifier.machine.state import Vector
from verifier.terms import ite

if TYPE_CHECKING:
    from verifier.machine.machine import Machine


class _Result(NamedTuple):
    ready: int  # The first cycle in which it can be read.
    writer: Operation
    replaces: Vector


class Cycles:
    """The work in flight. It starts with none, and `settle` leaves none."""

    def __init__(self, machine: Machine, mover: Mover | None = None) -> None:
        self.machine = machine
        self._serial = 0  # How many instructions have been issued.
        self._waiting: list[Scheduled] = []
        self._previous: list[tuple[Operation, Step]] = []  # What ran in the last cycle.
        self._results: dict[str, _Result] = {}  # The latest write to each register.
        self._free_at = 0  # The cycle from which the vector unit takes instructions again.
        self._blocked = 0  # The units that a STALLWAIT holds back until no work waits.
        self._mover = mover or Mover(machine.chip.register_bits)

    def _issue(self, instruction: Instruction, word: Word, replay: Word | None = None) -> Operation:
        """Returns the attempt that did not stall."""
        self._serial += 1
        self._mover.apply(word.before, self.machine.state, word)
        while not self._try_issue(op := Operation(self, instruction, word, self._serial), replay):
            self._run_cycle()
        self._mover.apply(word.after, self.machine.state, word)
        return op

    def _observe(self, scheduled: list[Operation], issued: Operation | None) -> None:
        """Called in each cycle with what starts in it, before any of that lands."""

    def _try_issue(self, op: Operation, replay: Word | None) -> bool:
        if op.occupies_unit and self.machine.cycle < self._free_at:
            return False
        if self._blocked & blocked_by(op.chip, op.instruction):
            self.settle()
        if (wait := wait_of(op)) and wait.conditions & op.chip.config.wait_for_sfpu:
            self._blocked = wait.blocks
        if rival := next((due for due in self._waiting if due.unit == op.unit and not due.delay), None):
            op.hazard("unit-conflict", f"{op.name} is dropped: the load macro at {rival.word.where} has taken its unit")
        else:
            try:
                self.machine.execute(op)
            except Stall:
                return False
        if op.exclusive:
            self._free_at = self.machine.cycle + op.latency
        self._run_cycle(op, replay)
        return True

    def settle(self) -> None:
        """Lets cycles pass until the vector unit is idle."""
        while self._waiting or any(op.second_cycle for op, _ in self._previous):
            if stuck := self._stuck():
                message = "scheduled work still waits for further vector instructions: add SFPNOPs"
                self.machine.report(Hazard("unfinished-macro", message, stuck[-1].word))
            self._run_cycle(draining=True)
        ready = [result.ready for result in self._results.values()]
        self.machine.cycle = max([self.machine.cycle, self._free_at, *ready])
        self._previous = []

    def read(self, reader: Operation, name: str, watched: bool) -> Vector:
        """A read that comes too early is a hazard. Only with load macros is it known to give the old value."""
        values, result = reader.state.vector(name, reader.word), self._results.get(name)
        if result is None or result.ready <= self.machine.cycle:
            return values
        writer = result.writer
        if reader.scheduled or writer.scheduled:
            values, reason = result.replaces, "nothing stalls for a load macro's instructions"
        elif not reader.has("interlock"):
            reason = f"{reader.chip.name} does not stall for it"
        elif not watched or name in reader.unseen_reads or name in writer.unseen_writes:
            reason = f"{reader.chip.name}'s interlock overlooks this read"
        else:
            if name in reader.disputed_reads:
                message = f"{reader.name} reads {name} in the cycle after {writer.name} ({writer.word.where})"
                reason = "the documents say that it stalls, but a card was measured not to: add an SFPNOP"
                self.machine.report(Hazard("disputed-stall", f"{message}; {reason}", reader.word))
            raise Stall
        message = f"{reader.name} reads {name} before the result of {writer.name} ({writer.word.where}) is ready"
        reader.hazard("early-read", f"{message}, and {reason}: wait {result.ready - self.machine.cycle} more cycle(s)")
        return values

    def stall_for(self, reader: Operation, name: str) -> None:
        """For a register that the interlock watches, though the instruction does not read it."""
        result = self._results.get(name)
        pending = result and result.ready > self.machine.cycle and not result.writer.scheduled
        if pending and reader.has("interlock") and not reader.scheduled:
            raise Stall

    def _stuck(self) -> list[Scheduled]:
        """The waiting work whose delay is counted in vector instructions issued, not in cycles."""
        counting = units_counting_instructions(self.machine.state)
        return [each for each in self._waiting if each.delay and each.unit in counting]

    def _step(self, op: Operation, replay: Word | None = None) -> Step:
        step = Step(op.word, op.name, op.instruction.text, self.machine.cycle, {}, {}, replay, op.scheduled, op.fields)
        self.machine.steps.append(step)
        return step

    def _run_cycle(
        self, issued: Operation | None = None, replay: Word | None = None, *, draining: bool = False
    ) -> None:
        scheduled = self._start_due()
        self._observe(scheduled, issued)
        started = [(op, self._step(op)) for op in scheduled]
        if issued:
            started.append((issued, self._step(issued, replay)))
        self._check_gaps([op for op, _ in started])
        if len(started) > 1:
            check_sharing([op for op, _ in started])
        finishing = [(self._finish(op, op.second_cycle), step) for op, step in self._previous if op.second_cycle]
        if self._waiting and (draining or (issued and issued.unit) or not self._stuck()):
            self._waiting = [each._replace(delay=each.delay - 1) for each in self._waiting]
        for op, step in finishing + sorted(started, key=lambda pair: lands_late(pair[0])):
            self._commit(op, step)
        self._previous, self._blocked = started, self._blocked if self._waiting else 0
        self.machine.cycle += 1

    def _start_due(self) -> list[Operation]:
        due = [each for each in self._waiting if not each.delay]
        self._waiting = [each for each in self._waiting if each.delay]
        started = [Operation(self, d.instruction, d.word, d.serial, scheduled=True) for d in due if d.instruction]
        for op in started:
            self.machine.execute(op)
        return started

    def _finish(self, first: Operation, meaning: Meaning) -> Operation:
        # Marked as scheduled because an instruction that is under way cannot stall.
        op = Operation(self, first.instruction, first.word, first.serial, scheduled=True)
        op.latency, op.latched = 1, first.latched
        meaning(op)
        return op

    def _check_gaps(self, started: list[Operation]) -> None:
        for earlier, _ in self._previous:
            for op in started:
                if earlier.forbids and op.occupies_unit and (reason := earlier.forbids(op)):
                    message = f"{op.name} runs in the cycle after {earlier.name} ({earlier.word.where}): {reason}"
                    op.hazard("missing-gap", message)

    def _commit(self, op: Operation, step: Step) -> None:
        machine, state = self.machine, self.machine.state
        for name, (values, where) in op.writes.items():
            self._results[name] = _Result(machine.cycle + op.latency, op, state.vectors[name])
            step.writes[name] = values if where is None else lanewise(ite, where, values, state.vector(name, op.word))
            state.set_vector(name, step.writes[name])
        machine.dst.update(op.cells)
        step.cells |= op.cells
        step.settings |= op.settings
        for name, value in op.settings.items():
            if value != state.settings.get(name) and any(each.template == name for each in self._waiting):
                op.hazard("missing-gap", f"{op.name} changes {name} while a load macro's work from it still waits")
            state.set(name, value)
        for hazard in op.hazards:
            machine.report(hazard)
        for new in op.schedules:
            self._waiting = [each for each in self._waiting if (each.unit, each.delay) != (new.unit, new.delay)]
            if new.instruction:
                self._waiting.append(new)
