"""Follows a changed value to the code that it steers."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import dropwhile, pairwise

from verifier.apps.cpp.arguments import Receivers
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Declared, Piece
from verifier.apps.cpp.source import Source, Sources

_ASSIGNMENT = re.compile(r"([-+*/%&|^]|<<|>>)?=|\+\+|--")
_BEFORE_A_TARGET = ("this", "->", "*", "(", "++", "--")
_INDIRECT = ("&", "&&", "*")


def dependents(
    edited: Iterable[Piece], names: Names, receivers: Receivers, sources: Sources, entered: Container[Piece]
) -> Iterator[Piece]:
    """The branches and callees that get what these pieces set, and all users of a constant among them.

    Of the code that uses a changed result, only that among the `entered` pieces counts.
    """
    pending = list(edited)
    own = set(pending)
    seen: set[tuple[Declared, bool]] = set()
    from_constants: set[Piece] = set()  # Declarations with a value or a type that has changed for every caller.
    for piece in pending:
        assigned, words = list(_assigned_by(piece, sources)), [token.text for token in piece.tokens]
        is_lasting = any(not declared.local for declared in assigned)
        if assigned and (piece in own or is_lasting):  # It takes effect only where the variable is read.
            yield replace(piece, place=piece.place._replace(declares=tuple(assigned)))
        if words == ["return", ";"] and piece in own:  # It decides whether the rest of the function runs.
            later = (other for other in _neighbours(piece, sources) if other.tokens[0].start > piece.tokens[0].start)
            yield from (other for other in later if other.place.sites[1:])
        returned = [piece.place.function] if words[0] == "return" and words[1:] != [";"] else []
        aliased = list(_aliased_by(piece, assigned, sources))
        for declared in filter(None, (*piece.place.declares, *assigned, *returned, *aliased)):
            is_fixed = not declared.local or "constexpr" in words or piece in from_constants
            is_constant = declared in piece.place.declares and is_fixed
            users = [] if (declared, is_constant) in seen else names.users(declared, piece)
            seen.add((declared, is_constant))
            readers = list(receivers.of_name(declared.name, users))
            yield from readers
            pending += [*users, *readers]
            if declared in returned:
                callers = [user for user in users if user in entered]
                own.update(callers)
                yield from callers
            if is_constant or declared in aliased:  # What is computed from it matters only through its own users.
                yield from (user for user in users if not user.place.declares)
                from_constants.update(users)
            near = dict.fromkeys(other for user in users for other in _neighbours(user, sources))
            yield from (other for other in near if declared.name in " ".join(other.guards).split())


def _neighbours(piece: Piece, sources: Sources) -> Iterator[Piece]:
    return (other for unit in sources[piece.path].units_at(piece.tokens[0]) for other in unit.pieces)


def _assigned_by(piece: Piece, sources: Sources) -> Iterator[Declared]:
    scope, words = piece.place.scope, [token.text for token in piece.tokens]
    target, following, *_ = *dropwhile(_BEFORE_A_TARGET.__contains__, words), "", ""
    is_part = following in ("[", ".", "->") or target != words[0]
    if any(map(_ASSIGNMENT.fullmatch, words if is_part else [following])):
        candidates = sources[piece.path].declared.get(target, ())
        yield from (declared for declared in candidates if scope[: len(declared.scope)] == declared.scope)


def _aliased_by(piece: Piece, assigned: list[Declared], sources: Sources) -> Iterator[Declared]:
    """For a store through a pointer or a reference: the variables of its file that it may change."""
    source, function = sources[piece.path], piece.place.function
    if not function or not any(_is_alias(declared, source) for declared in assigned):
        return
    for other in source.pieces:
        words = [token.text for token in other.tokens]
        binds = function.name in words or any(_is_alias(declared, source) for declared in other.place.declares)
        named = words if binds else [name for before, name in pairwise(words) if before == "&"]
        visible = (declared for name in named for declared in source.declared.get(name, ()))
        scope = other.place.scope
        yield from (each for each in visible if scope[: len(each.scope)] == each.scope and each.name != function.name)


def _is_alias(declared: Declared, source: Source) -> bool:
    """Whether it is declared as a pointer, a reference, or an array parameter."""
    for piece in source.pieces:
        is_parameter = declared.local and piece.place.scope == declared.scope
        if is_parameter or declared in piece.place.declares:
            pairs = set(pairwise(token.text for token in piece.tokens))
            is_array = is_parameter and (declared.name, "[") in pairs
            is_deduced = ("auto", declared.name) in pairs and ("=", "&") in pairs
            if is_array or is_deduced or any((mark, declared.name) in pairs for mark in _INDIRECT):
                return True
    return False
