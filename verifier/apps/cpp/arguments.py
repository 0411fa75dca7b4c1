"""Follows a changed argument into the function that receives it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from verifier.apps.cpp.calls import calls_of
from verifier.apps.cpp.functions import Function, functions
from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.source import Source
from verifier.base.grouping import grouped

Slot = tuple[str, bool, int]  # A function's name, whether it is the template's list, and a place in that list.


def receivers(old: Sequence[Piece], new: Sequence[Piece], sources: Sequence[Source]) -> Iterator[Piece]:
    """The code that reads a parameter for which the edited pieces pass something else, however far it is handed on."""
    before, after = (grouped(_arguments(pieces), lambda argument: argument[0]) for pieces in (old, new))
    called_in_both = {slot[0] for slot in before} & {slot[0] for slot in after}
    changed = {slot for slot in (*before, *after) if before.get(slot) != after.get(slot)}
    pending = sorted(slot for slot in changed if slot[0] in called_in_both)
    for name, is_template, place in pending:
        for function in _named(name, sources):
            parameters = function.template if is_template else function.parameters
            for parameter in parameters[place : place + 1]:
                readers = list(_readers(function, parameter.name))
                yield from readers
                handed_on = {slot for slot, words in _arguments(readers) if parameter.name in words}
                pending += sorted(handed_on.difference(pending))


def _arguments(pieces: Iterable[Piece]) -> Iterator[tuple[Slot, tuple[str, ...]]]:
    """Those of the calls in function bodies."""
    for piece in pieces:
        callees = {name.text for name, following in pairwise(piece.tokens) if following.text in ("(", "<")}
        own = piece.place.function
        for name in filter(str.isidentifier, callees - {own.name} if own else ()):
            for call in calls_of(name, piece.tokens):
                for is_template, listed in ((True, call.template), (False, call.arguments)):
                    for place, argument in enumerate(listed):
                        yield (name, is_template, place), tuple(token.text for token in argument)


def _named(name: str, sources: Iterable[Source]) -> Iterator[Function]:
    near = (source for source in sources if name in source.text)
    return (function for source in near for function in functions(source) if function.name == name)


def _readers(function: Function, parameter: str) -> Iterator[Piece]:
    for piece in function.unit.pieces:
        words = [*(token.text for token in piece.tokens), *" ".join(piece.guards).split()]
        if parameter in words and piece.tokens[-1].start > function.body[0].start and not piece.is_assertion:
            yield piece
