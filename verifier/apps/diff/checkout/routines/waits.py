"""Waits that a new version may add: they only delay its thread, until units finish that need no other thread."""

from typing import NamedTuple

from verifier.chip.description import Chip
from verifier.frontend.instrument import INSTRUCTION_BUFFER
from verifier.frontend.survey.stepping import Effect
from verifier.machine.core.description import describe
from verifier.terms import Term, evaluate, variables, walk

_NEEDS_OTHERS = ("unpacker", "Src")  # An unpacker may itself wait for a bank.
_ANY_LENGTH = 1 << 10


class Gate(NamedTuple):
    """What a thread's earlier instructions mean for a wait that comes next."""

    recording: int = 0  # So many more words go into the replay buffer, where a wait would take another's place.
    # A wait for another thread may be pending. Most instructions slip past it, but not a wait, nor any behind that.
    is_latched: bool = False


class Waits:
    def __init__(self, chip: Chip) -> None:
        self._stall, self._replay = chip.instructions["STALLWAIT"], chip.instructions["REPLAY"]
        self._waiting = (self._stall.opcode, describe(chip).instructions["SEMWAIT"].opcode)
        self._described = describe(chip).waits

    def may_be_added(self, effect: Effect, gate: Gate) -> bool:
        return gate == Gate() and _is_issue(effect) and self._ends_by_itself(effect.value)

    def after(self, effect: Effect, gate: Gate) -> Gate:
        if not _is_issue(effect):
            return gate
        word, bits = effect.value, _with_zeros(effect.value)
        is_latched = gate.is_latched or (bits >> 24 in self._waiting and not self._ends_by_itself(word))
        recording = gate.recording if gate.recording == _ANY_LENGTH else max(gate.recording - 1, 0)
        if bits >> 24 == self._replay.opcode and word.value is None:
            recording = _ANY_LENGTH
        elif bits >> 24 == self._replay.opcode and (fields := self._replay.decode(bits))["record"]:
            recording = max(recording, fields["length"] or _ANY_LENGTH)
        return Gate(recording, is_latched)

    def _ends_by_itself(self, word: Term) -> bool:
        if word.value is None or word.value >> 24 != self._stall.opcode:
            return False
        mask, names = self._stall.decode(word.value)["wait"] or self._described.default, self._described.conditions
        asked = [name for bit, name in enumerate(names) if mask >> bit & 1]
        return not (mask >> len(names) or any(name.startswith(_NEEDS_OTHERS) for name in asked))


def _is_issue(effect: Effect) -> bool:
    return (effect.kind, effect.size, effect.address.value) == ("store", 4, INSTRUCTION_BUFFER)


def _with_zeros(word: Term) -> int:
    """Operands that are not known leave the opcode as it is."""
    return evaluate(walk([word]), dict.fromkeys(variables([word]), 0))[word]
