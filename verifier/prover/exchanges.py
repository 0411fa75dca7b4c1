"""Traces a key back through a network: at each step it is one of two earlier keys, or the larger or smaller."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations
from typing import NamedTuple

from verifier.prover.windows import Facts, Terms, Windows, instance, parameters
from verifier.terms import Term, ite, substitute, variables

_LONGEST_RECORD = 2  # A value and its index.
_WIDEST = 6  # Words in the frontier of a step.


class Key(NamedTuple):
    """A formula of a record: words that travel together."""

    view: Term
    record: Terms


class Step(NamedTuple):
    """How a key comes from two others. z3 has proved this for any values of the frontier."""

    sources: tuple[Key, Key]
    frontier: Terms
    larger: bool | None  # Which of the two it is, if that was asked.


class _Split(NamedTuple):
    """A step, by positions in its frontier."""

    view: Term
    records: tuple[tuple[int, ...], tuple[int, ...]]
    larger: bool | None


class Network:
    """The keys traced so far. Those with no step are its inputs."""

    def __init__(self, windows: Windows, *, by_order: bool) -> None:
        self.steps: dict[Key, Step | None] = {}  # Sources come first.
        self.depth: dict[Key, int] = {}
        self._windows, self._by_order = windows, by_order
        self._views: list[Term] = []
        self._inputs: dict[frozenset[Term], list[Term]] = {}
        self._split, self._instance = cache(self._find_split), cache(instance)
        self.input = cache(self._find_input)

    def trace(self, term: Term) -> Key:
        record = self._windows.words_under([term])
        start = Key(self._windows.shapes([term], record)[0], record)
        pending: dict[Key, Step | None] = {}
        stack = [start]
        while stack:
            key = stack[-1]
            if key in self.steps:
                stack.pop()
            elif key not in pending:
                pending[key] = step = self._step(key)
                stack += step.sources if step else ()
            else:
                self.steps[key] = step = pending[key]
                self.depth[key] = 1 + max(self.depth[source] for source in step.sources) if step else 0
        return start

    def _formula(self, key: Key, frontier: Terms) -> Term:
        return self._instance(key.view, self._windows.shapes(key.record, frontier))

    def _step(self, key: Key) -> Step | None:
        for frontier in self._windows.frontiers(key.record):
            if len(key.record) < len(frontier) <= _WIDEST and (
                split := self._split(self._formula(key, frontier), parameters(frontier), self._windows.known(frontier))
            ):
                first, second = [Key(split.view, tuple([frontier[at] for at in part])) for part in split.records]
                return Step((first, second), frontier, split.larger)
        return None

    def _find_split(self, formula: Term, words: Terms, known: tuple[Facts, ...]) -> _Split | None:
        for positions in _pairs_of_records(words):
            first, second = [[words[at] for at in part] for part in positions]
            # A choice between a record and itself leaves only the key's own formula.
            (a,) = substitute([formula], dict(zip(second, first, strict=True)))
            read = set(variables([a]))
            if not read or not read.issubset(first) or self._windows.follows(formula.eq(a), known):
                continue
            (b,) = substitute([a], dict(zip(first, second, strict=True)))
            claims: dict[bool | None, Term] = (
                {True: formula.eq(ite(a.ult(b), b, a)), False: formula.eq(ite(a.ult(b), a, b))}
                if self._by_order
                else {None: formula.eq(a) | formula.eq(b)}
            )
            for larger, claim in claims.items():
                if self._windows.follows(claim, known):
                    view, record = self._usual_view(a, [word for word in first if word in read])
                    records = [tuple([part[first.index(word)] for word in record]) for part in positions]
                    return _Split(view, (records[0], records[1]), larger)
        return None

    def _usual_view(self, formula: Term, record: list[Term]) -> tuple[Term, Terms]:
        """One formula for all that mean the same, and the order in which it takes the record's words."""
        forms = {order: self._windows.shapes([formula], order)[0] for order in permutations(record)}
        for view in self._views:
            for order, form in forms.items():
                alike = view.width == form.width and set(variables([view])) == set(variables([form]))
                if alike and self._windows.follows(view.eq(form), ()):
                    return view, order
        order, view = next(iter(forms.items()))
        self._views.append(view)
        return view, order

    def _find_input(self, key: Key) -> Term:
        """The value of a key that has no step. Keys that are equal formulas of the same few words get one term."""
        term = instance(key.view, key.record)
        *_, frontier = (), *self._windows.frontiers([term])
        others = self._inputs.setdefault(frozenset(word for word in frontier if word.name), [])
        for other in others:
            if other.width == term.width and self._windows.equal(other, term):
                return other
        others.append(term)
        return term

    def left_out(self, part: Sequence[Key], whole: Sequence[Key]) -> list[Step | Key] | None:
        """What `whole` holds beside `part`: inputs, and for each step the key that it passes over.

        The two results of an exchange are its two sources in some order, so they cancel, deepest first.
        None unless that shows `part` to be drawn from `whole`.
        """
        held, rest = Counter(part), list[Step | Key]()
        exchanges: dict[frozenset[Key], list[tuple[Key, Step]]] = {}
        for key, step in sorted(self.steps.items(), key=lambda item: -self.depth[item[0]]):
            if step:
                exchanges.setdefault(frozenset(step.sources), []).append((key, step))
        for results in exchanges.values():
            taken = [(key, step) for key, step in results for _ in range(held.pop(key, 0))]
            if len(taken) > 2 or (len(taken) == 2 and not self._complementary(*taken[0], *taken[1])):
                return None
            if taken:
                held.update(taken[0][1].sources)
                rest += [taken[0][1]] * (len(taken) == 1)
        inputs = Counter(self.input(key) for key in held.elements())
        for key in whole:
            if inputs[self.input(key)]:
                inputs[self.input(key)] -= 1
            else:
                rest.append(key)
        return None if inputs.total() else rest

    def _complementary(self, one: Key, step: Step, other: Key, other_step: Step) -> bool:
        if self._by_order:
            return step.larger != other_step.larger
        frontier = tuple(dict.fromkeys(step.frontier + other_step.frontier))
        x, y, a, b = [self._formula(key, frontier) for key in (one, other, *step.sources)]
        return self._windows.follows((x ^ y).eq(a ^ b), self._windows.known(frontier))


def _pairs_of_records(words: Terms) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
    for length in range(1, _LONGEST_RECORD + 1):
        for chosen in permutations(range(len(words)), 2 * length):
            first, second = chosen[:length], chosen[length:]
            alike = all(words[a].width == words[b].width for a, b in zip(first, second, strict=True))
            if alike and first == tuple(sorted(first)) and first[0] < min(second):
                yield first, second
