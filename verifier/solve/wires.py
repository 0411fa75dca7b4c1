"""A large graph as a network of wires, and lemmas about a few wires at a time. Each shape costs z3 one query."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain

from verifier.base.formats import BF16, FP32
from verifier.solve.lemmas import LEMMA_SECONDS, instance, never, operand, parameters
from verifier.solve.orders import EXPONENT_BITS
from verifier.solve.sampling import edge_samples, outcomes
from verifier.solve.solver import OUT_OF_TIME, UndecidedError
from verifier.terms import TRUE, Term, all_of, substitute, variables, walk
from verifier.terms import operators as op
from verifier.terms.floats.fields import is_nan

Terms = tuple[Term, ...]
Facts = frozenset[Term]  # Conditions on `operand` 0.
_MOST_LAYERS, _WIDEST = 6, 8
_SAMPLES = 1024
_FLOATS_IN = {BF16.width: [BF16.width], FP32.width: [FP32.width, BF16.width]}  # The widths that a wire may hold.


@cache
def _candidate_facts(value: Term) -> list[Term]:
    """What a kernel may rely on when it compares: no subnormal, no NaN, no -0, no sign."""
    found = []
    for width in _FLOATS_IN.get(value.width, ()):
        number, minus_zero = value.bits(value.width - 1, value.width - width), 1 << width - 1
        size, least_normal = number.bits(width - 2, 0), minus_zero >> EXPONENT_BITS
        found += [size.eq(0) | size.uge(least_normal), ~is_nan(number), number.ne(minus_zero), ~number.sign]
    return list(dict.fromkeys(found))


def _arms(term: Term) -> Terms:
    return term.args[1:] if term.op is op.ITE else ()


class Wires:
    """A wire is an input, or a value that depends on several others. All else is a formula of nearby wires."""

    def __init__(self, premises: Mapping[Term, Sequence[Term]], deadline: float) -> None:
        """Lemmas may rest on the premises of each input."""
        self._premises, self._deadline = premises, deadline
        self._wires: set[Term] = set()
        self._root: dict[Term, Term | None] = {}  # The one node that each node is a function of.
        self._children: dict[Term, Terms] = {}
        self._facts: dict[Term, Facts] = {}
        self.follows, self._implied = cache(self._follows), cache(self._find_implied)

    def _add(self, terms: Sequence[Term]) -> None:
        for term in walk(terms, self._root):
            roots = {self._root[arg] for arg in term.args} - {None}
            self._root[term] = root = term if term.name or len(roots) > 1 else next(iter(roots), None)
            if root is term and (term.name or term.width > 1):
                self._wires.add(term)

    def all_under(self, terms: Sequence[Term]) -> list[Term]:
        """The wires under the terms, and the choices that sometimes replace one, as a flush does."""
        self._add(terms)
        wide = [term for term in walk(terms) if term.width > 1]
        return [term for term in wide if term in self._wires or not self._wires.isdisjoint(_arms(term))]

    def nearest(self, terms: Sequence[Term]) -> Terms:
        """The nearest wires, which the terms are formulas of."""
        self._add(terms)
        found = [*terms, *[arg for term in walk(terms, self._wires) for arg in term.args]]
        return tuple(dict.fromkeys([term for term in found if term in self._wires]))

    def _below(self, wire: Term) -> Terms:
        if wire not in self._children:
            self._children[wire] = self.nearest(wire.args) if wire.args else ()
        return self._children[wire]

    def frontiers(self, terms: Sequence[Term]) -> Iterator[Terms]:
        """A few wires that the terms are formulas of, ever farther back. Wires that feed others wait for them."""
        frontier = self.nearest(terms)
        for _ in range(_MOST_LAYERS):
            if len(frontier) > _WIDEST:
                return
            yield frontier
            inner = [wire for wire in frontier if wire.args]
            late = [wire for wire in inner if any(child in frontier for child in self._below(wire))] or inner
            if not late:
                return
            replaced = [self._below(wire) if wire in late else (wire,) for wire in frontier]
            frontier = tuple(dict.fromkeys(chain(*replaced)))

    def shapes(self, terms: Sequence[Term], frontier: Terms) -> Terms:
        """The terms as formulas of `operand` 0, 1 and so on, which stand for the frontier."""
        return tuple(substitute(terms, dict(zip(frontier, parameters(frontier), strict=True))))

    def equal(self, a: Term, b: Term) -> bool:
        """True if two terms are equal as formulas of some frontier."""
        return a is b or any(
            self.follows(Term.eq(*self.shapes([a, b], frontier)), self.known(frontier))
            for frontier in self.frontiers([a, b])
        )

    def known(self, frontier: Terms) -> tuple[Facts, ...]:
        """The facts that hold of each wire."""
        if not all(wire in self._facts for wire in frontier):
            for term in walk(frontier, self._facts):
                self._facts[term] = self._derive(term) if term in self._wires else frozenset()
        return tuple([self._facts[wire] for wire in frontier])

    def _derive(self, wire: Term) -> Facts:
        if wire.name:
            (premise,) = self.shapes([all_of(self._premises.get(wire, ()))], (wire,))
            return self._implied(operand(0, wire.width), (), premise)
        return frozenset.intersection(*[self._facts_of(arm, wire) for arm in _arms(wire) or (wire,)])

    def _facts_of(self, term: Term, wire: Term) -> Facts:
        if term in self._wires and term is not wire:
            return self._facts[term]
        frontier = self._below(wire) if term is wire else self.nearest([term])
        if len(frontier) > 2:
            return frozenset()
        return self._implied(*self.shapes([term], frontier), tuple([self._facts[w] for w in frontier]), TRUE)

    def _find_implied(self, value: Term, known: tuple[Facts, ...], premise: Term) -> Facts:
        claims = {fact: premise.implies(instance(fact, [value])) for fact in _candidate_facts(operand(0, value.width))}
        return frozenset(fact for fact, claim in claims.items() if self.follows(claim, known))

    def _follows(self, claim: Term, known: tuple[Facts, ...]) -> bool:
        """Whether a claim on `operand` 0, 1 and so on holds wherever the facts on each do."""
        given = [
            instance(fact, [operand(position, variables([fact])[0].width)])
            for position, facts in enumerate(known)
            for fact in sorted(facts, key=lambda f: _candidate_facts(variables([f])[0]).index(f))
        ]
        counter = all_of(given) & ~claim
        if outcomes([counter], edge_samples(variables([counter]), _SAMPLES))[0].any():
            return False
        if (left := self._deadline - time.monotonic()) <= 0:
            raise UndecidedError(OUT_OF_TIME)
        return never(counter, min(left, LEMMA_SECONDS))
