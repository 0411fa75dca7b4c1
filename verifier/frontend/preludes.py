"""Precompiles the headers that come before every kernel, which are about half of a build's time."""

import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from verifier.base import store
from verifier.frontend.cache import Watched, watched
from verifier.frontend.harness import MACROS, PRELUDE
from verifier.frontend.tools import ToolError, files_read
from verifier.frontend.trees import Headers
from verifier.frontend.zig import Zig

Outcome = TypeVar("Outcome")
_PRECOMPILED = "prelude.pch"
_MOST_KEPT = 16  # Each takes a few megabytes.


class Prelude(NamedTuple):
    header: Watched
    folder: Path  # Where it was made. The compiler goes on naming the harness files that lay there.

    def holds_any(self, paths: Collection[Path]) -> bool:
        """The compiler would not read another text in place of such a file's."""
        wanted = {path.resolve() for path in paths}
        return bool(wanted) and any(Path(file).resolve() in wanted for file in self.header.watch.files)

    def options(self, folder: Path) -> list[str]:
        (folder / _PRECOMPILED).write_bytes(self.header.data)
        return ["-include-pch", _PRECOMPILED]


_asked_for: set[str] = set()
_kept: dict[str, Prelude | None] = {}


class News(NamedTuple):
    """What a worker has learnt, for those that are forked after it."""

    asked_for: set[str]
    made: dict[str, Prelude | None]

    def adopt(self) -> None:
        _asked_for.update(self.asked_for)
        for key, prelude in self.made.items():
            _keep(key, prelude)


def with_news(function: Callable[..., Outcome], *arguments: object) -> tuple[Outcome, News]:
    known = dict(_kept)
    outcome = function(*arguments)
    return outcome, News(_asked_for, {key: made for key, made in _kept.items() if known.get(key, ...) is not made})


def shared_prelude(compiler: Zig, folder: Path, options: list[str], headers: Headers) -> Prelude | None:
    """For the harness in the folder. A tree's is so large that it waits for a second build with the same options."""
    key = store.digest(ascii(options).encode(), *[(folder / name).read_bytes() for name in (PRELUDE, MACROS)])
    if key not in _asked_for and headers.vendor:
        _asked_for.add(key)
        return None
    if key not in _kept or ((known := _kept[key]) and not known.header.is_current()):
        _keep(key, _precompile(compiler, folder, options, (*headers.folders, compiler.headers)))
    return _kept[key]


def _keep(key: str, prelude: Prelude | None) -> None:
    if len(_kept) >= _MOST_KEPT:
        del _kept[next(iter(_kept))]
    _kept[key] = prelude


def _precompile(compiler: Zig, folder: Path, options: list[str], search: Sequence[Path]) -> Prelude | None:
    started = time.time_ns()
    try:
        compiler.precompile(folder, options, _PRECOMPILED)
    except ToolError:  # The plain build reports it, or works around it.
        return None
    made = folder / _PRECOMPILED
    header = watched(made.read_bytes(), files_read(made.with_suffix(".d")), search, compiler.home, started)
    return Prelude(header, folder.resolve()) if header else None
