"""One run of a thread's instructions: at full speed, and then with every way in which the core can idle."""

from __future__ import annotations

from typing import TYPE_CHECKING

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.cycles import Cycles
from verifier.machine.idling import Issue, Timing, faults_when_idling
from verifier.machine.moves import Mover
from verifier.machine.operation import Operation
from verifier.machine.ordering import Ordering, Wait
from verifier.machine.records import Hazard

if TYPE_CHECKING:
    from verifier.machine.machine import Machine

_SHORT_LATENCY = 2  # Up to this, a stall never makes the gap for another pair of instructions.


class Pipeline(Cycles):
    """Lives for one run, which `drain` ends, or for many that `interrupt` parts."""

    def __init__(self, machine: Machine, mover: Mover | None = None) -> None:
        super().__init__(machine, mover)
        chip = machine.chip
        self._ordering = Ordering(chip)
        self._next_may_be_late = False
        self._has_long_stalls = "interlock" in chip.features and max([0, *chip.latencies.values()]) > _SHORT_LATENCY
        # Until work is scheduled, idling only widens gaps. These are the state at that point, and what came after.
        self._timed_from: Timing | None = None
        self._timed: list[Issue] = []
        self._idle_from = 0

    def begin_playback(self) -> None:
        """The core can idle before a REPLAY, but has no part in the instructions that it plays."""
        self._next_may_be_late = True

    def issue(self, instruction: Instruction, word: Word, replay: Word | None) -> None:
        is_prompt = bool(instruction.unit) or instruction.name in self.machine.chip.timing.never_wait
        may_be_late = self._next_may_be_late or not replay or not is_prompt or self._ordering.holds_back(instruction)
        op = self._issue(instruction, word, replay)
        self._next_may_be_late = op.stalls_needlessly
        if self._timed_from:
            self._timed.append(Issue(instruction, word, may_be_late or op.stalls_needlessly))
        elif op.schedules or self._has_long_stalls:
            self._timed_from = Timing(self)

    def drain(self) -> None:
        gap = self.machine.chip.timing.cycles_between_calls
        late = [each for each in self._waiting if gap is not None and each.delay >= gap]
        if late and not self._stuck():
            message = "scheduled work outlasts the call, and can collide with the next one: add SFPNOPs"
            self.machine.report(Hazard("unfinished-macro", message, late[-1].word))
        self.settle()
        self._ordering.finish()
        start, timed = self._timed_from, self._timed
        self._timed_from, self._timed = None, []
        for hazard in faults_when_idling(start, timed) if start and self.machine.tries_idling else ():
            self.machine.report(hazard)

    def interrupt(self) -> None:
        """Lands all results, but lets no time pass."""
        now = self.machine.cycle
        self.drain()
        self._idle_from, self.machine.cycle = max(self._idle_from, self.machine.cycle), now

    def wait_until_idle(self) -> None:
        """After `interrupt`."""
        self.machine.cycle = max(self.machine.cycle, self._idle_from)
        self._ordering.finish_waiting(Wait(0, self.machine.chip.config.wait_for_sfpu, self._serial + 1))

    def _observe(self, scheduled: list[Operation], issued: Operation | None) -> None:
        for op in scheduled:
            self._ordering.scheduled(op)
        if issued:
            self._ordering.issued(issued, macro_waits=bool(scheduled or self._waiting))
