"""The two stages before a thread's wait gate: macro-ops are expanded first, and replays second."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.machine import Machine
from verifier.machine.records import Hazard

MACRO_WORDS = 9
_COUNT_SPAN = 128


class Expanded(NamedTuple):
    instruction: Instruction
    word: Word
    via: Word | None  # The macro-op or replay that issued it.


class MacroOp:
    """One expansion, from the thread's nine words of configuration."""

    def __init__(self, machine: Machine, words: Sequence[Word | None], macro: Word) -> None:
        self._machine, self._words, self._macro = machine, words, macro
        self._nop = machine.chip.instructions["NOP"].opcode
        self.used: set[int] = set()

    def _word(self, number: int) -> Word:
        self.used.add(number)
        word = self._words[number]
        if word is None:
            message = f"MOP uses word {number} of its configuration, which nothing has set"
            self._machine.report(Hazard("unset-state", message, self._macro, blinding=True))
        return word or Word(self._nop << 24)

    def _unless_nop(self, number: int) -> list[Word]:
        return [word for word in [self._word(number)] if word.bits >> 24 != self._nop]

    def masked(self, count: int, skipped: int) -> Iterator[Word]:
        """Template 0: each bit of the mask chooses between two short lists."""
        flags = self._word(1).bits
        for turn in range(count + 1):
            if skipped >> turn & 1:
                yield from map(self._word, [7, 8] if flags & 1 else [7])
            else:
                yield from map(self._word, [3, *([4, 5, 6] if flags & 2 else []), *([2] if flags & 1 else [])])

    def looped(self) -> Iterator[Word]:
        """Template 1: two nested loops, whose last instructions have their own words."""
        outer, inner = self._word(0).bits % _COUNT_SPAN, self._word(1).bits % _COUNT_SPAN
        start, end = self._unless_nop(2), self._unless_nop(3)
        end += self._unless_nop(4) if end else []
        body = [self._word(5), *self._unless_nop(6)] * inner
        if outer == 1 and not start and not body and end:
            outer += _COUNT_SPAN  # An erratum.
        for turn in range(outer):
            last = [self._word(7 if turn == outer - 1 else 8)] if body else []
            yield from (*start, *body[:-1], *last, *end)


class Replay:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._slots: dict[int, Word] = {}
        self._to_record: list[int] = []
        self._executes = False
        self.recording: Word | None = None  # The REPLAY that still waits for words.

    def feed(self, word: Word, via: Word | None) -> list[Expanded]:
        machine = self._machine
        if self.recording:
            self._slots[self._to_record.pop(0)] = word
            self.recording = self.recording if self._to_record else None
            return [Expanded(machine.decode(word), word, via)] if self._executes else []
        instruction = machine.decode(word)
        if instruction.name != "REPLAY":
            return [Expanded(instruction, word, via)]
        size, start, length = machine.chip.replay_slots, instruction.fields["start"], instruction.fields["length"]
        if start >= size or length > size:
            message = f"REPLAY asks for {length} slots from slot {start}, but the buffer has {size}"
            machine.report(Hazard("operand-overflow", message, word))
        slots = [(start + offset) % size for offset in range(length or size)]
        if instruction.fields["record"]:
            self.recording, self._to_record, self._executes = word, slots, bool(instruction.fields["execute"] & 1)
            return []
        if missing := [slot for slot in slots if slot not in self._slots]:
            message = f"REPLAY plays replay slot {missing[0]}, which was never recorded"
            machine.report(Hazard("unrecorded-replay", message, word, blinding=True))
        return [
            Expanded(machine.decode(self._slots[slot]), self._slots[slot], via or word)
            for slot in slots
            if slot in self._slots
        ]
