"""Merges the nodes of a graph that are equal, so that two variants of a network grow together from the inputs on."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from verifier.prover.exchanges import Network
from verifier.prover.windows import Windows, instance
from verifier.terms import Evaluator, Term, variables, walk
from verifier.terms import operators as op
from verifier.terms.operators import Batch, dtype, ones
from verifier.terms.term import rebuild

_SAMPLES = 256
_MOST_TRIES = 4
_ONE_EXCHANGE = 4  # Words: two values and their indices.


def merge_twins(conditions: Sequence[Term], windows: Windows, equal: Callable[[Term, Term], bool]) -> list[Term]:
    """The same conditions on a smaller graph. Samples suggest which nodes are equal, and `equal` proves each pair."""
    order = walk(conditions)
    windows.add(conditions)
    inputs = [term for term in order if term.name]
    # Words, and words that are sometimes replaced, as by a flush. Merging their parts would tangle the two variants.
    candidates = [t for t in order if t.width > 1 and any(map(windows.is_word, (t, *_arms(t))))]
    outcomes = Evaluator(inputs, candidates)(plain_values(inputs, ties=False))
    signatures = {term: (term.width, outcome.tobytes()) for term, outcome in zip(candidates, outcomes, strict=True)}
    classes: dict[tuple[int, bytes], list[Term]] = {}
    new: dict[Term, Term] = {}
    for term in order:
        new[term] = node = rebuild(term, tuple([new[arg] for arg in term.args]))
        if term in signatures and node not in (alike := classes.setdefault(signatures[term], [])):
            new[term] = next((other for other in alike[:_MOST_TRIES] if equal(other, node)), node)
            alike += [node] * (new[term] is node)
    return [new[condition] for condition in conditions]


def _arms(term: Term) -> tuple[Term, ...]:
    return term.args[1:] if term.op is op.ITE else ()


def plain_values(inputs: Sequence[Term], *, ties: bool) -> list[Batch]:
    """Normal numbers of both signs, which meet most assumptions. With `ties`, samples have ever more values."""
    random, samples = np.random.default_rng(0), np.arange(_SAMPLES, dtype=np.uint64)
    sizes = random.permuted(np.arange(len(inputs), dtype=np.uint64)[:, None].repeat(_SAMPLES, 1), axis=0)
    values = []
    for term, size in zip(inputs, sizes % (1 + samples // 2) if ties else sizes, strict=True):
        top = 1 << term.width - 1
        value = top * random.integers(2, size=_SAMPLES, dtype=np.uint64) ^ top // 2 ^ size << max(term.width - 16, 0)
        values.append((value & ones(term.width)).astype(dtype(term.width)))
    return values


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
