"""Merges terms that are equal, from the inputs up, so that two long computations are compared a step at a time."""

import time
from collections.abc import Callable, Sequence

from verifier.solve.lemmas import auxiliary, never
from verifier.solve.premises import own_premises
from verifier.solve.sampling import Samples, edge_samples, outcomes
from verifier.terms import TRUE, Function, Term, all_of, rewrite, substitute, variables, walk

Equality = Callable[[Term, Term], bool]  # True only if it has proved the two equal.
_MOST_TRIES = 4  # For each term.
_SAMPLES = 2048
_SHARE_OF_ONE_QUERY = 1 / 8


def merge(roots: Sequence[Term], candidates: Sequence[Term], samples: Samples, equal: Equality) -> list[Term]:
    """The roots on a smaller graph. The samples only suggest which candidates are equal."""
    batches = zip(candidates, outcomes(candidates, samples), strict=True)
    signatures = {term: (term.width, hash(batch.tobytes())) for term, batch in batches}
    classes: dict[tuple[int, int], list[Term]] = {}

    def merged(old: Term, term: Term) -> Term:
        if old in signatures and term not in (alike := classes.setdefault(signatures[old], [])):
            for other in alike[:_MOST_TRIES]:
                if equal(other, term):
                    return other
            alike.append(term)
        return term

    return rewrite(roots, merged)


def merge_equal_terms(condition: Term, seconds: float) -> Term:
    """A condition that is true for just the same inputs."""
    deadline, premises = time.monotonic() + seconds, own_premises(condition)

    def equal(a: Term, b: Term) -> bool:
        left = deadline - time.monotonic()
        return left > 0 and _equal(a, b, premises, left * _SHARE_OF_ONE_QUERY)

    candidates = [term for term in walk([condition]) if term.width > 1 and term.value is None]
    (new,) = merge([condition], candidates, edge_samples(variables([condition]), _SAMPLES, premises), equal)
    # The merges hold only under the premises, and may have rewritten the condition's own copy of them.
    return condition if new is condition else all_of(premises.values()) & new


def _equal(a: Term, b: Term, premises: dict[Term, Term], seconds: float) -> bool:
    """Leaves out first all that the two have in common, then only the large formulas among it."""
    under_a = set(walk([a]))
    shared = [term for term in walk([b]) if term.op and term in under_a]
    calls = [term for term in shared if isinstance(term.op, Function)]
    for hidden in (shared, calls) if shared != calls else (shared,):
        cut_points = {term: auxiliary(f"cut point {number}", term.width) for number, term in enumerate(hidden)}
        (differ,) = substitute([a.ne(b)], cut_points)
        assumed = all_of(premises.get(variable, TRUE) for variable in variables([differ]))
        if never(assumed & differ, seconds):
            return True
    return False
