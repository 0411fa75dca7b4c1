"""An instruction of a thread of the whole core. It takes effect at once, and each access is noted for races."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.core import l1
from verifier.machine.core.dst import UPPER_HALVES, CoreDst
from verifier.machine.core.ordering import Moment
from verifier.machine.core.registers import field_name
from verifier.machine.core.sources import Bank
from verifier.machine.state import LANE_CONFIG
from verifier.machine.units.formats import DataFormat
from verifier.machine.units.issue import Issue
from verifier.machine.units.shapes import ALL, Bits
from verifier.terms import Term

if TYPE_CHECKING:
    from verifier.machine.core.thread import Thread


class ThreadIssue(Issue):
    def __init__(self, thread: Thread, instruction: Instruction, word: Word, at_gate: Moment) -> None:
        super().__init__(thread.vector_unit.machine, instruction, word)
        self.thread, self.shared, self.settings = thread, thread.backend, thread.settings
        self.description = thread.backend.description
        self.packers = self.description.packers
        self.at_gate = self.moment = at_gate

    def enter(self, unit: str) -> None:
        timeline = self.thread.timelines[unit]
        timeline.follow(self.at_gate)
        self.moment = timeline.step(self.at_gate.site)

    def follow(self, moment: Moment | None) -> None:
        """The unit waits for that moment, while the thread goes on."""
        self.moment.timeline.follow(moment)
        self.moment = self.moment.timeline.step(self.moment.site)

    def has(self, feature: str) -> bool:
        return feature in self.description.features or super().has(feature)

    def assume(self, *texts: str) -> None:
        self.shared.assumptions |= dict.fromkeys(texts)

    def setting(self, name: str) -> Any:
        return self.settings.get(name)

    def own_field(self, name: str, index: int = 0) -> int:
        return self.needed(field_name((name, index))) if name in self.description.thread_fields else 0

    def field(self, name: str, index: int = 0) -> int:
        field = self.shared.configuration.fields[self.thread.configuration_bank].get((name, index))
        if field is None:
            return 0
        value: int | None = field.read(self.at_gate if name in self.description.latched else self.moment)
        if (writer := self.thread.slow_write) and self.is_landing(name, index):
            message = f"{self.name} directly follows {writer.site}, which sets {field.what}"
            self.hazard("missing-gap", f"{message}: add a NOP")
        return self.report_unset(field.what) if value is None else value

    def is_landing(self, name: str, index: int) -> bool:
        """The last instruction has changed the field, and this one may see either value."""
        field = self.shared.configuration.fields[self.thread.configuration_bank][name, index]
        return self.thread.slow_write is not None and field.changed_by is self.thread.slow_write

    def configure(self, register: int, new: Bits, mask: int = ALL) -> None:
        self.shared.configure(self.moment, self.thread.configuration_bank, register, new, mask)

    def scalar(self, number: int) -> Bits:
        if number >= len(self.thread.scalars):
            raise self.refuse(f"for scalar register {number}")
        bits: Bits = self.thread.scalars[number].read(self.moment)
        return bits

    def set_scalar(self, number: int, new: Bits, mask: int = ALL) -> None:
        register = self.thread.scalars[number]
        register.write(self.moment, register.value.merged(new, mask))

    def recall(self, name: str) -> Any:
        return self.shared.unit_register(name).read(self.moment)

    def remember(self, name: str, value: Hashable) -> None:
        self.shared.unit_register(name).write(self.moment, value)

    def matrix_bank(self, source: int, *, changing: bool = False) -> Bank:
        owner = self.shared.sources[source]
        return self.use(owner.banks[owner.matrix_choice.read(self.moment)], changing=changing)

    def implied_format(self, operand: int, source: int) -> DataFormat | None:
        if not self.has("implied_formats") or self.own_field("stated_format", operand):
            return None
        format = self.shared.sources[source].matrix_bank.format
        code = format.read(self.moment)
        return DataFormat(self.report_unset(format.what) if code is None else code)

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
        if bits == 16 and self.recall(UPPER_HALVES):
            raise self.refuse(f"for 16 bits of Dst while {UPPER_HALVES} is set")
        if not self.instruction.unit:
            self.thread.vector_unit.check_macro_stores(self, bits, rows, changing=changing)
        dst, watches = self.dst(), self.shared.dst_rows
        for row in rows:
            for place in dst.places(bits, row):
                (watches[place].write if changing else watches[place].read)(self.moment)
        return dst

    def is_cleared(self, bits: int, row: int) -> bool:
        return self.dst().is_cleared(bits, row)

    def lane_configuration(self) -> Sequence[int]:
        lanes: Sequence[int] = self.machine.state.settings[LANE_CONFIG]
        return lanes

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
        size = self.description.l1_bytes
        if first_bit + bits > 8 * size:
            self.hazard("l1-range", f"{self.name} goes past the end of L1, which has {size:#x} bytes")
        return l1.lines(first_bit, bits)
