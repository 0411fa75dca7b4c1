"""The arguments with which code calls a function, directly or through one of the vendor's launch macros."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verifier.apps.cpp.tokens import Token

Argument = Sequence[Token]
_DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_ANGLES = {"<": 1, ">": -1, ">>": -2}


class Call(NamedTuple):
    template: list[Argument]
    arguments: list[Argument]


def calls_of(name: str, tokens: Sequence[Token]) -> Iterator[Call]:
    """Leading and trailing underscores do not count, since releases differ in them."""
    for at, token in enumerate(tokens):
        if token.text.strip("_") != name.strip("_"):
            continue
        following = [token.text for token in tokens[at + 1 : at + 3]]
        if following == [",", "("]:  # A macro takes the name, then the template's arguments in brackets.
            yield Call(_listed(tokens, at + 2)[0], [])
            continue
        template, end = _listed(tokens, at + 1) if following[:1] == ["<"] else ([], at + 1)
        is_called = end < len(tokens) and tokens[end].text == "("
        yield Call(template, _listed(tokens, end)[0] if is_called else [])


def _listed(tokens: Sequence[Token], opening: int) -> tuple[list[Argument], int]:
    """The items in the brackets that open there, and where the next token is."""
    has_angles = tokens[opening].text == "<"
    items: list[list[Token]] = [[]]
    depth = angles = 0
    for at in range(opening + 1, len(tokens)):
        text = tokens[at].text
        depth += _DEPTH.get(text, 0)
        angles += _ANGLES.get(text, 0) if has_angles and depth == 0 else 0
        if depth < 0 or angles < 0:
            return [item for item in items if item], at + 1
        if text == "," and depth == angles == 0:
            items.append([])
        else:
            items[-1].append(tokens[at])
    return [], len(tokens)
