"""Disjoint sets of terms."""

from collections.abc import Iterable

from verifier.terms import Term


class Groups:
    def __init__(self) -> None:
        self._parent: dict[Term, Term] = {}

    def leader(self, term: Term) -> Term:
        parent = self._parent
        while term in parent:
            above = parent[term]
            parent[term] = parent.get(above, above)
            term = above
        return term

    def join(self, terms: Iterable[Term]) -> None:
        first = None
        for leader in map(self.leader, terms):
            if first is None:
                first = leader
            elif leader is not first:
                self._parent[leader] = first
