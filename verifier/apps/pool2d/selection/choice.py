"""The choice itself. The `pool` command runs it on one shape, and z3 proves it on all."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from verifier.apps.pool2d.integers import Number, choose, divide_up
from verifier.apps.pool2d.routine import Routine, routine_of
from verifier.apps.pool2d.shape import Shape
from verifier.apps.pool2d.variant import Variant
from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject

NONE = -1


class Candidate(NamedTuple):
    """A variant that the chip can run."""

    variant: Variant
    routine: Routine

    def cycles(self, shape: Shape) -> Number:
        """An estimate for all channels of one window."""
        routine = self.routine
        return divide_up(shape.channels, routine.lanes) * routine.cycles(divide_up(shape.window, routine.rows))

    def needs(self) -> str:
        routine = self.routine
        aligned = [f"a multiple of {routine.lanes} channels"] if self.variant.whole_groups else []
        return ", ".join([*sorted(routine.features), f"{routine.footprint} tiles of Dst", *aligned])


def compatible(variants: Sequence[Variant], subjects: Mapping[str, Subject]) -> tuple[list[Candidate], dict[str, str]]:
    """Those that the chip can run, and for each other one the reason."""
    candidates, reasons = [], {}
    for variant in variants:
        try:
            candidates.append(Candidate(variant, routine_of(subjects[variant.kernel])))
        except UnsupportedError as error:
            reasons[variant.kernel] = str(error)
    return candidates, reasons


def cheapest(candidates: Sequence[Candidate], shape: Shape) -> Number:
    """The position of the cheapest one that claims the shape, or NONE. The earlier one wins a tie."""
    if len({candidate.routine.chip for candidate in candidates}) > 1:
        raise ValueError("estimates from two chips cannot be ranked together")
    best, fewest = NONE, 0
    for position, candidate in enumerate(candidates):
        cycles = candidate.cycles(shape)
        wins = candidate.variant.claims(shape) & ((best == NONE) | (cycles < fewest))
        best, fewest = choose(wins, position, best), choose(wins, cycles, fewest)
    return best
