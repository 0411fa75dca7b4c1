"""A spec's inputs and outputs, and claims about single elements."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from verifier.base.errors import InputError
from verifier.spec.bounds import checked_bound, checks_of
from verifier.spec.claims import Claim, Place, Problem
from verifier.spec.numbers import same
from verifier.terms import FALSE, TRUE, Term
from verifier.terms.formula import formula

At = tuple[int, int]  # Row and channel.


class Grid:
    """A named input or output. `grid[row, channel]` is a term, and iterating gives every (row, channel)."""

    def __init__(self, problem: Problem, places: dict[At, Place], terms: dict[At, Term]) -> None:
        self._problem, self.places, self._terms = problem, places, terms
        self.cells = {place.cell for place in places.values()}
        last = places[max(places)]
        self.name, self.format = last.name, last.format
        self.rows, self.channels = range(last.row + 1), range(last.channel + 1)

    @property
    def is_approximate(self) -> bool:
        """Whether the spec bounds its error, and so leaves its bits open."""
        return self.name in self._problem.approximate

    def __getitem__(self, at: At) -> Term:
        return self._terms[at]

    def __iter__(self) -> Iterator[At]:
        return iter(self._terms)

    def column(self, channel: int) -> list[Term]:
        return [self._terms[row, channel] for row in self.rows]

    def row(self, row: int) -> list[Term]:
        return [self._terms[row, channel] for channel in self.channels]

    def claim(self, property: str, at: At, holds: Term, *, expected: Term | int | None = None) -> None:
        """Claims that a condition holds. If it does not, the report shows this element, beside `expected`."""
        shown = None if expected is None else self[at].like(expected)
        self._problem.claims.append(Claim(as_name(property), as_condition(holds), self.places[at], self[at], shown))

    def expect(self, property: str, at: At, expected: Term | int, *, order: str | None = None) -> None:
        """Claims that this element has exactly these bits or, given an order, that it ties with them in that order."""
        expected = self[at].like(expected)
        self.claim(property, at, _same(self[at], expected, self.format, order), expected=expected)

    def expect_each(
        self,
        property: str,
        function: Callable[..., Term],
        *of: "Grid",
        order: str | None = None,
        unless: Callable[..., Term] = lambda *_: FALSE,
    ) -> None:
        """Expects each element to be a function of the elements at the same place in other grids.

        `unless` takes the element and then those others, and says whether it is acceptable all the same.
        """

        @formula
        def judge(actual: Term, *inputs: Term) -> tuple[Term, Term]:
            expected = actual.like(function(*inputs))
            return same(actual, expected, self.format, order) | as_condition(unless(actual, *inputs)), expected

        for at in self:
            holds, expected = judge(self[at], *[grid[at] for grid in of])
            self.claim(property, at, holds, expected=expected)

    def approximates(
        self,
        expression: str,
        *of: "Grid",
        ulp: float | None = None,
        absolute: float | None = None,
        relative: float | None = None,
        ranges: Sequence[Mapping[str, object]] = (),
        signed_zeros: bool = True,
        tested: bool = False,
    ) -> None:
        """Claims `accuracy` and `special-values` of each element, with those of one or two inputs as a and b."""
        bound = checked_bound(
            ranges,
            {"ulp": ulp, "absolute": absolute, "relative": relative},
            expression=expression,
            operand_formats=[grid.format for grid in of],
            result_format=self.format,
            signed_zeros=signed_zeros,
            tested=tested,
        )
        self._problem.approximate.add(self.name)
        for check in checks_of(bound):
            for at in self:
                self.claim(check.property, at, check(self[at], *[grid[at] for grid in of]))


_same = formula(same)


def as_name(given: object) -> str:
    if not (isinstance(given, str) and given):
        raise InputError(f"a property needs a name, not {given!r}")
    return given


def as_condition(given: object) -> Term:
    """`a != b` of two terms is Python's True whatever their values, and would make any claim hold."""
    if not isinstance(given, Term):
        raise InputError(f"a condition must be a term, not {given!r}: compare with .eq() and .ne(), not == and !=")
    return TRUE.like(given)
