"""Finds the values that are read in lanes in which they were never written.

Those lanes hold what an earlier value left in the register that the vendor's compiler chose, so they become unknown.
All other disabled lanes are never looked at. They get zeros, which keeps one row's terms out of the next row's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import or_

from verifier.chip.decode import Decoder
from verifier.chip.description import Chip
from verifier.frontend.vectors.operations import OLD, Operation, Value

_MOST_TESTS = 200  # In one diagram, whose depth Python's stack limits.


@dataclass(frozen=True, eq=False)
class _Split:
    """A node of a binary decision diagram. Later tests are nearer to the root."""

    test: int
    passed: "Lanes"
    failed: "Lanes"
    depth: int


Lanes = bool | _Split  # A set of lanes, by the outcomes of the tests that have set flags.


def _without(a: bool, b: bool) -> bool:
    return a and not b


class _Diagrams:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, Lanes, Lanes], _Split] = {}
        self._combined: dict[tuple[object, Lanes, Lanes], Lanes] = {}
        self._tests = 0

    def narrowed(self, lanes: Lanes) -> Lanes:
        """By a new test. Past the limit, all that is known of the lanes is that there may be fewer."""
        self._tests += 1
        return self._split(self._tests, lanes if _depth(lanes) < _MOST_TESTS else True, False)

    def combine(self, operator: Callable[[bool, bool], bool], a: Lanes, b: Lanes) -> Lanes:
        if isinstance(a, bool) and isinstance(b, bool):
            return operator(a, b)
        if (operator, a, b) not in self._combined:
            test = max(side.test for side in (a, b) if isinstance(side, _Split))
            (a_passed, a_failed), (b_passed, b_failed) = _branches(a, test), _branches(b, test)
            branches = self.combine(operator, a_passed, b_passed), self.combine(operator, a_failed, b_failed)
            self._combined[operator, a, b] = self._split(test, *branches)
        return self._combined[operator, a, b]

    def _split(self, test: int, passed: Lanes, failed: Lanes) -> Lanes:
        if passed is failed:
            return passed
        node = _Split(test, passed, failed, 1 + max(_depth(passed), _depth(failed)))
        return self._nodes.setdefault((test, passed, failed), node)


def _depth(lanes: Lanes) -> int:
    return lanes.depth if isinstance(lanes, _Split) else 0


def _branches(lanes: Lanes, test: int) -> tuple[Lanes, Lanes]:
    return (lanes.passed, lanes.failed) if isinstance(lanes, _Split) and lanes.test == test else (lanes, lanes)


def with_unknown_lanes(operations: list[Operation], chip: Chip) -> list[Operation]:
    """Also marks the operations that are `predicated`."""
    exposed = _exposed(operations, chip)
    completed = []
    for op in operations:
        if op in exposed and len(op.results) == 1:  # Instructions with more results work in place.
            completed.append(Operation("unset", stack=op.stack))
            op.take(op.inputs | {OLD: completed[-1].add_result()})
        completed.append(op)
    return completed


def _exposed(operations: list[Operation], chip: Chip) -> set[Operation]:
    diagrams, decode = _Diagrams(), Decoder(chip)
    enabled: Lanes = True
    outer: list[Lanes] = []
    partial: dict[Value, tuple[Lanes, Operation]] = {}  # The lanes that a value has, and the first to write any.
    exposed = set()
    for op in operations:
        op.predicated = enabled is not True
        # These look at disabled lanes too, or let raw instructions do so.
        seen = True if op.name in ("write", "SFPSHFT2", "SFPTRANSP", "SFPCONFIG") else enabled
        for field, value in op.inputs.items():
            if field != OLD and value in partial and diagrams.combine(_without, seen, partial[value][0]):
                exposed.add(partial[value][1])
        old = op.inputs.get(OLD)
        if old is None and op.predicated and op.name not in ("read", "unset"):
            partial |= dict.fromkeys(op.results, (enabled, op))
        elif old in partial:
            before, first = partial[old]
            written = diagrams.combine(or_, before, enabled)
            partial[op.results[0]] = (written if _depth(written) < _MOST_TESTS else before), first

        raw = op.word and decode(op.word.bits)
        if op.name == "push":
            outer.append(enabled)
        elif op.name == "pop":
            enabled = outer.pop()
        elif op.name == "SFPCOMPC":
            enabled = diagrams.combine(_without, outer[-1], enabled)
        elif op.sets_flags:
            enabled = diagrams.narrowed(enabled)
        elif raw and raw.name == "SFPENCC":
            enabled = True
        elif raw and Operation(raw.name, raw.fields).sets_flags:
            enabled = diagrams.narrowed(True)
    return exposed
