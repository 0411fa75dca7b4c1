"""Proves claims about compare-and-select networks from the order of their values alone, as pure logic.

Every variable and axiom here has a true reading for any real input, so no solution means no counterexample.
Transitivity is stated only through a few pivots, such as a network's result, which keeps the formula linear in size.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from verifier.solve.abstraction import Abstraction, Reading, selectors_under
from verifier.solve.lemmas import auxiliary, instance
from verifier.solve.orders import TruthTable, open_entries, orders, proved_table, sign_magnitude
from verifier.solve.smt import Witness, solve
from verifier.solve.solver import UndecidedError
from verifier.terms import FALSE, TRUE, Term, all_of, any_of, const, evaluate, ite, variables, walk
from verifier.terms.groups import Groups

_FEWEST_CHOICES = 3  # Below this, bit-vectors are as quick.
_MOST_SINKS = 8
_MOST_RESULTS = 40
_MAXIMUM, _MINIMUM = "maximum", "minimum"  # Of a network's inputs.
Pivot = Term | str


def solve_by_order(abstraction: Abstraction, seconds: float) -> Witness | None:
    """None if the abstraction's condition can never hold; else an input on which it may. Raises UndecidedError."""
    deadline = time.monotonic() + seconds
    groups = _groups(abstraction)
    if sum(len(group.choices) for group in groups if group.pairs) < _FEWEST_CHOICES:
        raise UndecidedError("this is no network of comparisons")
    definitions = [definition for group in groups for definition in group.define_tests()]
    known = all_of([abstraction.goal, *definitions, *[axiom for group in groups for axiom in group.cell_axioms()]])

    def through(pivots: Sequence[Sequence[Pivot]]) -> Term:
        pairs = zip(groups, pivots, strict=True)
        return all_of(axiom for group, own in pairs for pivot in own for axiom in group.transitivity(pivot))

    def possible(*axioms: Term) -> Witness | None:
        return solve(all_of([known, *axioms]), deadline - time.monotonic())

    attempts = list(dict.fromkeys(zip(*[group.pivot_choices() for group in groups], strict=True)))
    if all(possible(through(pivots)) is not None for pivots in attempts):
        # Pivots leave room for cycles. Numbering the inputs does not, but is too slow to start with.
        numbered = [axiom for group in groups for axiom in group.numbering()]
        if (model := possible(through(attempts[0]), *numbered)) is not None:
            facts = all_of(fact for group in groups for fact in group.facts(model))
            if (values := solve(facts, deadline - time.monotonic())) is None:
                raise UndecidedError("no real values behave as the abstract ones")
            return {variable: (model | values).get(variable, 0) for variable in variables([abstraction.condition])}
    return None


def _groups(abstraction: Abstraction) -> list["_Group"]:
    """The tests that the goal depends on, grouped by the selectors that they share."""
    tests: dict[Term, Reading] = {}
    seen: dict[Term, None] = {}
    roots = [abstraction.goal]
    while roots:
        fresh = walk(roots, seen)
        seen.update(dict.fromkeys(fresh))
        found = {term: abstraction.tests[term] for term in fresh if term in abstraction.tests}
        tests.update(found)
        roots = [selector for reading in found.values() for selector in reading.selectors]
    linked = Groups()
    for term in seen:
        if term.width > 1 and term.args:
            linked.join([term, *[arm for arm in term.args[1:] if arm.value is None]])
    for reading in tests.values():
        linked.join(reading.selectors)
    members: dict[Term, dict[Term, Reading]] = defaultdict(dict)
    for test, reading in abstraction.tests.items():
        if test in tests:
            members[linked.leader(reading.selectors[0])][test] = reading
    return [_Group(str(number), group) for number, group in enumerate(members.values())]


