"""What a tree, and our catalogue of the vendor's kernels, tell about calling a function."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from verifier.apps.cpp.calls import Call, calls_of
from verifier.apps.cpp.editing import Insertion
from verifier.apps.cpp.functions import Function, enumerators, functions
from verifier.apps.cpp.source import Source, Sources
from verifier.apps.cpp.tokens import Token, lex, verb
from verifier.base.paths import ARCH, KERNELS
from verifier.chip.description import Chip
from verifier.frontend import Build
from verifier.frontend.trees import find_headers

CATALOGUE = KERNELS.with_name("upstream")
_BUILT_IN = re.compile(r"u?int(\d+_t)?|size_t|unsigned|bool|float|double|char|short|long|void|auto|const|constexpr|std")


class Example(NamedTuple):
    """An entry of the catalogue."""

    init: Sequence[Token]
    call: Call


class Library:
    """The headers of one chip."""

    def __init__(self, build: Build, chip: Chip, sources: Sources, more: Sequence[Path] = ()) -> None:
        """Of the build, only what chooses the include path counts. `more` are headers that may lie off it."""
        self.build, self.chip, self.sources, self._more = build, chip, sources, more
        self.headers = find_headers(build, chip)
        self.mends: list[Insertion] = []  # What every survey of this tree needs in order to compile.
        self._mentioning: dict[str, list[Source]] = {}
        self._functions: dict[Path, list[Function]] = {}
        self._enumerators: dict[str, list[str]] = {}
        self._callers: dict[str, list[Function]] = {}
        self.unaliased = cache(self._unaliased)

    @cached_property
    def paths(self) -> list[Path]:
        """The folders of the include path may hold those of other chips, so only the chip's own are searched whole."""
        found = list(self._more)
        for folder in self.headers.library:
            is_own = any(self.chip.support in part for part in folder.parts[-5:]) or folder.is_relative_to(ARCH)
            found += sorted(folder.rglob("*.h") if is_own else folder.glob("*.h"))
            found += sorted(folder.glob("api/compute/**/*.h"))
        return list(dict.fromkeys(path.resolve() for path in found if path.is_file()))

    def mentioning(self, name: str) -> list[Source]:
        if name not in self._mentioning:
            self._mentioning[name] = [self.sources[path] for path in self.paths if name in self.sources[path].text]
        return self._mentioning[name]

    def functions(self, path: Path) -> list[Function]:
        if path not in self._functions:
            self._functions[path] = functions(self.sources[path])
        return self._functions[path]

    def callers(self, name: str) -> list[Function]:
        if name not in self._callers:
            near = (function for source in self.mentioning(name) for function in self.functions(source.path))
            self._callers[name] = [function for function in near if name in function.words and function.name != name]
        return self._callers[name]

    def includers(self, header: Path) -> list[Path]:
        return [source.path for source in self.mentioning(f'{header.name}"') if source.path != header]

    def missing_includes(self, header: Path) -> Iterator[tuple[str, Insertion]]:
        """The files that it names in quotes and that do not exist, each with what comments its line out."""
        for line in self.sources[header].lexed.directives:
            if verb(line) == "include" and line[-1].text.startswith('"'):
                name = line[-1].text.strip('"')
                if not ((header.parent / name).is_file() or self.headers.find(name)):
                    yield name, Insertion(header, line[0].start, 0, "// ")

    def enumerators(self, kind: str, home: Path) -> list[str]:
        """Of the enumeration of that name: the one in `home`, if that has one."""
        name = kind.rpartition("::")[2]
        if name not in self._enumerators:
            defining = (source for source in self.mentioning(name) if _defines_enumeration(source, name))
            self._enumerators[name] = next(filter(None, (enumerators(source, name) for source in defining)), [])
        own = self.sources[home]
        return (_defines_enumeration(own, name) and enumerators(own, name)) or self._enumerators[name]

    def _unaliased(self, kind: str) -> str:
        """The type that a `using` or a `typedef` of the tree names so, or else the same."""
        name, seen = kind.rpartition("::")[2].strip(), set()
        while name.isidentifier() and name not in seen and not _BUILT_IN.fullmatch(name):
            seen.add(name)
            alias = re.compile(rf"\busing\s+{name}\s*=\s*([\w: ]+);|\btypedef\s+([\w: ]+?)\s+{name}\s*;")
            if found := next(filter(None, (alias.search(source.text) for source in self.mentioning(name))), None):
                kind = (found[1] or found[2]).strip()
                name = kind.rpartition("::")[2]
        return kind

    def examples(self, name: str) -> Iterator[Example]:
        for init, call in _catalogue() if self.headers.vendor else ():
            yield from (Example(init, found) for found in calls_of(name, call))


def _defines_enumeration(source: Source, name: str) -> bool:
    """A quick look, which saves parsing most files."""
    return any("enum" in line and name in line for line in source.text.splitlines())


@cache
def _catalogue() -> list[tuple[list[Token], list[Token]]]:
    entries = []
    for path in sorted(CATALOGUE.glob("*/*.toml")):
        tables = tomllib.loads(path.read_text("utf-8"))
        for table in tables.get("kernel", {}).values():
            keys = tables.get("defaults", {}) | table
            entries.append((lex(keys.get("init", "")).code, lex(keys.get("call", "")).code))
    return entries
