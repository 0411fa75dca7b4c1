"""Code that has changed places with a branch. The new order shows only where both run."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

from verifier.apps.cpp.pieces import Piece, Unit
from verifier.base.grouping import grouped

_QUALIFIED = re.compile(r"\w+ (:: \w+ )+")
_NAME = re.compile(r"\b(?!(?:if|constexpr|not|defined|true|false|ifdef|ifndef)\b)[A-Za-z_]\w*")


def crossings(unit: Unit, twin: Unit) -> Iterator[Piece]:
    """A piece for each two branches that must run in one entry."""
    ours, theirs = _landmarks(unit), _landmarks(twin)
    shared = [(piece, theirs[key].tokens[0].start) for key, piece in ours.items() if key in theirs]
    shared.sort(key=lambda pair: pair[0].tokens[0].start)
    latest: dict[tuple[str, ...], tuple[Piece, int]] = {}  # Of each branch so far, what used to come last.
    joint: dict[frozenset[tuple[str, ...]], Piece] = {}
    for piece, start in shared:
        for other, other_start in latest.values():
            if other_start > start and other.guards != piece.guards and not _may_exclude(piece, other):
                place = piece.place._replace(sites=(*other.place.sites, *piece.place.sites), declares=())
                both = replace(piece, tokens=[other.tokens[0], piece.tokens[0]], place=place)
                joint.setdefault(frozenset([piece.guards, other.guards]), both)
        if piece.guards not in latest or latest[piece.guards][1] < start:
            latest[piece.guards] = piece, start
    yield from joint.values()


def _landmarks(unit: Unit) -> dict[Hashable, Piece]:
    """The statements that occur once, and the first of each branch, since an edit may come with a move."""
    statements = [p for p in unit.pieces if p.place.function and p.tokens[-1].text == ";" and not p.is_assertion]
    alike = grouped(statements, lambda piece: piece.meaning)
    branches = grouped(statements, lambda piece: piece.guards)
    found: dict[Hashable, Piece] = {meaning: pieces[0] for meaning, pieces in alike.items() if len(pieces) == 1}
    return found | {guards: pieces[0] for guards, pieces in branches.items() if _is_one_branch(pieces)}


def _is_one_branch(pieces: list[Piece]) -> bool:
    arms = {tuple(site for site in piece.place.sites if site.description) for piece in pieces}
    return len(arms) == 1 and bool(pieces[0].guards) and not pieces[0].guards[-1].startswith(("for ", "while "))


def _may_exclude(one: Piece, other: Piece) -> bool:
    """Whether they ask different things about one name, or lie behind two labels."""
    ours, theirs = _tests(one), _tests(other)
    own, others = ({*_NAME.findall(_QUALIFIED.sub("", " ".join(tests)))} for tests in (ours - theirs, theirs - ours))
    return not own.isdisjoint(others)


def _tests(piece: Piece) -> set[str]:
    found = set()
    for guard in piece.guards:
        if guard.startswith("if ") and "||" not in guard:
            found |= {f"{test.strip()} " for test in guard[guard.index("(") + 1 : guard.rindex(")")].split("&&")}
        elif not guard.startswith(("for ", "while ")):
            found.add(guard)
    return found | ({f"not {piece.block.conditions[-2]}"} if piece.block.conditions[-1:] == ("#else",) else set())
