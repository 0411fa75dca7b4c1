"""Which pieces of code differ between two versions of some files."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from pathlib import Path

from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.cpp.source import Source
from verifier.base.grouping import grouped

Link = Callable[[Path, Path], bool]  # Of an old file and a new one.
_LIKENESS_OF_A_RENAME = 0.6


@dataclass
class Side:
    edited: list[Piece] = field(default_factory=list)  # In units that the other version has too.
    whole: list[Unit] = field(default_factory=list)  # Added, or removed.

    @property
    def pieces(self) -> list[Piece]:
        return self.edited + [piece for unit in self.whole for piece in unit.pieces]


@dataclass
class Changes:
    old: Side = field(default_factory=Side)
    new: Side = field(default_factory=Side)
    pairs: list[tuple[Unit, Unit]] = field(default_factory=list)  # The units that were edited,
    kept: list[tuple[Unit, Unit]] = field(default_factory=list)  # and those that were not.


def changes(olds: Iterable[Source], news: Iterable[Source], same_file: Link, same_build: Link) -> Changes:
    """A unit may move to another file without changing, if one kernel is built from both."""
    old, new = ([unit for source in sources for unit in source.units] for sources in (olds, news))
    found = Changes()
    for link in (same_file, same_build):
        found.kept += _take_pairs(old, new, link, lambda unit: unit.meaning)
    for link in (same_file, same_build):
        found.pairs += _take_pairs(old, new, link, lambda unit: unit.name or unit)
    found.pairs += _take_renamed(old, new, lambda a, b: same_file(a, b) or same_build(a, b))
    found.old.whole, found.new.whole = old, new
    for before, after in found.pairs:
        _compare(before.pieces, after.pieces, found)
    return found


def _take_pairs(
    old: list[Unit], new: list[Unit], link: Link, key: Callable[[Unit], Hashable]
) -> list[tuple[Unit, Unit]]:
    pairs, waiting = [], grouped(new, key)
    for unit in old:
        candidates = waiting.get(key(unit), [])
        if partner := next((other for other in candidates if link(unit.path, other.path)), None):
            candidates.remove(partner)
            pairs.append((unit, partner))
    taken = {unit for pair in pairs for unit in pair}
    for units in (old, new):
        units[:] = [unit for unit in units if unit not in taken]
    return pairs


def _take_renamed(old: list[Unit], new: list[Unit], link: Link) -> list[tuple[Unit, Unit]]:
    pairs = []
    for unit in [unit for unit in old if unit.is_function]:
        likeness = {
            other: SequenceMatcher(None, unit.meaning, other.meaning, autojunk=False).quick_ratio()
            for other in new
            if other.is_function and link(unit.path, other.path)
        }
        partner = max(likeness, key=likeness.__getitem__, default=None)
        if partner and likeness[partner] >= _LIKENESS_OF_A_RENAME:
            old.remove(unit)
            new.remove(partner)
            pairs.append((unit, partner))
    return pairs


def _compare(old: list[Piece], new: list[Piece], found: Changes) -> None:
    matcher = SequenceMatcher(None, [piece.meaning for piece in old], [piece.meaning for piece in new], autojunk=False)
    for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        if tag != "equal":
            removed, added = old[old_start:old_stop], new[new_start:new_stop]
            found.old.edited += [*removed, *_gaps(old, old_start, removed, added)]
            found.new.edited += [*added, *_gaps(new, new_start, added, removed)]


def _gaps(pieces: list[Piece], at: int, own: list[Piece], others: list[Piece]) -> Iterator[Piece]:
    """A branch that only gains code, or only loses some, must run in both versions too."""
    nearest_first = [*reversed(pieces[:at]), *pieces[at:]]
    for guards in {piece.guards for piece in others if piece.place.function and not piece.is_assertion} - {
        piece.guards for piece in own
    }:
        if neighbour := next((piece for piece in nearest_first if piece.guards == guards), None):
            yield replace(neighbour, tokens=neighbour.tokens[-1:], place=neighbour.place._replace(declares=()))
