"""A core on which no thread waits: whatever one would wait for has come, and holds arbitrary data.

That lets one thread's routines run without those of the others. It starts as after reset, but for the data.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from verifier.base.errors import UnsupportedError
from verifier.base.events import THREADS, Push, Store
from verifier.base.program import Location, Word
from verifier.chip.description import Chip
from verifier.machine.core import waits
from verifier.machine.core.backend import Backend
from verifier.machine.core.dst import CoreDst
from verifier.machine.core.l1 import L1
from verifier.machine.core.macro_op import MacroOp
from verifier.machine.core.ordering import Moment
from verifier.machine.core.riscv import CONFIGURATION, DEBUG_FEATURES, MACRO_CONFIGURATION, SCALARS, RiscV
from verifier.machine.core.semaphores import DOWN, UP, Semaphore
from verifier.machine.core.sources import Bank
from verifier.machine.core.thread import Thread
from verifier.machine.core.vector import VectorUnit
from verifier.machine.replay import Expanded
from verifier.machine.units import counters
from verifier.machine.units.shapes import ALL, LINE, NAMES, ROWS, Bits
from verifier.terms import Term

_WORKING_UNITS = ("unpacker", "packer", "matrix", "clearing")
_COUNTING = ("SETRWC", "INCRWC", "GATESRCRST")  # The matrix unit runs these, but they move no data.
_WAITING = ("STALLWAIT", "SEMWAIT", "SEMINIT", "ATGETM", "ATRELM")
_NOPS = ("NOP", "DMANOP")
_PAGE = 0x1000
_SAMPLE_MASK = 0b10  # For a macro-op of template 0: one round of either kind.


class Setting(NamedTuple):
    """A write to a register of the configuration."""

    thread: int | None  # None for a register that the threads share.
    register: int  # Those of bank 1 follow those of bank 0.
    mask: int
    stack: tuple[Location, ...]


class _Lenient(Backend):
    """It keeps the bits that are not modelled, too."""

    def __init__(self, chip: Chip) -> None:
        super().__init__(chip, "", zeroed=True)
        self.l1, self.dst = L1(), CoreDst(chip, "", zeroed=False)
        self.settings: list[Setting] = []
        self.values: dict[tuple[int | None, int], int] = {}  # By thread and register.

    def configure(self, moment: Moment, bank: int, register: int, new: Bits, mask: int = ALL) -> None:
        self.configuration.write(moment, bank, register, new, mask)
        if register < self.description.first_global_register:
            register += bank * self.description.bank_registers
        self.note(Setting(None, register, mask, moment.site.stack), new.value)

    def note(self, setting: Setting, value: int) -> None:
        self.settings.append(setting)
        self.values[setting[:2]] = self.values.get(setting[:2], 0) & ~setting.mask | value & setting.mask

    def is_modelled(self) -> bool:
        description = self.description
        return not any(
            (description.layout if thread is None else description.thread_layout).undescribed(
                register % description.bank_registers, value
            )
            for (thread, register), value in self.values.items()
        )


class Solo:
    def __init__(self, chip: Chip, *, with_data: bool) -> None:
        self._backend = backend = _Lenient(chip)
        self._vector_unit = VectorUnit(backend, "")
        self._cores = [RiscV(Thread(number, backend, self._vector_unit)) for number in range(len(THREADS))]
        self._registers: dict[int, int] = {}  # Those of the RISC-V cores that the model does without.
        self._last_address = 0
        self._is_looped = [True] * len(THREADS)
        self._arrivals = Counter[int]()
        self._checked = 0  # So many settings are known to be modelled.
        self.settings, self.values = backend.settings, backend.values
        self.is_blind = not with_data  # Once the model has refused to move some data, it follows only the settings.
        self.work: list[Expanded] = []  # The instructions that move data, so far.
        self.handed: list[list[list[list[Term]]]] = [[] for _ in NAMES]  # The rows of each bank that was given.
        self.signals = Counter[str]()  # What the other threads would be told.
        for source in range(len(NAMES)):
            for bank in range(2):
                self._renew(source, bank)

    def push(self, thread: int, word: Word) -> None:
        core = self._cores[thread]
        core.take(Push(word))
        while core.thread.queue:
            self._issue(core.thread, core.thread.queue[0].expanded)

    def store(self, thread: int, store: Store) -> None:
        address, page = store.address, store.address & -_PAGE
        if page == MACRO_CONFIGURATION and address - page < 8:  # Only template 1 has a word 0, and sets it first.
            self._is_looped[thread] = address == page or self._last_address == page
        self._registers[address], self._last_address = store.value, address
        if semaphore := self._cores[thread].semaphore_at(address):
            self._signal(semaphore, DOWN if store.value & 1 else UP)
        elif page in (CONFIGURATION, SCALARS, MACRO_CONFIGURATION) or address == DEBUG_FEATURES:
            self._cores[thread].take(store)

    def load(self, thread: int, address: int) -> int | None:
        """None for a semaphore, whose value is the other threads' doing."""
        page, number = address & -_PAGE, address % _PAGE // 4
        if self._cores[thread].semaphore_at(address):
            return None
        if page == CONFIGURATION:
            return self.values.get((None, number), 0)
        if page == SCALARS:
            bits: Bits = self._cores[thread].thread.scalars[number].value
            return bits.value
        return self._registers.get(address, 0)

    @property
    def worked(self) -> int:
        return len(self.work)

    @property
    def debug_features(self) -> int:
        return self._registers.get(DEBUG_FEATURES, 0)

    def counters(self, thread: int) -> dict[str, object]:
        names = [name for user in counters.ADDRESS_COUNTERS for channel in user for name in channel]
        return {name: self._cores[thread].thread.settings[name] for name in names}

    def macro_op(self, thread: int) -> list[Expanded]:
        """What it would issue now, but for waits."""
        core = self._cores[thread]
        if not any(word and word.bits for word in core.macro_words):
            return []
        macro = MacroOp(core.front, core.macro_words, Word(0))
        words = macro.looped() if self._is_looped[thread] else macro.masked(1, _SAMPLE_MASK)
        expanded = [each for word in words for each in core.recorder.feed(word)]
        return [each for each in expanded if each.instruction.name not in (*_WAITING, *_NOPS)]

    def written(self) -> tuple[set[int], set[int]]:
        """The lines of L1, and the stored rows of Dst, that may have changed."""
        self._vector_unit.finish()
        rows = {row for row, watched in self._backend.dst_rows.items() if watched.changed_by}
        return set(self._backend.written), rows

    def line(self, address: int) -> list[Term]:
        return self._backend.l1.read(address, 16, LINE // 2)

    def row(self, place: int) -> list[Term]:
        dst = self._backend.dst.fork()
        dst.remapped = dst.swizzled = False
        return dst.row(16, place)

    def _signal(self, semaphore: Semaphore, step: int) -> None:
        self.signals[f"the count of {semaphore.what}"] += step

    def _issue(self, thread: Thread, expanded: Expanded) -> None:
        name, unit, operands = expanded.instruction
        is_work = name not in _COUNTING and (unit or self._backend.description.unit_of.get(name) in _WORKING_UNITS)
        if is_work:
            self._begin_work(expanded)
        elif name in waits.STEPS:
            for semaphore in waits.named(self._backend.semaphores, operands["semaphores"]):
                self._signal(semaphore, waits.STEPS[name])
        elif name == "SETC16":
            setting = Setting(thread.number, operands["register"], 0xFFFF, expanded.word.stack)
            self._backend.note(setting, operands["value"])
        if name in (*_WAITING, *waits.STEPS) or (is_work and self.is_blind):
            thread.queue.popleft()
            return
        before = [bank.handed for _, _, bank in self._banks()]
        try:
            thread.issue()
        except UnsupportedError:
            if not (is_work or name == "SETC16"):
                raise
            self.is_blind = True
        for (source, number, bank), handed in zip(list(self._banks()), before, strict=True):
            if bank.handed is not handed:
                self._pass_on(source, number, bank)

    def _banks(self) -> Iterator[tuple[int, int, Bank]]:
        for source, both in enumerate(self._backend.sources):
            yield from ((source, number, bank) for number, bank in enumerate(both.banks))

    def _begin_work(self, expanded: Expanded) -> None:
        self.work.append(expanded)
        if self._checked < len(self.settings):
            self.is_blind |= not self._backend.is_modelled()
            self._checked = len(self.settings)
        for source, _, bank in self._banks():  # An unpacker would have marked each with its format.
            bank.format.value = self._backend.configuration.fields[0]["unpack_out_format", source].value

    def _pass_on(self, source: int, number: int, bank: Bank) -> None:
        self.signals[f"the number of banks of {NAMES[source]} that change hands"] += 1
        if bank.is_given:
            self.handed[source].append([bank.row(row) for row in range(ROWS)])
        self._renew(source, number)

    def _renew(self, source: int, number: int) -> None:
        name = f"{NAMES[source]} delivery {self._arrivals[source]}"
        self._arrivals[source] += 1
        self._backend.sources[source].banks[number] = Bank(self._backend.races, name, "", zeroed=False)
