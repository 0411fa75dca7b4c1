"""Merges the nodes of a graph that are equal, so that two variants of a network grow together from the inputs on."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

from verifier.solve.exchanges import Network
from verifier.solve.lemmas import instance
from verifier.solve.sampling import outcomes, plain_samples
from verifier.solve.windows import Windows
from verifier.terms import Term, rewrite, variables, walk
from verifier.terms import operators as op

_MOST_TRIES = 4
_ONE_EXCHANGE = 4  # Words: two values and their indices.


def merge_twins(conditions: Sequence[Term], windows: Windows, equal: Callable[[Term, Term], bool]) -> list[Term]:
    """The same conditions on a smaller graph. Samples suggest which nodes are equal, and `equal` proves each pair."""
    order = walk(conditions)
    windows.add(conditions)
    # Words, and words that are sometimes replaced, as by a flush. Merging their parts would tangle the two variants.
    candidates = [t for t in order if t.width > 1 and any(map(windows.is_word, (t, *_arms(t))))]
    samples = plain_samples(variables(conditions), ties=False)
    signatures = dict(zip(candidates, [batch.tobytes() for batch in outcomes(candidates, samples)], strict=True))
    classes: dict[tuple[int, bytes], list[Term]] = {}

    def merged(old: Term, term: Term) -> Term:
        if old in signatures and term not in (alike := classes.setdefault((old.width, signatures[old]), [])):
            for other in alike[:_MOST_TRIES]:
                if equal(other, term):
                    return other
            alike.append(term)
        return term

    return rewrite(conditions, merged)


def _arms(term: Term) -> tuple[Term, ...]:
    return term.args[1:] if term.op is op.ITE else ()


class Untied:
    """Equality of terms, given that some keys, each a formula of one input, all differ."""

    def __init__(self, windows: Windows, keys: Sequence[Term]) -> None:
        self._windows, self._network = windows, Network(windows, by_order=False)
        self._keys = [self._network.trace(key) for key in keys]
        self._views = {(word.width, key.view) for key in self._keys for word in variables(key.record)}
        self._differ = cache(self._are_different_inputs)

    def equal(self, a: Term, b: Term) -> bool:
        windows = self._windows
        for frontier in windows.frontiers([a, b]):
            same, known = Term.eq(*windows.shapes([a, b], frontier)), windows.known(frontier)
            if windows.follows(same, known):
                return True
            for width, view in self._views if len(frontier) <= _ONE_EXCHANGE else ():
                for pair in combinations([word for word in frontier if word.width == width], 2):
                    keys = [instance(view, [word]) for word in pair]
                    tie = Term.eq(*windows.shapes(keys, frontier))
                    if windows.follows(same | tie, known) and self._differ(*keys):
                        return True
        return False

    def _are_different_inputs(self, *keys: Term) -> bool:
        return self._network.left_out([self._network.trace(key) for key in keys], self._keys) is not None
