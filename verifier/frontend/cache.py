"""Keeps programs on disk, together with the state of every file that could change them."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from verifier.base import store
from verifier.base.grouping import grouped
from verifier.base.paths import PACKAGE
from verifier.base.program import Location, Program, Word
from verifier.frontend.trees import COMMON

_KIND = "programs"
INCLUDE = re.compile(rb'include(?:_next)?[ \t(]*[<"]([^>"\n\0]+)')  # Matches __has_include too.
_COMPUTED_PROBE = re.compile(rb"__has_include(?:_next)?\s*\(\s*\w")  # Which file it asks about is not known here.


class _Watch(msgspec.Struct):
    files: list[str]
    # A new file with one of these names, in one of these folders, might be included in place of another.
    folders: list[str]
    names: list[str]

    def candidates(self) -> list[Path]:
        by_head = grouped(self.names, lambda name: name.partition("/")[0])
        found = []
        for folder in self.folders:
            with suppress(OSError):  # One listing a folder is much quicker than one look-up a name.
                heads = sorted(by_head.keys() & {".", "..", "", *os.listdir(folder)})  # noqa: PTH208
                found += [path for head in heads for name in by_head[head] if (path := Path(folder, name)).is_file()]
        return found

    def state(self) -> str:
        return store.digest(*(_content(Path(file)) for file in self.files), *map(bytes, self.candidates()))


class _Packed(msgspec.Struct):
    """A program's words and stacks repeat, so each is stored once and referred to by number."""

    bare: Program  # Without its streams.
    stacks: list[tuple[Location, ...]]
    words: list[tuple[int, Word]]  # Each one's stack, and the rest of it.
    streams: list[list[int]]  # That of `init` first.
    other_half: "_Packed | None"
    alternatives: "list[_Packed]"


class Watched(msgspec.Struct):
    """What a build made, with the state of the files at that time."""

    watch: _Watch
    state: str
    data: bytes

    def is_current(self) -> bool:
        return self.watch.state() == self.state


def program_key(*settings: object) -> str:
    return store.digest(_own_code(), ascii(settings).encode())


def load_program(key: str) -> Program | None:
    return None if (data := load_built(key)) is None else _unpack(msgspec.msgpack.decode(data, type=_Packed))


def load_built(key: str) -> bytes | None:
    if (data := store.load(_KIND, key)) is None:
        return None
    entry = msgspec.msgpack.decode(data, type=Watched)
    return entry.data if entry.is_current() else None


def save_program(
    key: str, program: Program, read: Sequence[Path], search: Iterable[Path], system: Path, started: int
) -> None:
    save_built(key, msgspec.msgpack.encode(_pack(program)), read, search, system, started)


def save_built(key: str, data: bytes, read: Sequence[Path], search: Iterable[Path], system: Path, started: int) -> None:
    with suppress(OSError, UnicodeEncodeError):
        if entry := watched(data, read, search, system, started):
            store.save(_KIND, key, msgspec.msgpack.encode(entry))


def watched(data: bytes, read: Sequence[Path], search: Iterable[Path], system: Path, started: int) -> Watched | None:
    """None if a change could go unnoticed. Of the files that the build read, those under `system` never change."""
    files = sorted({path for path in read if not path.is_relative_to(system)})
    texts = [_content(path) for path in files]
    if any(map(_COMPUTED_PROBE.search, texts)):
        return None
    names = {os.fsdecode(name) for text in texts for name in INCLUDE.findall(text)}
    names |= {"/".join(path.parts[-depth:]) for path in read for depth in (1, 2, 3) if depth < len(path.parts)}
    folders = {*search, *(path.parent for path in files)}
    watch = _Watch([str(path) for path in files], sorted(map(str, folders)), sorted(names))
    state = watch.state()
    with suppress(OSError, UnicodeEncodeError):
        # A file that changed during the build may have been compiled as it was before.
        if all(path.stat().st_ctime_ns < started for path in (*files, *watch.candidates())):
            return Watched(watch, state, data)
    return None


def _pack(program: Program) -> _Packed:
    stacks: dict[tuple[Location, ...], int] = {}
    words: dict[Word, int] = {}
    streams = [[words.setdefault(word, len(words)) for word in stream] for stream in (program.init, *program.calls)]
    rows = [(stacks.setdefault(word.stack, len(stacks)), replace(word, stack=())) for word in words]
    bare = replace(program, init=(), calls=(), other_half=None, alternatives=())
    other_half = _pack(program.other_half) if program.other_half else None
    return _Packed(bare, list(stacks), rows, streams, other_half, list(map(_pack, program.alternatives)))


def _unpack(packed: _Packed) -> Program:
    words = [replace(word, stack=packed.stacks[stack]) for stack, word in packed.words]
    init, *calls = (tuple(map(words.__getitem__, stream)) for stream in packed.streams)
    other_half, alternatives = packed.other_half and _unpack(packed.other_half), map(_unpack, packed.alternatives)
    return replace(packed.bare, init=init, calls=tuple(calls), other_half=other_half, alternatives=tuple(alternatives))


def _content(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            return b"+" + path.read_bytes()
    return b"missing"


@cache
def _own_code() -> bytes:
    files = [*sorted(Path(__file__).parent.rglob("*.py")), PACKAGE / "base/program.py", COMMON / "harness/link.ld"]
    return store.digest(*map(_content, files)).encode()
