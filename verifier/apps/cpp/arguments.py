"""Follows a changed argument into the code that receives it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from verifier.apps.cpp.calls import calls_of
from verifier.apps.cpp.functions import Function, functions
from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.source import Source
from verifier.base.grouping import grouped

Slot = tuple[str, bool, int]  # A function's name, whether it is the template's list, and a place in that list.


class Receivers:
    """Each method gives the pieces that read some arguments, however far they are handed on, and gives none twice."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._seen: set[Slot] = set()

    def of_edits(self, old: Sequence[Piece], new: Sequence[Piece]) -> Iterator[Piece]:
        before, after = (grouped(_arguments(pieces), lambda argument: argument[0]) for pieces in (old, new))
        called_in_both = {slot[0] for slot in before} & {slot[0] for slot in after}
        changed = [slot for slot in (*before, *after) if before.get(slot) != after.get(slot)]
        yield from self._of_slots(slot for slot in changed if slot[0] in called_in_both)
        yield from self._of_slots(slot for piece in new for slot in self._defaults_in(piece))

    def of_name(self, name: str, users: Iterable[Piece]) -> Iterator[Piece]:
        return self._of_slots(slot for slot, words in _arguments(users) if name in words)

    def _of_slots(self, slots: Iterable[Slot]) -> Iterator[Piece]:
        for slot in slots:
            if slot in self._seen:
                continue
            self._seen.add(slot)
            name, is_template, place = slot
            named = list(self._named(name))
            for function in named:
                for parameter in (function.template if is_template else function.parameters)[place : place + 1]:
                    readers = list(_readers(function, parameter.name))
                    yield from readers
                    yield from self.of_name(parameter.name, readers)
            if not named:  # The parameters of a macro, a lambda or a method are not told apart.
                whole = list(self._definition(name))
                yield from whole
                yield from self._of_slots(inner for inner, _ in _arguments(whole))

    def _defaults_in(self, piece: Piece) -> Iterator[Slot]:
        for function in self._named(piece.place.function.name) if piece.place.function else ():
            for is_template, listed in ((True, function.template), (False, function.parameters)):
                for place, parameter in enumerate(listed):
                    if not set(parameter.default).isdisjoint(piece.tokens):
                        yield function.name, is_template, place

    def _named(self, name: str) -> Iterator[Function]:
        near = (source for source in self._sources if name in source.text)
        return (function for source in near for function in functions(source) if function.name == name)

    def _definition(self, name: str) -> Iterator[Piece]:
        for source in (source for source in self._sources if name in source.text):
            bodies: set[str] = set()  # A lambda's statements do not declare it, but its braces do.
            for piece in source.pieces:
                place = piece.place
                owners = [owner for owner in (*place.declares, place.function) if owner and owner.name == name]
                bodies |= {place.scope[-1] for owner in owners if owner.local and place.scope != owner.scope}
                if (owners or bodies.intersection(place.scope)) and place.sites and not piece.is_assertion:
                    yield piece


def _arguments(pieces: Iterable[Piece]) -> Iterator[tuple[Slot, tuple[str, ...]]]:
    for piece in pieces:
        callees = {name.text for name, following in pairwise(piece.tokens) if following.text in ("(", "<")}
        own = {declared.name for declared in filter(None, (*piece.place.declares, piece.place.function))}
        for name in sorted(filter(str.isidentifier, callees - own)):
            for call in calls_of(name, piece.tokens):
                for is_template, listed in ((True, call.template), (False, call.arguments)):
                    for place, argument in enumerate(listed):
                        yield (name, is_template, place), tuple(token.text for token in argument)


def _readers(function: Function, parameter: str) -> Iterator[Piece]:
    for piece in function.unit.pieces:
        words = [*(token.text for token in piece.tokens), *" ".join(piece.guards).split()]
        if parameter in words and piece.tokens[-1].start > function.body[0].start and not piece.is_assertion:
            yield piece
