"""Merges the nodes of a graph that are equal, so that two variants of a network grow together from the inputs on."""

from collections.abc import Sequence

import numpy as np

from verifier.prover.windows import Windows
from verifier.terms import Evaluator, Term, walk
from verifier.terms import operators as op
from verifier.terms.operators import Batch, dtype
from verifier.terms.term import rebuild

_SAMPLES = 256
_MOST_TRIES = 4


def merge_twins(conditions: Sequence[Term], windows: Windows) -> list[Term]:
    """The same conditions on a smaller graph. Samples suggest which nodes are equal, and a lemma proves each pair."""
    order = walk(conditions)
    windows.add(conditions)
    inputs = [term for term in order if term.name]
    candidates = [term for term in order if term.width > 1 and (windows.is_word(term) or term.op is op.ITE)]
    random = np.random.default_rng(0)
    outcomes = Evaluator(inputs, candidates)([_plain_values(term.width, random) for term in inputs])
    signatures = {term: (term.width, outcome.tobytes()) for term, outcome in zip(candidates, outcomes, strict=True)}
    classes: dict[tuple[int, bytes], list[Term]] = {}
    new: dict[Term, Term] = {}
    for term in order:
        new[term] = node = rebuild(term, tuple([new[arg] for arg in term.args]))
        if term in signatures and node not in (alike := classes.setdefault(signatures[term], [])):
            new[term] = next((other for other in alike[:_MOST_TRIES] if windows.equal(other, node)), node)
            alike += [node] * (new[term] is node)
    return [new[condition] for condition in conditions]


def _plain_values(width: int, random: np.random.Generator) -> Batch:
    """Samples run from few values, which tie often, to many. All are normal numbers, which meet most assumptions."""
    if width < 16:
        return random.integers(1 << width, size=_SAMPLES).astype(dtype(width))
    sizes = random.integers(2 + np.arange(_SAMPLES), dtype=np.uint64)
    signs = random.integers(2, size=_SAMPLES, dtype=np.uint64)
    return (signs << width - 1 | 1 << width - 2 | sizes << width - 16).astype(dtype(width))
