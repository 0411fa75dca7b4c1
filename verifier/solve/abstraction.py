"""Reads a graph as values that are only chosen between, and as tests on one or two of them.

A selector is an input, a constant, or a choice between two selectors. A view is a formula over `operand` 0 and 1.
Whatever has no such reading becomes a fresh arbitrary value, which can lose a proof but never fake one.
"""

from collections.abc import Callable, Container
from typing import NamedTuple

from verifier.solve.lemmas import always, auxiliary, example, operand
from verifier.solve.orders import collapse, fingerprint
from verifier.terms import Term, const, ite, rebuild, substitute, walk
from verifier.terms import operators as op
from verifier.terms.term import node

_MOST_VARIABLES = 32  # Of a selector that is mostly constant. The sets of leaves need not grow past this.


class Reading(NamedTuple):
    """A term as a view of up to two selectors."""

    view: Term
    selectors: tuple[Term, ...]
    # Two selectors whose bits meet, as in a comparison, and not just two tests side by side.
    joined: bool = False


class Abstraction:
    """A condition as pure logic (`goal`) over Boolean variables, each of which stands for one of the `tests`."""

    def __init__(self, condition: Term) -> None:
        self.condition = condition
        self.tests: dict[Term, Reading] = {}
        self._test_of: dict[Reading, Term] = {}
        self._readings: dict[Term, Reading | None] = {}
        self._logic: dict[Term, Term] = {}
        self._exchanged: dict[Term, Term] = {}
        self._collapses: dict[tuple[Term, Term], list[tuple[Term, Term]] | None] = {}
        self._preimages: dict[tuple[Term, Term], int | None] = {}
        self._arms: dict[Term, Reading | None] = {}
        self._spreads: dict[Term, dict[Term, Term]] = {}
        self._leaves: dict[Term, frozenset[Term]] = {}
        self._same_as: dict[Term, Term] = {}
        self._lookalikes: dict[tuple[int, int, bytes], list[Term]] = {}
        self._fresh = 0
        for term in walk([condition]):
            self._readings[term] = reading = self._read(term)
            if term.width == 1:
                self._logic[term] = self._as_logic(term, reading)
        self.goal = self._logic[condition]

    def _arbitrary(self, width: int) -> Term:
        self._fresh += 1
        return auxiliary(f"abstracted {self._fresh}", width)

    def _test(self, reading: Reading) -> Term:
        if reading.view.value is not None:
            return reading.view
        if reading not in self._test_of:
            self._test_of[reading] = test = self._arbitrary(1)
            self.tests[test] = reading
        return self._test_of[reading]

    def _as_logic(self, term: Term, reading: Reading | None) -> Term:
        if term.op is None:
            return term
        is_logic = all(arg.width == 1 for arg in term.args)
        if reading and len(reading.selectors) == 1 and self._is_mostly_constant(reading.selectors[0]):
            return self._spread(reading)
        if reading and (reading.joined or len(reading.selectors) < 2) and term.op is not op.NOT:
            return self._test(reading)
        return rebuild(term, tuple([self._logic[arg] for arg in term.args])) if is_logic else self._arbitrary(1)

    def _read(self, term: Term) -> Reading | None:
        if term.value is not None:
            return Reading(term, ())
        reading = self._combined(term, self._readings.__getitem__) if term.op else None
        if reading is None and term.op not in (None, op.ITE):
            reading = self._combined(term, self._as_arm)
        if reading and reading.view.value is not None:
            return Reading(reading.view, ())
        if term.width == 1 or (reading and len(reading.selectors) < 2):
            return reading
        if term.op is op.ITE and (choice := self._choice(*term.args, prefer_view=reading is not None)):
            return choice
        return reading or Reading(operand(0, term.width), (term if term.name else self._arbitrary(term.width),))

    def _combined(self, term: Term, read: Callable[[Term], Reading | None]) -> Reading | None:
        """The operator on its operands' views, if they see no more than two selectors of one width in all."""
        parts = [part for arg in term.args if (part := read(arg))]
        selectors = tuple(dict.fromkeys([selector for part in parts for selector in part.selectors]))
        widths = {selector.width for selector in selectors}
        if len(parts) < len(term.args) or len(selectors) > 2 or len(widths) > 1:
            return None
        bits_meet = len(selectors) == 2 and any(arg.width > 1 for arg in term.args)
        joined = bits_meet or any(part.joined for part in parts)
        return Reading(rebuild(term, tuple([self._view_over(part, selectors) for part in parts])), selectors, joined)

    def _view_over(self, part: Reading, selectors: tuple[Term, ...]) -> Term:
        if part.selectors == selectors[: len(part.selectors)]:
            return part.view
        first, second = operand(0, selectors[0].width), operand(1, selectors[0].width)
        if part.view not in self._exchanged:
            self._exchanged[part.view] = substitute([part.view], {first: second, second: first})[0]
        return self._exchanged[part.view]

    def _choice(self, condition: Term, then: Term, otherwise: Term, *, prefer_view: bool) -> Reading | None:
        """A choice between two views as one view of a choice."""
        readings = [self._readings[arm] if prefer_view else self._as_arm(arm) for arm in (then, otherwise)]
        arms = [self._canonical(arm) for arm in readings if arm and len(arm.selectors) < 2]
        bases = [arm for arm in arms if arm.selectors]
        if len(arms) < 2 or (prefer_view and not bases):
            return None
        plain = Reading(operand(0, then.width), (then,))
        for base in bases if prefer_view else [*bases, plain]:
            a, b = [self._seen_through(base.view, base.selectors[0].width, arm) for arm in arms]
            if a is not None and b is not None:
                return Reading(base.view, (_choose(self._logic[condition], a, b),))
        if prefer_view:
            return None
        return Reading(plain.view, (_choose(self._logic[condition], *map(self._spread, arms)),))

    def _as_arm(self, term: Term) -> Reading | None:
        """A choice that was read as a view of two selectors, as one between constants is, is read again as a choice."""
        if term not in self._arms:
            reading = self._readings[term]
            if reading and len(reading.selectors) == 2 and term.op is op.ITE and term.width > 1:
                reading = self._choice(*term.args, prefer_view=False)
            self._arms[term] = reading
        return self._arms[term]

    def _spread(self, arm: Reading) -> Term:
        """The choices of the arm's selector, made between the views of its leaves.

        A variable's view is a test if it has one bit, and else arbitrary.
        """
        if not arm.selectors:
            return arm.view
        if arm.view.name:  # The selector as it is.
            return arm.selectors[0]
        view, spread = arm.view, self._spreads.setdefault(arm.view, {})
        for selector in selectors_under([arm.selectors[0]], spread):
            if selector.args:
                condition, a, b = selector.args
                spread[selector] = (ite if view.width == 1 else _choose)(condition, spread[a], spread[b])
            elif selector.value is not None:
                (spread[selector],) = substitute([view], {operand(0, selector.width): selector})
            elif view.width == 1:
                spread[selector] = self._test(Reading(view, (selector,)))
            else:
                spread[selector] = self._arbitrary(view.width)
        return spread[arm.selectors[0]]

    def _is_mostly_constant(self, selector: Term) -> bool:
        """Whether it chooses mostly between constants, as an index does. No order tells those apart as well."""
        for each in selectors_under([selector], self._leaves):
            own = [self._leaves[arm] for arm in each.args[1:]] or [frozenset([each])]
            leaves = own[0].union(*own[1:])
            variables = [leaf for leaf in leaves if leaf.name]
            self._leaves[each] = frozenset(variables[:_MOST_VARIABLES]) if len(variables) >= _MOST_VARIABLES else leaves
        leaves = self._leaves[selector]
        return 2 * sum(leaf.value is not None for leaf in leaves) > len(leaves)

    def _canonical(self, arm: Reading) -> Reading:
        """With the first view met that means the same. Otherwise each flush of a flushed value would be a new view."""
        if not arm.selectors:
            return arm
        view, width = arm.view, arm.selectors[0].width
        if view not in self._same_as:
            lookalikes = self._lookalikes.setdefault((width, view.width, fingerprint(view, width)), [])
            self._same_as[view] = next((other for other in lookalikes if always(view.eq(other))), view)
            if self._same_as[view] is view:
                lookalikes.append(view)
        return arm._replace(view=self._same_as[view])

    def _seen_through(self, view: Term, width: int, arm: Reading) -> Term | None:
        """A selector whose view equals the arm."""
        key = arm.view, view
        if not arm.selectors:
            assert arm.view.value is not None
            if key not in self._preimages:
                self._preimages[key] = arm.view.value if view.name else example(view.eq(arm.view), width)
            value = self._preimages[key]
            return None if value is None else const(value, width)
        result = selector = arm.selectors[0]
        if selector.width != width:
            return None
        if key not in self._collapses:
            self._collapses[key] = [] if arm.view is view else collapse(arm.view, view, width)
        replaced = self._collapses[key]
        for test, replacement in replaced or ():
            result = _choose(self._test(Reading(test, (selector,))), replacement, result)
        return None if replaced is None else result


def selectors_under(selectors: list[Term], known: Container[Term] = ()) -> list[Term]:
    """The selectors and those that they choose between, arms first, but for the known ones."""
    return walk(selectors, _Skipped(known))


class _Skipped:
    def __init__(self, known: Container[Term]) -> None:
        self._known = known

    def __contains__(self, term: object) -> bool:
        return term in self._known or (isinstance(term, Term) and term.width == 1)


def _choose(condition: Term, a: Term, b: Term) -> Term:
    return a if a is b else node(op.ITE, (condition, a, b), a.width)
