"""Follows a changed value to the code that it steers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from verifier.apps.cpp.arguments import Receivers
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Declared, Piece
from verifier.apps.cpp.source import Sources

_ASSIGNMENT = re.compile(r"([-+*/%&|^]|<<|>>)?=")


def dependents(
    edited: Iterable[Piece], names: Names, receivers: Receivers, sources: Sources, *, have_new_values: bool
) -> Iterator[Piece]:
    """The branches and callees that get what these pieces set, and all users of a constant that has a new value."""
    pending = list(edited)
    own = set(pending)
    seen: set[Declared] = set()
    for piece in pending:
        assigned, words = list(_assigned_by(piece, sources)), [token.text for token in piece.tokens]
        is_lasting = any(not declared.local for declared in assigned)
        if assigned and (piece in own or is_lasting):  # It takes effect only where the variable is read.
            yield replace(piece, place=piece.place._replace(declares=tuple(assigned)))
        if words == ["return", ";"] and piece in own:  # It decides whether the rest of the function runs.
            later = (other for other in _neighbours(piece, sources) if other.tokens[0].start > piece.tokens[0].start)
            yield from (other for other in later if other.place.sites[1:])
        returned = [piece.place.function] if words[0] == "return" and words[1:] != [";"] else []
        for declared in filter(None, (*piece.place.declares, *assigned, *returned)):
            users = [] if declared in seen else names.users(declared, piece)
            seen.add(declared)
            readers = list(receivers.of_name(declared.name, users))
            yield from readers
            pending += [*users, *readers]
            is_constant = declared in piece.place.declares and (not declared.local or "constexpr" in words)
            if is_constant and have_new_values:  # One that is computed from it matters only through its own users.
                yield from (user for user in users if not user.place.declares)
            near = dict.fromkeys(other for user in users for other in _neighbours(user, sources))
            yield from (other for other in near if declared.name in " ".join(other.guards).split())


def _neighbours(piece: Piece, sources: Sources) -> Iterator[Piece]:
    return (other for unit in sources[piece.path].units_at(piece.tokens[0]) for other in unit.pieces)


def _assigned_by(piece: Piece, sources: Sources) -> Iterator[Declared]:
    scope, words = piece.place.scope, [token.text for token in piece.tokens]
    if words[1:2] in (["["], ["."], ["->"]):  # A part of the variable.
        words = [words[0], *filter(_ASSIGNMENT.fullmatch, words)]
    if len(words) > 1 and _ASSIGNMENT.fullmatch(words[1]):
        candidates = sources[piece.path].declared.get(words[0], ())
        yield from (declared for declared in candidates if scope[: len(declared.scope)] == declared.scope)
