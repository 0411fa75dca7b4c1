"""Finds the code that uses a declared name. Where several declarations could be meant, each is."""

from collections.abc import Iterable, Iterator

from verifier.apps.cpp.pieces import MACROS, Declared, Piece
from verifier.apps.cpp.source import Source


class Names:
    def __init__(self, sources: Iterable[Source]) -> None:
        self._sources = list(sources)
        self._users: dict[tuple[Declared, object], list[Piece]] = {}

    def users(self, declared: Declared, home: Piece) -> list[Piece]:
        """`home` is a piece of the declaration."""
        key = declared, declared.local and home.path
        if key not in self._users:
            near = [source for source in self._sources if source.path == home.path or not declared.local]
            self._users[key] = list(_users(declared, [source for source in near if declared.name in source.text]))
        return self._users[key]


def _users(declared: Declared, sources: list[Source]) -> Iterator[Piece]:
    namesakes = [other for source in sources for other in source.declared.get(declared.name, ())]
    for source in sources:
        for piece in source.pieces_by_word.get(declared.name, ()):
            if declared in (*piece.place.declares, piece.place.function) or piece.is_assertion:
                continue
            words = [token.text for token in piece.tokens]
            is_overwritten = words[:2] == [declared.name, "="]
            words = ["", "", *words[is_overwritten:]]
            mentions = (words[at - 2 : at] for at, word in enumerate(words) if word == declared.name)
            if any(_means(declared, namesakes, piece.place.scope, *before) for before in mentions):
                yield piece


def _means(declared: Declared, namesakes: list[Declared], scope: tuple[str, ...], owner: str, joint: str) -> bool:
    if declared.scope == MACROS:
        return True
    if joint in ("::", ".", "->"):
        owned = [other for other in namesakes if owner in other.scope]
        return not declared.local and (declared in owned or not owned)
    visible = [other for other in namesakes if scope[: len(other.scope)] == other.scope and other.scope != MACROS]
    if not visible:
        return not declared.local
    return declared.scope == max((other.scope for other in visible), key=len)
