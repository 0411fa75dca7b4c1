"""The macro-op expander, which comes before the replay buffer."""

from collections.abc import Iterator, Sequence

from verifier.base.program import Word
from verifier.machine.machine import Machine
from verifier.machine.records import Hazard

MACRO_WORDS = 9
_COUNT_SPAN = 128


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
