"""Carries out the moves that come with lowered vector code."""

from __future__ import annotations

from copy import copy
from itertools import count

from verifier.base.program import FIRST_SPILL_SLOT, Move, Word
from verifier.machine.state import State, Vector, register
from verifier.terms import Origin, var

_runs = count()


class Mover:
    """Lives for one run. No other run shares its unknowns, since the same code may find other leftovers there."""

    def __init__(self, register_bits: int) -> None:
        self._run, self._bits = next(_runs), register_bits
        self._unknowns = 0
        self.slots: dict[int, Vector] = {}

    def fork(self) -> Mover:
        twin = copy(self)
        twin.slots = dict(self.slots)
        return twin

    def apply(self, moves: tuple[Move, ...], state: State, word: Word) -> None:
        for move in moves:
            if move.source is None:
                self._unknowns += 1
                names = [f"leftover {self._run}.{self._unknowns}[{lane}]" for lane in range(len(state.all_lanes))]
                values = tuple([var(name, self._bits, Origin.UNSPECIFIED) for name in names])
            elif move.source >= FIRST_SPILL_SLOT:
                values = self.slots[move.source]
            else:
                values = state.vector(register(move.source), word)
            if move.target >= FIRST_SPILL_SLOT:
                self.slots[move.target] = values
            else:
                state.set_vector(register(move.target), values)