class _Group:
    """Selectors that are chosen between or compared, all in one order."""

    def __init__(self, name: str, tests: dict[Term, Reading]) -> None:
        self._name, self._tests = name, tests
        tested = [selector for reading in tests.values() for selector in reading.selectors]
        self._selectors = selectors_under(tested)
        self._number = {point: number for number, point in enumerate([*self._selectors, _MAXIMUM, _MINIMUM])}
        self.choices = [selector for selector in self._selectors if selector.args]
        self._leaves = [selector for selector in self._selectors if not selector.args]
        self._inputs = dict.fromkeys(leaf for leaf in self._leaves if leaf.name)
        self.pairs = list(dict.fromkeys(r.selectors for r in tests.values() if len(r.selectors) == 2))
        self._reaching: dict[int, dict[Pivot, Term]] = {}
        self._order = sign_magnitude(tested[0].width)

    def define_tests(self) -> Iterator[Term]:
        """Ties each test to the cells and the order of its selectors, in the order that decides the most."""
        views = {reading.view for reading in self._tests.values()}
        self._order = min(orders(self._order.width), key=lambda order: sum(open_entries(v, order) for v in views))
        for test, (view, selectors, _) in self._tests.items():
            yield test.eq(self._meaning(proved_table(view, self._order), selectors[0], selectors[-1], test))

    def _meaning(self, table: TruthTable, a: Term, b: Term, otherwise: Term) -> Term:
        def reaches(which: int, cut: int) -> Term:
            return self._reaches(cut)[b if which else a]

        return table.formula(self._at_most(a, b), self._at_most(b, a), reaches, otherwise)

    def _at_most(self, a: Pivot, b: Pivot) -> Term:
        if a is b or (a in self._inputs and b == _MAXIMUM) or (a == _MINIMUM and b in self._inputs):
            return TRUE
        return auxiliary(f"order {self._name}: {self._number[a]} <= {self._number[b]}", 1)

    def _through_choices(self, at_leaf: dict[Term, Term]) -> dict[Pivot, Term]:
        """Extends a fact about inputs and constants to the choices between them."""
        facts = dict[Pivot, Term](at_leaf.items())
        for choice in self.choices:
            condition, a, b = choice.args
            facts[choice] = ite(condition, facts[a], facts[b])
        return facts

    def _reaches(self, cut: int) -> dict[Pivot, Term]:
        """Whether each selector's rank is at least `cut`."""
        if cut not in self._reaching:
            self._reaching[cut] = self._through_choices({leaf: self._leaf_reaches(leaf, cut) for leaf in self._leaves})
            of_leaves = [self._reaching[cut][leaf] for leaf in self._inputs]
            self._reaching[cut] |= {_MAXIMUM: any_of(of_leaves), _MINIMUM: all_of(of_leaves)}
        return self._reaching[cut]

    def _leaf_reaches(self, leaf: Term, cut: int) -> Term:
        if leaf.value is not None:
            return const(self._order.rank_of(leaf.value) >= cut, 1)
        if cut in (0, 1 << leaf.width):
            return FALSE if cut else TRUE
        return auxiliary(f"order {self._name}: {self._number[leaf]} reaches {cut}", 1)

    def cell_axioms(self) -> Iterator[Term]:
        for rank in [self._order.rank_of(leaf.value) for leaf in self._leaves if leaf.value is not None]:
            self._reaches(rank)
            self._reaches(rank + 1)
        for low, high in pairwise(sorted(self._reaching)):
            yield from (self._reaching[high][leaf].implies(self._reaching[low][leaf]) for leaf in self._leaves)
        for a, b in self.pairs:
            yield from self._consistent(a, b, self._at_most(a, b), self._at_most(b, a))

    def _consistent(self, a: Term, b: Pivot, at_most: Term, at_least: Term) -> Iterator[Term]:
        """The order is total and agrees with the cells; a cell of one value holds only ties."""
        yield at_most | at_least
        for cut, reaches in self._reaching.items():
            beyond = self._reaching.get(cut + 1)
            for low, high, ordered in ((a, b, at_most), (b, a, at_least)):
                yield (ordered & reaches[low]).implies(reaches[high])
                if beyond:
                    yield (~beyond[low] & reaches[high]).implies(ordered)

    def transitivity(self, pivot: Pivot) -> Iterator[Term]:
        below = self._through_choices({leaf: self._at_most(leaf, pivot) for leaf in self._leaves})
        above = self._through_choices({leaf: self._at_most(pivot, leaf) for leaf in self._leaves})
        if isinstance(pivot, Term):
            yield below[pivot] & above[pivot]
        else:
            yield any_of(below[leaf] & above[leaf] for leaf in self._inputs)
        for leaf in self._leaves:
            yield from self._consistent(leaf, pivot, below[leaf], above[leaf])
        for pair in self.pairs:
            for a, b in (pair, pair[::-1]):
                at_most = self._at_most(a, b)
                yield (at_most & below[b]).implies(below[a])
                yield (at_most & above[a]).implies(above[b])
                yield (below[a] & above[b]).implies(at_most)

    def numbering(self) -> Iterator[Term]:
        """Each input and constant has a place in the order, which decides how any two selectors compare."""
        bits = len(self._leaves).bit_length() + 1
        at_leaf = {leaf: auxiliary(f"order {self._name}: place {self._number[leaf]}", bits) for leaf in self._leaves}
        place = self._through_choices(at_leaf)
        for a, b in self.pairs:
            yield self._at_most(a, b).eq(place[a].ule(place[b])) & self._at_most(b, a).eq(place[b].ule(place[a]))

    def facts(self, model: Witness) -> Iterator[Term]:
        """What real inputs must do for every test to come out as in the model."""
        values = evaluate(walk([choice.args[0] for choice in self.choices]), model)
        chosen = {leaf: leaf for leaf in self._leaves}
        for choice in self.choices:
            condition, a, b = choice.args
            chosen[choice] = chosen[a if values[condition] else b]
        for test, (view, selectors, _) in self._tests.items():
            if test in model:
                yield instance(view, [chosen[selector] for selector in selectors]).eq(model[test])

    def pivot_choices(self) -> list[tuple[Pivot, ...]]:
        """The likeliest first: an extreme if the network sorts itself, then its results."""
        chosen_from = {arm for choice in self.choices for arm in choice.args}
        results = [selector for selector in self.choices if selector not in chosen_from] if self.pairs else []
        largest_first = sorted(results[-_MOST_RESULTS:], key=lambda result: -len(selectors_under([result])))
        sinks = tuple(largest_first[:_MOST_SINKS])
        sorts_itself = any(term in self._tests for term in walk([choice.args[0] for choice in self.choices]))
        if sorts_itself and self._inputs:
            return [(_MAXIMUM,), (_MINIMUM,), sinks]
        return [sinks[:1], sinks[:1], sinks]
