"""Keys for the structure of a graph."""

from collections.abc import Callable, Hashable, Sequence
from hashlib import blake2b

from verifier.terms.graph import walk
from verifier.terms.term import Term


def _hashed(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def digest(terms: Sequence[Term], known: dict[Term, str]) -> str:
    """Equal, in every process, just for terms of the same structure and variables. `known` saves work between calls."""
    for term in walk(terms, known):
        known[term] = _hashed(term, term.name and term.origin, term.width, term.low, [known[arg] for arg in term.args])
    return _hashed([known[term] for term in terms])


def outline(roots: Sequence[Term], kind: Callable[[Term], Hashable] = lambda _: None) -> tuple[Hashable, list[Term]]:
    """A key that two graphs share only if they differ in nothing but variables of one kind; and the variables."""
    order = walk(roots)
    number = dict(zip(order, range(len(order)), strict=True)).__getitem__
    nodes = [
        (term.op, term.width, term.low, *map(number, term.args))
        if term.op
        else (term.width, term.value, term.name and kind(term))
        for term in order
    ]
    return (tuple(nodes), tuple(map(number, roots))), [term for term in order if term.name]
