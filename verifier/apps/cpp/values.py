"""Follows a changed value to the code that it steers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Declared, Piece
from verifier.apps.cpp.source import Sources

_ASSIGNMENT = re.compile(r"([-+*/%&|^]|<<|>>)?=")


def dependents(edited: Iterable[Piece], names: Names, sources: Sources, *, have_new_values: bool) -> Iterator[Piece]:
    """The branches whose conditions use what these pieces set, and all users of a constant that has a new value."""
    pending = list(edited)
    own = set(pending)
    seen: set[Declared] = set()
    for piece in pending:
        assigned = list(_assigned_by(piece, sources))
        if assigned and piece in own:  # Like a declaration, it takes effect only where the variable is read.
            yield replace(piece, place=piece.place._replace(declares=tuple(assigned)))
        for declared in (declared for declared in (*piece.place.declares, *assigned) if declared not in seen):
            seen.add(declared)
            is_constant = not declared.local or any(token.text == "constexpr" for token in piece.tokens)
            for user in names.users(declared, piece):
                pending.append(user)
                # A constant that is computed from it matters only through its own users.
                yield from [user] if is_constant and have_new_values and not user.place.declares else []
                near = (other for unit in sources[user.path].units_at(user.tokens[0]) for other in unit.pieces)
                yield from (other for other in near if declared.name in " ".join(other.guards).split())


def _assigned_by(piece: Piece, sources: Sources) -> Iterator[Declared]:
    scope, words = piece.place.scope, [token.text for token in piece.tokens]
    if len(words) > 1 and _ASSIGNMENT.fullmatch(words[1]):
        candidates = sources[piece.path].declared.get(words[0], ())
        yield from (
            declared for declared in candidates if declared.local and scope[: len(declared.scope)] == declared.scope
        )
