"""The replay buffer, which sits before the wait gate and turns one stream of words into another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.records import Hazard

if TYPE_CHECKING:
    from verifier.machine.machine import Machine


class Expanded(NamedTuple):
    instruction: Instruction
    word: Word
    via: Word | None = None  # The REPLAY or macro-op that issued it.
    is_first: bool = False  # Of that playback. The core can idle before it, but not before the others.


class Recorder:
    """Takes one word at a time. The slots are among the machine's settings."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._slots: list[str] = []
        self._recorded = 0
        self._executes = False
        self.recording: Word | None = None  # The REPLAY that still waits for words.

    def feed(self, word: Word) -> list[Expanded]:
        machine = self._machine
        if self.recording:
            machine.state.set(self._slots[self._recorded], word)
            self._recorded += 1
            self.recording = self.recording if self._recorded < len(self._slots) else None
            return [Expanded(machine.decode(word), word)] if self._executes else []
        instruction = machine.decode(word)
        if instruction.name != "REPLAY":
            return [Expanded(instruction, word)]
        machine.require(machine.chip.instructions["REPLAY"].feature, "REPLAY", word)
        slots = _slots(machine, instruction, word)
        if not instruction.fields["record"]:
            played = enumerate(_recorded(machine, slots, word))
            return [Expanded(machine.decode(each), each, word, is_first=not number) for number, each in played]
        self.recording, self._slots, self._recorded = word, slots, 0
        self._executes = bool(instruction.fields["execute"] & 1)
        return []

    @property
    def shortfall(self) -> str:
        return f"records {len(self._slots)} instructions, but only {self._recorded} follow"


def expand(machine: Machine, stream: Iterable[Word]) -> Iterator[tuple[Instruction, Word, Word | None]]:
    """Each instruction to issue, with its word and the REPLAY that played it."""
    recorder = Recorder(machine)
    for pushed in stream:
        for instruction, word, via, is_first in recorder.feed(pushed):
            if is_first:
                machine.pipeline.begin_playback()
            yield instruction, word, via
    if recorder.recording:
        machine.report(Hazard("unfinished-recording", f"REPLAY {recorder.shortfall}", recorder.recording))


def _slots(machine: Machine, instruction: Instruction, word: Word) -> list[str]:
    size, start, length = machine.chip.replay_slots, instruction.fields["start"], instruction.fields["length"]
    if start >= size or length > size:
        message = f"REPLAY asks for {length} slots from slot {start}, but the buffer has {size}"
        machine.report(Hazard("operand-overflow", message, word))
    return [slot_name((start + offset) % size) for offset in range(length or size)]


def slot_name(number: int) -> str:
    return f"replay slot {number}"


def _recorded(machine: Machine, slots: list[str], word: Word) -> list[Word]:
    found = [machine.state.setting(slot, word) for slot in slots]
    if None in found:
        message = f"REPLAY plays {slots[found.index(None)]}, which was never recorded"
        machine.report(Hazard("unrecorded-replay", message, word, blinding=True))
    return [each for each in found if each is not None]
