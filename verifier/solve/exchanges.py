"""Traces a key back through a network: at each step it is one of two earlier keys, or the larger or smaller."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, islice, permutations
from typing import NamedTuple

from verifier.solve.lemmas import instance, parameters
from verifier.solve.wires import Facts, Terms, Wires
from verifier.terms import FALSE, TRUE, Term, ite, substitute, variables, walk
from verifier.terms import operators as op

_LONGEST_RECORD = 2  # A value and its index.
_MOST_OUTCOMES = 8


class Key(NamedTuple):
    """A formula of a record: wires that travel together."""

    view: Term
    record: Terms


class Selection(NamedTuple):
    """How a key comes from two others. z3 has proved this for any values of the frontier."""

    sources: tuple[Key, Key]
    frontier: Terms
    larger: bool | None  # Which of the two it is, if that was asked.


class Network:
    """The keys traced so far. Those that are no selection are its inputs."""

    def __init__(self, wires: Wires, *, by_order: bool) -> None:
        self.selections: dict[Key, Selection | None] = {}  # Sources come first.
        self.depth: dict[Key, int] = {}
        self._wires, self._by_order = wires, by_order
        self._views: list[Term] = []
        self._inputs: dict[frozenset[Term], list[Term]] = {}
        self._shape_selection, self._instance = cache(self._find_selection), cache(instance)
        self.input = cache(self._find_input)

    def trace(self, term: Term) -> Key:
        record = self._wires.nearest([term])
        start = Key(self._wires.shapes([term], record)[0], record)
        pending: dict[Key, Selection | None] = {}
        stack = [start]
        while stack:
            key = stack[-1]
            if key in self.selections:
                stack.pop()
            elif key not in pending:
                pending[key] = selection = self._selection(key)
                stack += selection.sources if selection else ()
            else:
                self.selections[key] = selection = pending[key]
                self.depth[key] = 1 + max(self.depth[source] for source in selection.sources) if selection else 0
        return start

    def _formula(self, key: Key, frontier: Terms) -> Term:
        return self._instance(key.view, self._wires.shapes(key.record, frontier))

    def _selection(self, key: Key) -> Selection | None:
        for frontier in self._wires.frontiers(key.record):
            if len(frontier) <= len(key.record):
                continue
            if selection := self._shape_selection(self._formula(key, frontier), self._wires.known(frontier)):
                wire = dict(zip(parameters(frontier), frontier, strict=True))
                a, b = [Key(view, tuple([wire[operand] for operand in record])) for view, record in selection.sources]
                return Selection((a, b), frontier, selection.larger)
        return None

    def _find_selection(self, formula: Term, known: tuple[Facts, ...]) -> Selection | None:
        """The selection that a formula of `operand` 0, 1 and so on makes."""
        outcomes = {outcome: variables([outcome]) for outcome in islice(_outcomes(formula), _MOST_OUTCOMES)}
        for a, b in combinations([term for term, read in outcomes.items() if 0 < len(read) <= _LONGEST_RECORD], 2):
            claims: dict[bool | None, Term] = (
                {True: formula.eq(ite(a.ult(b), b, a)), False: formula.eq(ite(a.ult(b), a, b))}
                if self._by_order
                else {None: formula.eq(a) | formula.eq(b)}
            )
            for larger, claim in claims.items() if set(outcomes[a]).isdisjoint(outcomes[b]) else ():
                if self._wires.follows(claim, known):
                    return Selection((self._usual_key(a), self._usual_key(b)), (), larger)
        return None

    def _usual_key(self, formula: Term) -> Key:
        """Formulas that mean the same get one view, so that paths which meet again give the same key."""
        records = permutations(variables([formula]))
        keys = [Key(self._wires.shapes([formula], record)[0], record) for record in records]
        for view in self._views:
            for form, record in keys:
                alike = view.width == form.width and set(variables([view])) == set(variables([form]))
                if alike and self._wires.follows(view.eq(form), ()):
                    return Key(view, record)
        self._views.append(keys[0].view)
        return keys[0]

    def _find_input(self, key: Key) -> Term:
        """The value of a key that is no selection. Keys that are equal formulas of the same few inputs get one term."""
        term = instance(key.view, key.record)
        *_, frontier = (), *self._wires.frontiers([term])
        if not all(wire.name for wire in frontier):
            return term
        others = self._inputs.setdefault(frozenset(frontier), [])
        for other in others:
            if other.width == term.width and self._wires.equal(other, term):
                return other
        others.append(term)
        return term

    def left_out(self, part: Sequence[Key], whole: Sequence[Key]) -> list[Selection | Key] | None:
        """What `whole` holds beside `part`: inputs, and for each selection the key that it passes over.

        The two results of an exchange are its two sources in some order, so they cancel, deepest first.
        None unless that shows `part` to be drawn from `whole`.
        """
        held, rest = Counter(part), list[Selection | Key]()
        exchanges: dict[frozenset[Key], list[tuple[Key, Selection]]] = {}
        for key, selection in sorted(self.selections.items(), key=lambda item: -self.depth[item[0]]):
            if selection:
                exchanges.setdefault(frozenset(selection.sources), []).append((key, selection))
        for results in exchanges.values():
            taken = [(key, selection) for key, selection in results for _ in range(held.pop(key, 0))]
            if len(taken) > 2 or (len(taken) == 2 and not self._complementary(*taken[0], *taken[1])):
                return None
            if taken:
                held.update(taken[0][1].sources)
            if len(taken) == 1:
                rest.append(taken[0][1])
        inputs = Counter(self.input(key) for key in held.elements())
        for key in whole:
            if inputs[self.input(key)]:
                inputs[self.input(key)] -= 1
            else:
                rest.append(key)
        return None if inputs.total() else rest

    def _complementary(self, one: Key, selection: Selection, other: Key, other_selection: Selection) -> bool:
        if self._by_order:
            return selection.larger != other_selection.larger
        frontier = tuple(dict.fromkeys(selection.frontier + other_selection.frontier))
        x, y, a, b = [self._formula(key, frontier) for key in (one, other, *selection.sources)]
        # Each is known to be a or b, so this says that they are one of each.
        return self._wires.follows((x ^ y).eq(a ^ b), self._wires.known(frontier))


def _outcomes(formula: Term) -> Iterator[Term]:
    """What is left of a formula for each way in which its choices between operands can go."""
    reads: dict[Term, frozenset[Term]] = {}
    for term in walk([formula]):
        reads[term] = frozenset([term] if term.name else ()).union(*[reads[arg] for arg in term.args])
        if term.op is op.ITE and term.width > 1:
            condition, a, b = term.args
            if reads[a] and reads[b] and reads[a] != reads[b]:
                for truth in (TRUE, FALSE):
                    yield from _outcomes(substitute([formula], {condition: truth})[0])
                return
    yield formula
