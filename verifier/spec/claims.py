"""What a spec or a comparison asks of a kernel: claims on terms, under assumptions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from verifier.base.formats import Format
from verifier.base.grouping import grouped
from verifier.base.program import Word
from verifier.terms import Term

if TYPE_CHECKING:
    from verifier.machine.machine import Machine


class Place(NamedTuple):
    """One element of a named input or output, and the Dst cell that holds it."""

    name: str
    row: int
    channel: int
    format: Format
    cell: tuple[int, int]
    position: int | None = None  # For an index: its usual value, which grows through the window.


class Claim(NamedTuple):
    property: str
    holds: Term
    # The rest explains a failure.
    place: Place | None = None
    actual: Term | None = None
    expected: Term | None = None
    message: str = ""
    word: Word | None = None  # The instruction at fault, where the claim itself knows it.
    part: str = ""  # Parts of one property get verdicts of their own.


@dataclass
class Problem:
    format: Format  # How to read the variables that are not `inputs`.
    claims: list[Claim] = field(default_factory=list)
    assumptions: list[Term] = field(default_factory=list)
    inputs: dict[Term, Place] = field(default_factory=dict)
    machine: "Machine | None" = None  # After the run; its steps lead from a wrong result back to the source.
    chunk: int | None = None
    # What `expected` and `actual` are called in a property, if not those words.
    sides: dict[str, tuple[str, str]] = field(default_factory=dict)
    approximate: set[str] = field(default_factory=set)  # The outputs whose error is bounded.
    circumstances: list[str] = field(default_factory=list)  # What a counterexample says of the call that fails.

    def format_of(self, variable: Term) -> Format:
        if variable in self.inputs:
            return self.inputs[variable].format
        return self.format if variable.width == self.format.width else Format("bits", variable.width)

    def question(self) -> frozenset[object]:
        """Equal for problems that ask the same."""
        return frozenset([*((claim.property, claim.part, claim.holds) for claim in self.claims), *self.assumptions])


def joined(problems: Iterable[Problem]) -> Iterator[Problem]:
    """Problems about one run that assume the same become one, so that their claims share the work on its graph."""
    for first, *others in grouped(problems, lambda problem: frozenset(problem.assumptions)).values():
        for other in others:
            first = replace(
                first,
                claims=first.claims + other.claims,
                inputs=other.inputs | first.inputs,
                sides=first.sides | other.sides,
            )
        yield first
