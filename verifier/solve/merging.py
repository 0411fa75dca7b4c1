"""Merges terms that are equal, from the inputs up, so that two long computations are compared a step at a time.

Random inputs only suggest the pairs. Each is proved by z3 before it is merged.
"""

import time
from collections.abc import Collection, Hashable

from verifier.solve.lemmas import never
from verifier.solve.premises import own_premises
from verifier.solve.sampling import edge_samples, outcomes
from verifier.terms import TRUE, Function, Term, all_of, rewrite, substitute, var, variables, walk

_SAMPLES = 2048
_SHARE_OF_ONE_PAIR = 1 / 4


def cut(root: Term, at: Collection[Term]) -> Term:
    """The root with fresh variables in place of some terms. If it can never be true, nor can the root."""
    return substitute([root], {term: var(f"hidden {number}", term.width) for number, term in enumerate(at)})[0]


def functions(terms: Collection[Term]) -> list[Term]:
    return [term for term in terms if isinstance(term.op, Function)]


def merge_equal_terms(condition: Term, seconds: float) -> Term:
    """A condition that is true for just the same inputs."""
    deadline, order, premises = time.monotonic() + seconds, walk([condition]), own_premises(condition)
    values = dict(zip(order, outcomes(order, edge_samples(variables([condition]), _SAMPLES, premises)), strict=True))
    first: dict[Hashable, Term] = {}

    def merged(old: Term, term: Term) -> Term:
        left = deadline - time.monotonic()
        if old.width > 1 and values[old].ndim and left > 0:
            twin = first.setdefault((old.width, hash(values[old].tobytes())), term)
            if twin is not term and _equal(twin, term, premises, left * _SHARE_OF_ONE_PAIR):
                return twin
        return term

    (new,) = rewrite([condition], merged)
    # The merges hold only under the premises, and may have rewritten the condition's own copy of them.
    return condition if new is condition else all_of(premises.values()) & new


def _equal(a: Term, b: Term, premises: dict[Term, Term], seconds: float) -> bool:
    """Leaves out first all that the two have in common, then only the large formulas among it."""
    under_a = set(walk([a]))
    shared = [term for term in walk([b]) if term.op and term in under_a]
    return any(
        never(all_of(premises.get(v, TRUE) for v in variables([differ])) & differ, seconds / 2)
        for differ in dict.fromkeys(cut(a.ne(b), hidden) for hidden in (shared, functions(shared)))
    )
