"""Encodes instructions, and keeps them far enough apart."""

from collections.abc import Collection

from msgspec.structs import replace

from verifier.base.program import Location, Move, Stream, Word
from verifier.chip.description import Chip
from verifier.frontend.vectors.rules import NO_WAIT_FOR_RAW, Rules

# All of their reads wait for a result, on a chip with an interlock.
_INTERLOCKED = ("SFPMAD", "SFPADD", "SFPMUL", "SFPSTORE", "SFP_STOCH_RND")
_HOLD_THE_UNIT = ("SFPSWAP", "SFPSHFT2")


def is_interlocked(name: str, chip: Chip) -> bool:
    return name in _INTERLOCKED and "interlock" in chip.features


class Emitter:
    def __init__(self, chip: Chip, rules: Rules, modelled: bool) -> None:
        """`modelled` is false if the vendor's compiler has no choice in the words."""
        self._chip, self._rules, self._modelled = chip, rules, modelled
        self._words: list[Word] = []
        self._moves: list[Move] = []
        self._last_own: int | None = None  # Unless a raw instruction has used the registers since.
        self._pending: int | None = None  # The register whose value is not ready in the next cycle.
        self.stack: tuple[Location, ...] = ()

    def move(self, target: int, source: int | None) -> None:
        self._moves.append(Move(target, source))

    def emit(self, name: str, reads: Collection[int], **fields: int) -> None:
        if self._pending in reads and not is_interlocked(name, self._chip):
            self._wait()
        self._append(name, fields, tuple(self._moves))
        self._moves.clear()
        if name in _HOLD_THE_UNIT:
            self._wait()
        elif self._chip.latencies.get(name, 1) > 1:
            self._pending = fields["vd"]

    def pass_on(self, word: Word) -> None:
        """A raw word that has nothing to do with the registers."""
        self._words.append(word)
        self._pending = None

    def hand_over(self, word: Word) -> None:
        """A raw word that may use them."""
        if self._pending is not None and self._rules.suppose(NO_WAIT_FOR_RAW):
            self._pending = None
        self._finish()
        self._words.append(replace(word, before=tuple(self._moves)) if self._moves else word)
        self._moves.clear()

    def stream(self) -> Stream:
        self._finish()
        return tuple(self._words)

    def _finish(self) -> None:
        """The last moves go with our own last word, so that they are replayed if it is."""
        if self._pending is not None:
            self._wait()
        if self._last_own is not None:
            self._words[self._last_own] = replace(self._words[self._last_own], after=tuple(self._moves))
            self._moves.clear()
        self._last_own = None

    def _wait(self) -> None:
        self._append("SFPNOP", {}, ())

    def _append(self, name: str, fields: dict[str, int], before: tuple[Move, ...]) -> None:
        encoding = self._chip.instructions[name]
        bits = encoding.encode(*(fields.get(field, 0) for field in encoding.fields))
        self._last_own, self._pending = len(self._words), None
        self._words.append(Word(bits, self.stack, lowered=self._modelled, before=before))
