"""Decides obligations for one shape or for all admitted ones: by saved counterexamples first, then by z3."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from inspect import signature
from itertools import product
from typing import NamedTuple

from verifier.apps.pool2d.arithmetic import Truth, negate
from verifier.apps.pool2d.counterexamples import saved_cases, shape_example
from verifier.apps.pool2d.shape import Axis, Shape
from verifier.base.options import Options
from verifier.base.results import Value
from verifier.decide.evidence import Evidence
from verifier.solve.integers import smallest, solve, unknown
from verifier.solve.solver import UndecidedError

METHOD = "z3, integers"
_QUERIES_KEPT = 256
_ANY_SHAPE, _ANY_AXIS = Shape._make(map(unknown, Shape._fields)), Axis._make(map(unknown, Axis._fields))
_LEGAL_SHAPE, _LEGAL_AXIS = _ANY_SHAPE.legal, _ANY_AXIS.legal


class Obligation(NamedTuple):
    holds: Callable[..., Truth]  # It takes what it is about, a shape, and any number of unknowns.
    fault: str
    side: str = ""  # The axis that it takes in place of the shape.

    def part_of(self, shape: Shape) -> Shape | Axis:
        return getattr(shape, self.side) if self.side else shape


def _unknowns(holds: Callable[..., Truth]) -> list[str]:
    return list(signature(holds).parameters)[2:]


@lru_cache(_QUERIES_KEPT)  # Chips and tables often ask the same, and z3's API is slow to build it.
def _broken(holds: Callable[..., Truth], about: Hashable, part: Shape | Axis) -> Truth:
    return negate(holds(about, part, *map(unknown, _unknowns(holds))))


class ShapeProver:
    def __init__(
        self, admits: Callable[[Shape], Truth], shape: Shape | None, saved: Sequence[Sequence[Value]], options: Options
    ) -> None:
        self._admits, self._shape, self._saved, self._options = admits, shape, saved_cases(saved), options
        self._admitted = [] if shape else [_LEGAL_SHAPE, admits(_ANY_SHAPE)]

    def smallest_shape(self) -> Shape | None:
        """Raises UndecidedError."""
        if self._shape or self._admits(Shape()):
            return self._shape or Shape()
        found = smallest(self._admitted, Shape()._asdict(), self._options.timeout)
        return Shape.of(found) if found else None

    def decide(self, evidence: Evidence, about: Hashable, obligations: Sequence[Obligation]) -> Shape | None:
        """Returns the shape that refutes one of them."""
        for case, obligation in product(self._saved, obligations):
            if self._is_broken_by(case, about, obligation):
                evidence.record("refuted", "saved counterexample", shape_example(obligation.fault, case))
                return Shape.of(case)
        if self._options.only == "replay":
            evidence.record("tested")
            return None
        deadline = time.monotonic() + self._options.timeout
        try:
            for obligation in obligations:
                if case := self._smallest_fault(about, obligation, deadline - time.monotonic()):
                    evidence.record("refuted", METHOD, shape_example(obligation.fault, case))
                    return Shape.of(case)
            evidence.record("proved", METHOD)
        except UndecidedError as error:
            evidence.leave_open(f"{error} (the limit is {self._options.timeout:g} s)")
        return None

    def _is_broken_by(self, case: Mapping[str, int], about: Hashable, obligation: Obligation) -> bool:
        shape = Shape.of(case)
        if self._shape in (None, shape) and self._admits(shape):
            with suppress(KeyError, ZeroDivisionError):  # The unknowns are those of another obligation.
                values = [case[name] for name in _unknowns(obligation.holds)]
                return not obligation.holds(about, obligation.part_of(shape), *values)
        return False

    def _smallest_fault(self, about: Hashable, obligation: Obligation, seconds: float) -> dict[str, int] | None:
        holds, unknowns = obligation.holds, _unknowns(obligation.holds)
        if obligation.side and not self._shape:  # One query serves both axes and every kernel.
            broken = _broken(holds, about, _ANY_AXIS)
            with suppress(UndecidedError):
                if solve([_LEGAL_AXIS, broken], [*Axis._fields, *unknowns], seconds / 2) is None:
                    return None
        broken = _broken(holds, about, obligation.part_of(self._shape or _ANY_SHAPE))
        lowest = ({} if self._shape else Shape()._asdict()) | dict.fromkeys(unknowns, 0)
        if (found := smallest([*self._admitted, broken], lowest, seconds)) is None:
            return None
        case = (self._shape or Shape())._asdict() | found
        if not self._is_broken_by(case, about, obligation):
            raise UndecidedError("the solver's counterexample did not replay")
        return case
