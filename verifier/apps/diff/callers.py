"""Edits after which equal results for an entry say too little about a function's other callers."""

from collections.abc import Container, Iterable, Iterator

from verifier.apps.cpp.functions import functions
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.cpp.source import Sources
from verifier.apps.diff.changes import Changes


def reading_other_parameters(found: Changes, sources: Sources) -> Iterator[Unit]:
    """In the new version: those that no longer read one of their parameters, or newly read one."""
    for before, after in found.pairs:
        old, new = _reads(before, sources), _reads(after, sources)
        if any(old[place] != new[place] for place in old.keys() & new.keys()):
            yield after


def _reads(unit: Unit, sources: Sources) -> dict[tuple[int, int], bool]:
    """For each place among its template's parameters and its own."""
    function = next((each for each in functions(sources[unit.path]) if each.unit is unit), None)
    if not function:
        return {}
    asserted = {token for piece in unit.pieces if piece.is_assertion for token in piece.tokens}
    words = {token.text for token in function.body if token not in asserted}
    lists = function.template, function.parameters
    return {(kind, at): each.name in words for kind, own in enumerate(lists) for at, each in enumerate(own)}


def callers(units: Iterable[Unit], names: Names, near: Container[Piece]) -> Iterator[Piece]:
    """Among the `near` pieces, however indirect."""
    pending = [unit.pieces[0] for unit in units]
    seen = set(pending)
    for piece in pending:
        users = names.users(piece.place.function, piece) if piece.place.function else ()
        fresh = [user for user in users if user in near and user not in seen]
        seen.update(fresh)
        pending += fresh
        yield from fresh
