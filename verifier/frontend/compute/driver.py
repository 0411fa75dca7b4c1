"""The way through the front end for a compute kernel. Both what is compiled and what is recorded are cached."""

import time
from collections.abc import Iterable
from dataclasses import replace as changed
from functools import partial
from pathlib import Path

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.events import THREADS, Event, without_lines
from verifier.base.paths import ARCH, trees_folder
from verifier.chip.description import Chip
from verifier.frontend.cache import load_built, program_key, save_built
from verifier.frontend.compiler import Compiled, Compiler, choose_compiler, compile_kernel
from verifier.frontend.compute.build import Arguments, ComputeBuild, ComputeProgram
from verifier.frontend.compute.harness import overlay_for_clang, write_thread
from verifier.frontend.compute.trees import compute_headers, find_kernel, refuse_ignored_copies
from verifier.frontend.portability import require_portable
from verifier.frontend.stacks import Stacks
from verifier.frontend.trees import COMMON, Headers


class _Binary(Struct):
    elf: bytes
    zeroed_elf: bytes | None
    included: list[str]


class _Recording(Struct):
    """Events repeat, so each is stored once and referred to by number."""

    events: list[Event]
    readings: dict[str, list[list[int]]]
    assumptions: tuple[str, ...]
    files: tuple[str, ...]
    included: list[str]  # With those of the compiler and of downloaded trees.


def build_threads(build: ComputeBuild, chip: Chip, *, use_cache: bool = True) -> ComputeProgram:
    """Raises InputError or UnsupportedError, with a message that starts with the build's origin."""
    try:
        return _Builder(build, chip, use_cache).program()
    except UnsupportedError as error:
        raise UnsupportedError(f"{build.origin}: {error}") from None
    except (InputError, OSError) as error:
        raise InputError(f"{build.origin}: {error}") from None


class _Builder:
    def __init__(self, build: ComputeBuild, chip: Chip, use_cache: bool) -> None:
        if "\0" in "".join((build.folder, build.source, build.tree, build.compiler, *build.includes)):
            raise InputError("a path holds a NUL character")
        self._build, self._chip, self._use_cache = build, chip, use_cache
        self._headers: Headers = compute_headers(build, chip)
        self._started = time.time_ns()
        self._source = find_kernel(build, self._headers)
        self._compiler: Compiler = choose_compiler(build, chip, self._headers)

    def program(self) -> ComputeProgram:
        key = self._key(self._build, "events")
        if self._use_cache and (data := load_built(key)):
            recording = msgspec.msgpack.decode(data, type=_Recording)
            refuse_ignored_copies(map(Path, recording.included), self._headers)  # A copy may have come since.
        else:
            recording = self._record(key)
        first, *others = [
            ComputeProgram(
                (),
                (),
                threads=tuple(tuple(map(recording.events.__getitem__, thread)) for thread in threads),
                source=str(self._source),
                files=recording.files,
                assumptions=recording.assumptions,
                reading=reading,
            )
            for reading, threads in recording.readings.items()
        ]
        return replace(first, alternatives=tuple(others))

    def _record(self, key: str) -> _Recording:
        from verifier.frontend.compute.threads import run_threads  # The emulator is slow to import.

        compiler = self._compiler
        programs = [self._compiled(thread) for thread in range(len(THREADS))]
        included = sorted({path for program in programs for path in program.included})
        refuse_ignored_copies(included, self._headers)
        library = (*self._headers.library, COMMON, compiler.home, compiler.headers)
        stacks = Stacks(self._build.snippets(), library, self._source)
        numbers: dict[Event, int] = {}
        recorded = run_threads(programs, stacks, self._build, self._chip, self._headers.modelled_release)
        numbered = {
            reading: [[numbers.setdefault(event, len(numbers)) for event in thread] for thread in threads]
            for reading, threads in recorded.readings.items()
        }
        fixed = compiler.home, compiler.headers, ARCH, trees_folder()
        files = {str(path.resolve()) for path in included if not any(map(path.is_relative_to, fixed))}
        recording = _Recording(
            list(numbers), numbered, recorded.assumptions, tuple(sorted(files)), list(map(str, included))
        )

        def does_the_same(twin: ComputeBuild) -> bool:
            threads = _Builder(twin, self._chip, use_cache=False).program().threads
            return _effects(threads) == _effects(next(iter(recorded.readings.values())))

        own = [p for p in map(Path, files) if p == self._source or not any(map(p.is_relative_to, library))]
        require_portable(self._build, own, self._headers.release, does_the_same)
        self._save(key, recording, [*included, *stacks.files])
        return recording

    def _compiled(self, thread: int) -> Compiled:
        key = self._key(_as_compiled(self._build), thread)
        if self._use_cache and (data := load_built(key)):
            binary = msgspec.msgpack.decode(data, type=_Binary)
            return Compiled(binary.elf, list(map(Path, binary.included)), binary.zeroed_elf)
        surround = partial(write_thread, build=self._build, headers=self._headers, source=self._source, thread=thread)
        # The generated files come first, so that none which a real build has left in the user's folder is taken.
        headers = changed(self._headers, own=(Path(), *self._headers.own))
        overlay = {} if self._build.compiler else overlay_for_clang(self._headers)
        build = replace(self._build, overlay=overlay | self._build.overlay)
        compiled = compile_kernel(build, self._chip, headers, self._source, self._compiler, surround)
        self._save(
            key, _Binary(compiled.elf, compiled.zeroed_elf, list(map(str, compiled.included))), compiled.included
        )
        return compiled

    def _key(self, build: ComputeBuild, part: object) -> str:
        compiler = self._compiler.program
        tools = self._chip, compiler, compiler.stat().st_mtime_ns
        return program_key(replace(build, origin=""), part, self._headers, self._source, tools)

    def _save(self, key: str, record: Struct, read: list[Path]) -> None:
        if self._use_cache:
            search = (*self._headers.folders, self._compiler.headers)
            save_built(key, msgspec.msgpack.encode(record), read, search, self._compiler.home, self._started)


def _effects(threads: Iterable[Iterable[Event]]) -> list[list[Event]]:
    return [list(map(without_lines, thread)) for thread in threads]


def _as_compiled(build: ComputeBuild) -> ComputeBuild:
    """Without what the programs learn only when they run."""

    def names(arguments: Arguments) -> Arguments:
        return dict.fromkeys(arguments, 0) if isinstance(arguments, dict) else ()

    unplaced = {"pages": 1, "page_bytes": None, "input": False, "scratch": False, "resident": False, "fill": None}
    buffers = {number: replace(buffer, capacity=UNSET, **unplaced) for number, buffer in build.buffers.items()}
    return replace(build, buffers=buffers, runtime_args=names(build.runtime_args), common_args=names(build.common_args))
