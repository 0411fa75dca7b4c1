"""Names for terms that are the same in every process."""

from collections.abc import Sequence
from hashlib import blake2b

from verifier.terms.term import Term, walk


def _hashed(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def digest(terms: Sequence[Term], known: dict[Term, str]) -> str:
    """Equal just for terms of the same structure and variables. `known` saves work from one call to the next."""
    for term in walk(terms, known):
        known[term] = _hashed(term, term.width, term.low, [known[arg] for arg in term.args])
    return _hashed([known[term] for term in terms])
