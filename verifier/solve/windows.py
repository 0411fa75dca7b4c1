"""Small pieces of a large graph, and lemmas about them. Each distinct shape costs z3 one query."""

import time
from collections.abc import Iterator, Sequence
from functools import cache

from verifier.base.grouping import grouped
from verifier.solve.lemmas import LEMMA_SECONDS, instance, never, operand, parameters
from verifier.solve.orders import EXPONENT_BITS
from verifier.solve.sampling import edge_samples, outcomes
from verifier.solve.solver import OUT_OF_TIME, UndecidedError
from verifier.terms import Term, all_of, substitute, variables, walk
from verifier.terms import operators as op

Terms = tuple[Term, ...]
Facts = frozenset[Term]  # Conditions on `operand` 0.
_MOST_LAYERS, _WIDEST = 6, 8
_SAMPLES = 1024


@cache
def _candidate_facts(value: Term) -> list[Term]:
    """What a kernel may rely on when it compares: no subnormal, no NaN, no -0, no sign. Also of a bf16 in 32 bits."""
    found = []
    for word in {16: [value], 32: [value, value.bits(value.width - 1, value.width // 2)]}.get(value.width, ()):
        size, top = word.bits(word.width - 2, 0), 1 << word.width - 1
        normal = top >> EXPONENT_BITS
        found += [size.eq(0) | size.uge(normal), size.ule(top - normal), word.ne(top), ~word.sign]
    return list(dict.fromkeys(found))


class Windows:
    """A graph as words: inputs, and values that depend on several others. All else is a formula of nearby words."""

    def __init__(self, premises: Sequence[Term], deadline: float) -> None:
        """Lemmas may rest on the premises, each of which is about one variable."""
        self._deadline = deadline
        self._words: set[Term] = set()
        self._root: dict[Term, Term | None] = {}  # The one node that each node is a function of.
        self._children: dict[Term, Terms] = {}
        self._facts: dict[Term, Facts] = {}
        self._premises = grouped(premises, lambda premise: variables([premise])[0])
        self.follows, self._implied = cache(self._follows), cache(self._find_implied)

    def add(self, terms: Sequence[Term]) -> None:
        for term in walk(terms, self._root):
            roots = {self._root[arg] for arg in term.args} - {None}
            self._root[term] = root = term if term.name or len(roots) > 1 else next(iter(roots), None)
            if root is term and (term.name or term.width > 1):
                self._words.add(term)

    def is_word(self, term: Term) -> bool:
        return term in self._words

    def words_under(self, terms: Sequence[Term]) -> Terms:
        """The nearest words, which the terms are formulas of."""
        self.add(terms)
        found = [*terms, *[arg for term in walk(terms, self._words) for arg in term.args]]
        return tuple(dict.fromkeys([term for term in found if term in self._words]))

    def _below(self, word: Term) -> Terms:
        if word not in self._children:
            self._children[word] = self.words_under(word.args) if word.args else ()
        return self._children[word]

    def frontiers(self, terms: Sequence[Term]) -> Iterator[Terms]:
        """A few words that the terms are formulas of, ever farther back. Words that feed others wait for them."""
        frontier = self.words_under(terms)
        for _ in range(_MOST_LAYERS):
            if len(frontier) > _WIDEST:
                return
            yield frontier
            inner = [word for word in frontier if word.args]
            late = [word for word in inner if any(child in frontier for child in self._below(word))] or inner
            if not late:
                return
            frontier = tuple(dict.fromkeys([c for w in frontier for c in (self._below(w) if w in late else (w,))]))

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
        """The facts that hold of each word."""
        if not all(word in self._facts for word in frontier):
            for term in walk(frontier, self._facts):
                self._facts[term] = self._derive(term) if term in self._words else frozenset()
        return tuple([self._facts[word] for word in frontier])

    def _derive(self, word: Term) -> Facts:
        if word.name:
            (premise,) = self.shapes([all_of(self._premises.get(word, ()))], (word,))
            return self._implied(operand(0, word.width), (), premise)
        arms = word.args[1:] if word.op is op.ITE else (word,)
        return frozenset.intersection(*[self._facts_of(arm, word) for arm in arms])

    def _facts_of(self, term: Term, word: Term) -> Facts:
        if term in self._words and term is not word:
            return self._facts[term]
        frontier = self._below(word) if term is word else self.words_under([term])
        if len(frontier) > 2:
            return frozenset()
        return self._implied(*self.shapes([term], frontier), tuple([self._facts[w] for w in frontier]), all_of(()))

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
