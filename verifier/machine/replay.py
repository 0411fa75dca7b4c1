"""The replay buffer, which sits before the pipeline and turns one stream of words into another."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.records import Hazard

if TYPE_CHECKING:
    from verifier.machine.machine import Machine


def expand(machine: Machine, stream: Iterable[Word]) -> Iterator[tuple[Instruction, Word, Word | None]]:
    """Each instruction to issue, with its word and the REPLAY that played it."""
    words = iter(stream)
    for word in words:
        instruction = machine.decode(word)
        if instruction.name != "REPLAY":
            yield instruction, word, None
            continue
        machine.require(machine.chip.instructions["REPLAY"].feature, "REPLAY", word)
        slots = _slots(machine, instruction, word)
        if instruction.fields["record"]:
            recorded = list(islice(words, len(slots)))
            for slot, each in zip(slots, recorded, strict=False):
                machine.state.set(slot, each)
            if len(recorded) < len(slots):
                message = f"REPLAY records {len(slots)} instructions, but only {len(recorded)} follow"
                machine.report(Hazard("unfinished-recording", message, word))
            if instruction.fields["execute"] & 1:
                yield from ((machine.decode(each), each, None) for each in recorded)
        else:
            machine.pipeline.begin_playback()
            yield from ((machine.decode(each), each, word) for each in _recorded(machine, slots, word))


def _slots(machine: Machine, instruction: Instruction, word: Word) -> list[str]:
    size, start, length = machine.chip.replay_slots, instruction.fields["start"], instruction.fields["length"]
    if start >= size or length > size:
        message = f"REPLAY asks for {length} slots from slot {start}, but the buffer has {size}"
        machine.report(Hazard("operand-overflow", message, word))
    return [f"replay slot {(start + offset) % size}" for offset in range(length or size)]


def _recorded(machine: Machine, slots: list[str], word: Word) -> list[Word]:
    found = [machine.state.setting(slot, word) for slot in slots]
    if None in found:
        message = f"REPLAY plays {slots[found.index(None)]}, which was never recorded"
        machine.report(Hazard("unrecorded-replay", message, word, blinding=True))
    return [each for each in found if each is not None]
