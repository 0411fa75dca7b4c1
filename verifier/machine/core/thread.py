"""One thread of the coprocessor: its queue of instructions, its wait gate, and the state that is its own."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from enum import IntEnum
from typing import NamedTuple

from verifier.base.errors import UnsupportedError
from verifier.base.events import THREADS
from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine import addressing
from verifier.machine.core import clearing, configuring, handover, unpacker, waits
from verifier.machine.core.backend import Backend, unsupported
from verifier.machine.core.ordering import Moment, Timeline, Watched
from verifier.machine.core.records import Site
from verifier.machine.core.registers import field_name
from verifier.machine.core.semaphores import UP, Semaphore
from verifier.machine.core.thread_issue import ThreadIssue
from verifier.machine.core.vector import VectorUnit
from verifier.machine.records import Hazard
from verifier.machine.replay import Expanded
from verifier.machine.units import counters, matrix, moves, packer, scalar
from verifier.machine.units.shapes import Bits

_MEANINGS: dict[str, Callable[[ThreadIssue], None]] = {
    name: meaning
    for module in (clearing, configuring, counters, matrix, moves, packer, scalar, unpacker, waits)
    for name, meaning in module.INSTRUCTIONS.items()
}
_SCALARS = 64
# The firmware clears the registers once, and the vendor's routines rely on their upper halves.
_LOW_HALF_UNSET = Bits(0, 0xFFFF)
_SLOW_WRITES = ("WRCFG", "CFGSHIFTMASK")  # They land after the next instruction has started.
_MATRIX_LATENCY = 3  # With so many instructions between them, the vector unit sees what the matrix unit wrote.
# Every routine of the vendor's returns these to 0.
_RESTING_COUNTERS = (
    *(addressing.COUNTER, addressing.SAVED, addressing.BIAS),
    *(*counters.SOURCE_COUNTERS, *map(counters.saved, counters.SOURCE_COUNTERS)),
)
_BANK = field_name(("configuration_bank", 0))


class Haste(IntEnum):
    """How far a thread goes. The scheduler uses the least that lets any thread go on."""

    IN_STEP = 0  # Each event is finished before the next, and each wait is over before anything passes it.
    AHEAD = 1  # The RISC-V core runs ahead, and instructions slip past waits that do not block them.
    RECKLESS = 2  # Instructions that do not wait for a bank or a semaphore go on without it.


class Queued(NamedTuple):
    expanded: Expanded
    after: tuple[Moment | None, ...]  # What the instruction cannot overtake.
    stores: Moment | None  # The last store to a register before it, which it can overtake.


class Thread:
    def __init__(self, number: int, backend: Backend, vector_unit: VectorUnit) -> None:
        self.number, self.name, self.backend, self.vector_unit = number, THREADS[number], backend, vector_unit
        self.queue: deque[Queued] = deque()
        self.latch: waits.Latch | None = None
        self.slow_write: Moment | None = None
        self.at_rest = [*_RESTING_COUNTERS, *self._field_names(backend.description.at_rest)]
        known = [*self.at_rest, addressing.BANK, *(self._all_settings() if backend.zeroed else ())]
        self.settings: dict[str, Hashable] = dict.fromkeys(known, 0)
        first_values = [Bits(0) if backend.zeroed or not each else _LOW_HALF_UNSET for each in range(_SCALARS)]
        self.scalars = [Watched(backend.races, f"scalar register {n}", bits) for n, bits in enumerate(first_values)]
        self.gate, vector = Timeline(), Timeline()
        packers = [f"packer {each}" for each in range(backend.description.packers)]
        self.timelines = {unit: Timeline() for unit in ("unpacker 0", "unpacker 1", *packers)}
        self.timelines |= {"vector": vector, "matrix": Timeline(vector)}
        self.timelines["clearing"] = Timeline(vector, self.timelines["matrix"])
        self._recent_matrix: deque[Moment | None] = deque([None], maxlen=_MATRIX_LATENCY + 1)
        self._stores: Moment | None = None

    def _field_names(self, names: Iterable[str]) -> list[str]:
        fields = self.backend.description.thread_fields
        return [field_name((name, index)) for name in sorted(names) for index in range(len(fields.get(name, ())))]

    def _all_settings(self) -> list[str]:
        axes = [name for user in counters.ADDRESS_COUNTERS for channel in user for name in channel]
        fields = self._field_names(self.backend.description.thread_fields)
        return [*self.vector_unit.addressing, *fields, counters.FIDELITY, *axes, *map(counters.saved, axes)]

    @property
    def configuration_bank(self) -> int:
        return 1 if self.settings.get(_BANK) else 0

    def latest(self, unit: str) -> Moment | None:
        return self._stores if unit == "stores" else self.timelines[unit].last

    def site(self, expanded: Expanded) -> Site:
        instruction, word, via, _ = expanded
        return Site(self.name, instruction.name, word.stack, via.stack if via else ())

    def report(self, hazard: Hazard) -> None:
        self.backend.hazards[self.name, hazard] = None

    def step_semaphore(self, semaphore: Semaphore, direction: int, moment: Moment) -> None:
        if not semaphore.can_step(direction):
            beyond = "above" if direction == UP else "below"
            message = f"{moment.site.action} takes {semaphore.what} {beyond} {semaphore.value}"
            self.report(Hazard("semaphore-range", message, Word(0, moment.site.stack)))
        semaphore.step(moment, direction)

    def _unit(self, instruction: Instruction) -> str:
        return "vector" if instruction.unit else self.backend.description.unit_of.get(instruction.name, "")

    def _is_blocked(self, unit: str) -> bool:
        return bool(self.latch and unit and self.latch.blocks & self.backend.description.units[unit].blocked_by)

    def obstacle(self, haste: Haste) -> tuple[Site, str] | None:
        """What keeps the first instruction in the queue from going on."""
        instruction = self.queue[0].expanded.instruction
        reason = self.latch.obstacle() if self.latch else ""
        if self.latch and reason and (haste == Haste.IN_STEP or self._is_blocked(self._unit(instruction))):
            return self.latch.asked.site, reason
        reason = self._missing(instruction, careful=haste < Haste.RECKLESS)
        return (self.site(self.queue[0].expanded), reason) if reason else None

    def _missing(self, instruction: Instruction, *, careful: bool) -> str:
        name, _, operands = instruction
        if needs := handover.needs(self.backend, instruction):
            for bank in needs.awaited + (needs.expected if careful else []):
                if bank.is_given != needs.given:
                    return f"{bank.name} from {'the unpacker' if needs.given else 'the matrix unit'}"
        elif name == "ATGETM":
            holder = self.backend.mutexes.get(operands["mutex"])
            return f"mutex {operands['mutex']}" if holder and holder.thread != self.name else ""
        elif careful and name in waits.STEPS:
            semaphores = waits.named(self.backend.semaphores, operands["semaphores"])
            return next((each.what for each in semaphores if not each.can_step(waits.STEPS[name])), "")
        return ""

    def issue(self) -> None:
        """Runs the first instruction in the queue, which has no obstacle."""
        expanded, after, self._stores = self.queue.popleft()
        instruction, word = expanded.instruction, expanded.word
        unit, site, gate = self._unit(instruction), self.site(expanded), self.gate
        self._check(instruction, word, site)
        if self.latch and self._is_blocked(unit):
            if self.latch.awaits(self.latest("vector")):
                self.vector_unit.wait_until_idle()
            self.latch.lift()
            self.latch = None
        for moment in after:
            gate.follow(moment)
        if unit == "matrix" and (needs := handover.needs(self.backend, instruction)):
            for bank in needs.awaited:
                gate.follow(bank.handed)
        issue = ThreadIssue(self, instruction, word, gate.step(site))
        if unit == "configuration":
            self.slow_write = None  # That unit keeps its own work in order.
        self._execute(issue, expanded, unit)
        self.slow_write = issue.at_gate if instruction.name in _SLOW_WRITES else None
        self._recent_matrix.append(self.timelines["matrix"].last)
        for hazard in issue.hazards:
            self.report(hazard)

    def _execute(self, issue: ThreadIssue, expanded: Expanded, unit: str) -> None:
        if unit == "vector":
            self.timelines[unit].follow(self._recent_matrix[0])
            issue.enter(unit)
            self.vector_unit.take(issue, expanded)
            return
        self.vector_unit.pass_by(issue, expanded)
        if unit in self.timelines:
            issue.enter(unit)
        try:
            _MEANINGS[issue.name](issue)
        except UnsupportedError:
            # The 0 that stood in for unset state may make no sense, and then the hazard is the finding.
            if not any(hazard.blinding for hazard in issue.hazards):
                raise
        if issue.fields.get("release"):
            handover.release(issue)
        if unit == "clearing":
            self.gate.follow(issue.moment)  # It takes one cycle.

    def _check(self, instruction: Instruction, word: Word, site: Site) -> None:
        if not instruction.unit:
            if instruction.name not in _MEANINGS or instruction.name in self.backend.description.unmodelled:
                raise unsupported(site, "is not modelled")
            encoding = self.backend.chip.instructions[instruction.name]
            if stray := word.bits ^ encoding.encode(*instruction.fields.values()):
                raise unsupported(site, f"is not modelled with the bits {stray:#x} set")
        holds_mutex = any(holder.thread == self.name for holder in self.backend.mutexes.values())
        if holds_mutex and (instruction.name in ("SEMWAIT", "ATGETM") or handover.needs(self.backend, instruction)):
            raise unsupported(site, "waits for another thread while it holds a mutex, which is not modelled")
