"""Time: issues one instruction a cycle, runs what load macros have scheduled beside it, and finds timing hazards."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.operation import Meaning, Operation, Stall, lanewise
from verifier.machine.records import Hazard, Step
from verifier.machine.state import Vector, register
from verifier.terms import ite

if TYPE_CHECKING:
    from verifier.machine.machine import Machine

MACRO_REGISTER = 16  # Only scheduled instructions reach it.
MACRO_UNITS = ("simple", "mad", "round", "store")
MACRO_OPTIONS = "macro options"
# The bits of STALLWAIT's `block` that hold back the vector unit, and other instructions.
_BLOCKS_VECTORS, _BLOCKS = 0x100, {"SETRWC": 0x40, "INCRWC": 0x40, "SETC16": 0x80}
_DISPUTED_STALLS = ("SFPSETEXP", "SFPSETMAN", "SFPSETSGN", "SFPARECIP", "SFPLOADI", "SFPLOAD")  # For all reads but VC.


@dataclass
class Scheduled:
    """A load macro's claim on one unit's future cycle. With no instruction, it only cancels an earlier claim."""

    unit: str
    instruction: Instruction | None
    word: Word
    delay: int
    template: str = ""  # The setting that the instruction comes from.


class _Result(NamedTuple):
    ready: int  # The first cycle in which it can be read.
    writer: Operation
    replaces: Vector


class Pipeline:
    """Lives for one run: it starts idle, and `drain` leaves it so."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._waiting: list[Scheduled] = []
        self._previous: list[tuple[Operation, Step]] = []  # What ran in the last cycle.
        self._results: dict[str, _Result] = {}  # The latest write to each register.
        self._free_at = 0  # The cycle from which the vector unit takes instructions again.
        self._blocked = 0  # The units that a STALLWAIT holds back until no work waits.

    def issue(self, instruction: Instruction, word: Word, replay: Word | None) -> None:
        while not self._try_issue(Operation(self._machine, instruction, word), replay):
            self._run_cycle()

    def _try_issue(self, op: Operation, replay: Word | None) -> bool:
        if op.unit and op.name != "SFPNOP" and self._machine.cycle < self._free_at:
            return False
        if self._blocked & (_BLOCKS_VECTORS if op.unit else _BLOCKS.get(op.name, 0)):
            self.drain()
        if op.name == "STALLWAIT" and op["wait"] & op.chip.config.wait_for_sfpu:
            self._blocked = op["block"] or _BLOCKS["SETRWC"]
        if rival := next((due for due in self._waiting if due.unit == op.unit and not due.delay), None):
            op.hazard("unit-conflict", f"{op.name} is dropped: the load macro at {rival.word.where} has taken its unit")
        else:
            try:
                self._machine.execute(op)
            except Stall:
                return False
        if op.exclusive:
            self._free_at = self._machine.cycle + op.latency
        self._run_cycle(op, replay)
        return True

    def drain(self) -> None:
        """Lets cycles pass until the vector unit is idle."""
        while self._waiting or any(op.second_cycle for op, _ in self._previous):
            if stuck := self._counting_instructions():
                message = "scheduled work still waits for further vector instructions: add SFPNOPs"
                self._machine.report(Hazard("unfinished-macro", message, stuck[-1].word))
            self._run_cycle(draining=True)
        ready = [result.ready for result in self._results.values()]
        self._machine.cycle = max([self._machine.cycle, self._free_at, *ready])
        self._previous = []

    def read(self, reader: Operation, name: str, watched: bool) -> Vector:
        """A read that comes too early is a hazard. Only with load macros is it known to give the old value."""
        values, result = reader.state.vector(name, reader.word), self._results.get(name)
        if result is None or result.ready <= self._machine.cycle:
            return values
        writer = result.writer
        if reader.scheduled or writer.scheduled:
            values, reason = result.replaces, "nothing stalls for a load macro's instructions"
        elif not reader.has("interlock"):
            reason = f"{reader.chip.name} does not stall for it"
        elif not watched or name in reader.unseen_reads or name in writer.unseen_writes:
            reason = f"{reader.chip.name}'s interlock overlooks this read"
        else:
            if reader.name in _DISPUTED_STALLS and name != register(reader.fields.get("vc", -1)):
                reader.assume(f"{reader.name} stalls for a multiply-add, as documented but disputed")
            raise Stall
        message = f"{reader.name} reads {name} before the result of {writer.name} ({writer.word.where}) is ready"
        reader.hazard("early-read", f"{message}, and {reason}: wait {result.ready - self._machine.cycle} more cycle(s)")
        return values

    def stall_for(self, reader: Operation, name: str) -> None:
        """For a register that the interlock watches, though the instruction does not read it."""
        result = self._results.get(name)
        pending = result and result.ready > self._machine.cycle and not result.writer.scheduled
        if pending and reader.has("interlock") and not reader.scheduled:
            raise Stall

    def _counting_instructions(self) -> list[Scheduled]:
        """The waiting work whose delay is counted in vector instructions issued, not in cycles."""
        kinds = self._machine.state.settings.get(MACRO_OPTIONS, 0) >> 8
        return [each for each in self._waiting if each.delay and kinds >> MACRO_UNITS.index(each.unit) & 1]

    def _step(self, op: Operation, replay: Word | None = None) -> Step:
        step = Step(op.word, op.name, op.instruction.text, self._machine.cycle, {}, {}, replay, op.scheduled)
        self._machine.steps.append(step)
        return step

    def _run_cycle(
        self, issued: Operation | None = None, replay: Word | None = None, *, draining: bool = False
    ) -> None:
        started = [(op, self._step(op)) for op in self._start_due()]
        if issued:
            started.append((issued, self._step(issued, replay)))
        self._check_gaps([op for op, _ in started])
        if len(started) > 1:
            _check_sharing([op for op, _ in started])
        finishing = [(self._finish(op, op.second_cycle), step) for op, step in self._previous if op.second_cycle]
        if self._waiting and (draining or (issued and issued.unit) or not self._counting_instructions()):
            for each in self._waiting:
                each.delay -= 1
        for op, step in finishing + sorted(started, key=lambda pair: _lands_late(pair[0])):
            self._commit(op, step)
        self._previous, self._blocked = started, self._blocked if self._waiting else 0
        self._machine.cycle += 1

    def _start_due(self) -> list[Operation]:
        due = [each for each in self._waiting if not each.delay]
        self._waiting = [each for each in self._waiting if each.delay]
        started = [Operation(self._machine, d.instruction, d.word, scheduled=True) for d in due if d.instruction]
        for op in started:
            self._machine.execute(op)
        return started

    def _finish(self, first: Operation, meaning: Meaning) -> Operation:
        # Marked as scheduled because an instruction that is under way cannot stall.
        op = Operation(self._machine, first.instruction, first.word, scheduled=True)
        op.latency = 1
        meaning(op)
        return op

    def _check_gaps(self, started: list[Operation]) -> None:
        for earlier, _ in self._previous:
            for op in started:
                if earlier.forbids and op.unit and op.name != "SFPNOP" and (reason := earlier.forbids(op)):
                    message = f"{op.name} runs in the cycle after {earlier.name} ({earlier.word.where}): {reason}"
                    op.hazard("missing-gap", message)

    def _commit(self, op: Operation, step: Step) -> None:
        machine, state = self._machine, self._machine.state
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


def _lands_late(op: Operation) -> bool:
    """A multiply-add's result overwrites that of anything else that starts in its cycle."""
    return op.unit == "mad"


def _check_sharing(started: list[Operation]) -> None:
    """The rules for instructions that start in one cycle."""
    busy = {op.unit: op for op in started if op.name != "SFPNOP"}
    simple = busy.get("simple")
    if simple and "round" in busy and (simple["vd"] == MACRO_REGISTER) == (busy["round"]["vd"] == MACRO_REGISTER):
        message = f"{simple.name} and {busy['round'].name} share a cycle, so just one of them must write L16"
        simple.hazard("unit-conflict", message)
    if simple and simple.second_cycle and "mad" in busy:
        simple.hazard("unit-conflict", f"{simple.name} needs the unit that runs {busy['mad'].name} in this cycle")
    for one, other in combinations(started, 2):
        for name in sorted(one.writes.keys() & other.writes.keys()) if _lands_late(one) == _lands_late(other) else ():
            other.hazard("unit-conflict", f"{one.name} ({one.word.where}) and {other.name} write {name} in one cycle")
