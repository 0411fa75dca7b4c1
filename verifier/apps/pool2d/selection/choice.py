"""The choice itself. The `pool` command runs it on one shape, and z3 proves it on all."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from verifier.apps.pool2d.arithmetic import Number, choose, divide_up
from verifier.apps.pool2d.inner_kernel import InnerKernel, MissingFeatureError, inner_kernel
from verifier.apps.pool2d.shape import Shape
from verifier.apps.pool2d.variant import Selection, Variant
from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject

NONE = -1


class Candidate(NamedTuple):
    """A variant that the chip can run."""

    variant: Variant
    kernel: InnerKernel

    def cycles(self, shape: Shape) -> Number:
        """An estimate for all channels of one window."""
        groups, chunks = divide_up(shape.channels, self.kernel.lanes), divide_up(shape.window, self.kernel.rows)
        return groups * self.kernel.cycles(chunks)

    def needs(self) -> str:
        aligned = [f"a multiple of {self.kernel.lanes} channels"] if self.variant.whole_groups else []
        return ", ".join([*sorted(self.kernel.features), f"{self.kernel.footprint} tiles of Dst", *aligned])


def compatible(
    selection: Selection, subjects: Mapping[str, Subject]
) -> tuple[dict[str, Candidate], dict[str, str], list[str]]:
    """The variants that the chip can run; why each other one is off; and which of those only the model cannot run."""
    candidates, off, unmodelled = {}, dict(selection.no_source), []
    for variant in selection.variants:
        try:
            candidates[variant.kernel] = Candidate(variant, inner_kernel(subjects[variant.kernel]))
        except UnsupportedError as error:
            off[variant.kernel] = str(error)
            if not isinstance(error, MissingFeatureError):
                unmodelled.append(variant.kernel)
    return candidates, off, unmodelled


def cheapest(candidates: Sequence[Candidate], shape: Shape) -> Number:
    """The position of the cheapest one that claims the shape, or NONE. The earlier one wins a tie."""
    if len({candidate.kernel.chip for candidate in candidates}) > 1:
        raise ValueError("estimates from two chips cannot be ranked together")
    best, fewest = NONE, 0
    for position, candidate in enumerate(candidates):
        cycles = candidate.cycles(shape)
        wins = candidate.variant.claims(shape) & ((best == NONE) | (cycles < fewest))
        best, fewest = choose(wins, position, best), choose(wins, cycles, fewest)
    return best
