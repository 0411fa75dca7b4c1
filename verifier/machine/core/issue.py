"""One instruction outside the vector unit: the interface in which the meanings of all such instructions are written."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.core import l1
from verifier.machine.core.dst import CoreDst
from verifier.machine.core.formats import DataFormat
from verifier.machine.core.ordering import Moment
from verifier.machine.core.registers import field_name
from verifier.machine.core.sources import Bank
from verifier.machine.operation import Operation
from verifier.machine.records import Hazard
from verifier.terms import Term

if TYPE_CHECKING:
    from verifier.machine.core.thread import Thread


class UnsetState(Exception):
    """The instruction has read unset state, and makes no sense with the 0 that stood in for it."""


class Issue(Operation):
    """It takes effect at once. Each access is noted at the moment when it may happen at the latest.

    Of an `Operation` it has the operands and the settings, which here are the thread's own.
    """

    def __init__(self, thread: Thread, instruction: Instruction, word: Word, at_gate: Moment) -> None:
        self.thread, self.shared = thread, thread.backend
        self.machine, self.chip = thread.vector_unit.machine, thread.backend.chip
        self.description = thread.backend.description
        self.instruction, self.word = instruction, word
        self.name, self.unit, self.fields = instruction
        self.mode = self.fields.get("mode", 0)
        self.settings, self.hazards = thread.settings, []
        self.at_gate = self.moment = at_gate

    def enter(self, unit: str) -> None:
        """What follows happens in that unit, at any time until a wait for it."""
        timeline = self.thread.timelines[unit]
        timeline.follow(self.at_gate)
        self.moment = timeline.step(self.at_gate.site)

    def follow(self, moment: Moment | None) -> None:
        """The unit waits for that moment, while the thread goes on."""
        self.moment.timeline.follow(moment)
        self.moment = self.moment.timeline.step(self.moment.site)

    def has(self, feature: str) -> bool:
        return feature in self.description.features or super().has(feature)

    def refuse(self, what: str) -> Exception:
        return self.unsupported(f"{self.name} is not modelled {what}")

    def refuse_unless_unset(self, what: str) -> NoReturn:
        raise UnsetState if any(hazard.blinding for hazard in self.hazards) else self.refuse(what)

    def admit(self, **modelled: int | tuple[int, ...]) -> None:
        """Refuses all but these values of the operands."""
        for field, values in modelled.items():
            if field in self.fields and self[field] not in (values if isinstance(values, tuple) else (values,)):
                raise self.refuse(f"with the operand {field} = {self[field]}")

    def assume(self, *texts: str) -> None:
        self.shared.assumptions |= dict.fromkeys(texts)

    def setting(self, name: str) -> Any:
        return self.settings.get(name)

    def report_unset(self, what: str) -> int:
        message = f"{self.name} uses {what}, which nothing has set"
        self.hazards.append(Hazard("unset-state", message, self.word, blinding=True))
        return 0

    def own_field(self, name: str, index: int = 0) -> int:
        """Of the thread's own configuration."""
        return self.needed(field_name((name, index))) if name in self.description.thread_fields else 0

    def field(self, name: str, index: int = 0) -> int:
        """Of the configuration that the threads share."""
        field = self.shared.configuration.fields[self.thread.configuration_bank].get((name, index))
        if field is None:
            return 0
        value: int | None = field.read(self.at_gate if name in self.description.latched else self.moment)
        if (writer := self.thread.slow_write) and field.changed_by is writer:
            self.hazard(
                "missing-gap", f"{self.name} directly follows {writer.site}, which sets {field.what}: add a NOP"
            )
        return self.report_unset(field.what) if value is None else value

    def format(self, name: str, index: int = 0) -> DataFormat:
        return DataFormat(self.field(name, index))

    def recall(self, name: str) -> Any:
        """One of the registers that a unit keeps from one instruction to the next. Each starts as 0."""
        return self.shared.unit_register(name).read(self.moment)

    def remember(self, name: str, value: Hashable) -> None:
        self.shared.unit_register(name).write(self.moment, value)

    def matrix_bank(self, source: int, *, changing: bool = False) -> Bank:
        owner = self.shared.sources[source]
        return self.use(owner.banks[owner.matrix_choice.read(self.moment)], changing=changing)

    def unpacker_bank(self, source: int) -> Bank:
        owner = self.shared.sources[source]
        return self.use(owner.banks[owner.unpacker_choice.read(self.moment)], changing=True)

    def use(self, bank: Bank, *, changing: bool) -> Bank:
        (bank.watch.write if changing else bank.watch.read)(self.moment)
        return bank

    def dst(self) -> CoreDst:
        """Set up as the configuration says."""
        dst = self.shared.dst
        dst.remapped, dst.swizzled = bool(self.field("remap_dst")), bool(self.field("swizzle_dst"))
        return dst

    def use_dst(self, bits: int, rows: Sequence[int], *, changing: bool) -> CoreDst:
        dst, watches = self.dst(), self.shared.dst_rows
        for row in rows:
            for place in dst.places(bits, row):
                (watches[place].write if changing else watches[place].read)(self.moment)
        return dst

    def is_cleared(self, bits: int, row: int) -> bool:
        return self.dst().is_cleared(bits, row)

    def moves_are_blocked(self) -> bool:
        return self.thread.vector_unit.blocks_moves

    def read_dst(self, bits: int, rows: Sequence[int]) -> list[Term]:
        dst = self.use_dst(bits, rows, changing=False)
        return [cell for row in rows for cell in dst.row(bits, row)]

    def write_dst(self, first_row: int, cells: Sequence[Term]) -> None:
        starts = range(0, len(cells), self.chip.dst_columns)
        dst = self.use_dst(cells[0].width, range(first_row, first_row + len(starts)), changing=True)
        for row, start in enumerate(starts, first_row):
            dst.set_row(row, cells[start : start + starts.step])

    def read_l1(self, first_bit: int, width: int, count: int) -> list[Term]:
        for line in self._lines(first_bit, width * count):
            self.shared.l1_lines[line].read(self.moment)
        return self.shared.l1.read_bits(first_bit, width, count)

    def write_l1(self, address: int, terms: Sequence[Term]) -> None:
        for line in self._lines(8 * address, terms[0].width * len(terms)):
            self.shared.l1_lines[line].write(self.moment)
            self.shared.written[line] = self.moment.site
        self.shared.l1.write(address, terms)

    def _lines(self, first_bit: int, bits: int) -> range:
        if first_bit + bits > 8 * self.description.l1_bytes:
            self.hazard(
                "l1-range", f"{self.name} goes past the end of L1, which has {self.description.l1_bytes:#x} bytes"
            )
        return l1.lines(first_bit, bits)


Meaning = Callable[[Issue], None]


class Instructions(dict[str, Meaning]):
    """Mnemonic -> meaning. `@table("MOVD2A", "MOVD2B")` adds a function to a table."""

    def __call__(self, *names: str) -> Callable[[Meaning], Meaning]:
        def add(meaning: Meaning) -> Meaning:
            self.update(dict.fromkeys(names, meaning))
            return meaning

        return add
