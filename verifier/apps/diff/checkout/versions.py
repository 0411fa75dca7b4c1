"""The two versions of one chip's headers, and the functions that a change may affect."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from verifier.apps.cpp.editing import Insertion
from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.cpp.source import Sources
from verifier.apps.diff.accounting import TwoFiles
from verifier.apps.diff.changes import changes
from verifier.apps.diff.checkout.unmodelled import include_folders
from verifier.apps.diff.revisions import Snapshot
from verifier.apps.scaffold.library import Library
from verifier.chip.description import Chip
from verifier.chip.loading import chip_names
from verifier.frontend import Build

Age = Literal["old", "new"]
AGES: tuple[Age, Age] = ("old", "new")
_DEVICE_CODE = re.compile(r"(^|/)(tt_llk_\w+|hw/ckernels|hw/inc|kernels)/|^(tt_metal/tt-llk/)?common/")


@cache
def is_device_code(path: Path, tree: Path) -> bool:
    """Whether the file is of the tree and may run on a Tensix core, unlike a host program or a test's driver."""
    return path.is_relative_to(tree) and bool(_DEVICE_CODE.search(path.relative_to(tree).as_posix()))


@dataclass(frozen=True)
class Target:
    """A function in both versions, or in the only one that has it."""

    old: Function | None
    new: Function | None

    def of(self, age: Age) -> Function | None:
        return self.old if age == "old" else self.new

    @property
    def latest(self) -> Function:
        function = self.new or self.old
        assert function
        return function


class Versions:
    def __init__(self, then: Snapshot, tree: Path, chip: Chip, files: Sequence[TwoFiles], sources: Sources) -> None:
        self.then, self.chip, self.sources = then, chip, sources
        self.roots: dict[Age, Path] = {"old": then.then(tree), "new": tree}
        paths = {age: [path for both in files if (path := both[side])] for side, age in enumerate(AGES)}
        self.libraries = {
            age: Library(self._build(root), chip, sources, paths[age]) for age, root in self.roots.items()
        }
        self.changes = changes(
            map(sources.__getitem__, paths["old"]),
            map(sources.__getitem__, paths["new"]),
            same_file=lambda old, new: then.now(old) == new,
            same_build=lambda *_: True,
        )
        self.changed_paths = {*paths["old"], *paths["new"]}
        self.libraries["old"].mends = [
            cut for old, new in files if old and new for cut in self._dead_includes(old, new)
        ]
        pairs = [*self.changes.kept, *self.changes.pairs]
        self._partners = dict(pairs) | {new: old for old, new in pairs}

    @property
    def has_model(self) -> bool:
        return self.chip.name in chip_names()

    def _build(self, root: Path) -> Build:
        includes = () if self.has_model else include_folders(self.chip.name, root)
        return Build(origin="", folder=str(root), source="", call="", tree=".", includes=includes)

    def _dead_includes(self, old: Path, new: Path) -> Iterator[Insertion]:
        """A change may drop an include of a file that was gone already. Without it, the old version can be compared."""
        missing = self.libraries["old"].missing_includes(old)
        return (cut for name, cut in missing if f'"{name}"' not in self.sources[new].text)

    def age_of(self, path: Path) -> Age:
        return "old" if path.is_relative_to(self.then.copy) else "new"

    def today(self, path: Path) -> Path:
        """The same for both versions of a file."""
        return self.then.now(path) if self.age_of(path) == "old" else path

    def partner(self, unit: Unit) -> Unit | None:
        if unit not in self._partners and unit.path not in self.changed_paths:
            twin = self.then.now(unit.path) if self.age_of(unit.path) == "old" else self.then.then(unit.path)
            if twin.is_file() and twin != unit.path:
                self._partners |= zip(self.sources[unit.path].units, self.sources[twin].units, strict=True)
        return self._partners.get(unit)

    def target(self, unit: Unit) -> Target | None:
        """None for what is no function, or lies in a class."""
        found: dict[str, Function | None] = dict.fromkeys(AGES)
        for own in filter(None, (unit, self.partner(unit))):
            age = self.age_of(own.path)
            found[age] = next((f for f in self.libraries[age].functions(own.path) if f.unit is own), None)
        return Target(**found) if any(found.values()) else None

    def units_of(self, pieces: Iterable[Piece]) -> Iterator[Unit]:
        for piece in pieces:
            yield from self.sources[piece.path].units_at(piece.tokens[0])

    def users(self, piece: Piece) -> list[Piece]:
        """Of the function that holds the piece, or else of what it declares."""
        library, place = self.libraries[self.age_of(piece.path)], piece.place
        declared = [place.function] if place.function else place.declares
        found = (user for one in declared for user in Names(library.mentioning(one.name)).users(one, piece))
        return [user for user in found if is_device_code(user.path, self.roots[self.age_of(piece.path)])]
