"""Everything that a chip remembers apart from Dst, each part under a name that a report can show."""

from collections.abc import Hashable
from copy import copy
from typing import Any

from verifier.base.program import Word
from verifier.chip.description import Chip
from verifier.terms import TRUE, Term, const, var

Vector = tuple[Term, ...]  # One term a lane.

FLAGS = "flags"
PREDICATION = "predication"  # Where it is off, a lane runs whatever its flag says.
STACK = "flag stack"  # The flags and then the predication bits of each level, the top level last.
LANE_CONFIG = "lane configuration"


def register(number: int) -> str:
    return f"L{number}"


LASTING_VECTORS = register(11), PREDICATION, FLAGS  # Later kernels rely on these without setting them.


class State:
    """`vectors` may depend on the input and `settings` never do. A setting that nothing has set is absent."""

    def __init__(self, chip: Chip, prefix: str) -> None:
        self.restart_draws(prefix)
        self.all_lanes: Vector = (TRUE,) * chip.lanes
        self.fixed: dict[str, Vector] = {
            register(number): (const(bits, chip.register_bits),) * chip.lanes for number, bits in chip.constants.items()
        }
        self.scratch = {register(number) for number in range(chip.registers)}  # No kernel relies on these.
        self.vectors: dict[str, Vector] = {FLAGS: self.all_lanes, PREDICATION: self.all_lanes, STACK: ()}
        self.vectors |= {name: self.arbitrary(name, chip.register_bits) for name in sorted(self.scratch)}
        self.settings: dict[str, Any] = {LANE_CONFIG: (0,) * chip.lanes}
        self.digests: dict[Term, str] = {}
        self.begin({})

    def restart_draws(self, prefix: str, skipped: str = "") -> None:
        self.prefix = prefix  # Begins the name of each arbitrary value.
        self.draws = 0  # How many have been made while running.
        self.skipped_draws = skipped  # Names what put the generators out of step, such as lanes that sat out.

    def begin(self, launched: dict[str, int]) -> None:
        """Takes the present state as the one that a kernel inherits, apart from what its launch sets."""
        self.settings |= launched
        self.inherited: dict[str, Word] = {}
        self._entry = self.vectors | self.settings
        self._known = {*self.scratch, *self.fixed, *launched}

    def fork(self) -> "State":
        twin = copy(self)
        twin.vectors, twin.settings, twin.inherited = dict(self.vectors), dict(self.settings), dict(self.inherited)
        twin._known = set(self._known)
        return twin

    def situation(self) -> Hashable:
        return tuple(self.vectors.items()), frozenset(self.settings.items()), self.draws, self.skipped_draws

    def forget_uses(self) -> None:
        self.inherited, self._known = {}, set()

    def catch_up_with(self, other: "State") -> None:
        self.settings, self.draws, self.skipped_draws = other.settings, other.draws, other.skipped_draws
        for name, reader in other.inherited.items():
            self._note_read(name, reader)
        self._known |= other._known

    def arbitrary(self, name: str, width: int) -> Vector:
        return tuple([var(f"{self.prefix}{name}[{lane}]", width) for lane in range(len(self.all_lanes))])

    def _note_read(self, name: str, reader: Word) -> None:
        if name not in self._known:
            self._known.add(name)
            self.inherited[name] = reader

    def vector(self, name: str, reader: Word) -> Vector:
        self._note_read(name, reader)
        return self.fixed.get(name) or self.vectors[name]

    def setting(self, name: str, reader: Word) -> Any:
        self._note_read(name, reader)
        return self.settings.get(name)

    def set_vector(self, name: str, values: Vector) -> None:
        self._known.add(name)
        self.vectors[name] = values

    def set(self, name: str, value: Hashable) -> None:
        self._known.add(name)
        self.settings[name] = value

    def changed(self) -> list[str]:
        now = self.vectors | self.settings
        return sorted(name for name in now.keys() - self.scratch if now[name] != self._entry.get(name))
