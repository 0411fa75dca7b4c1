"""The commands as functions. Each returns its report, whatever the verdicts, and raises InputError for bad input."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import msgspec

from verifier.diffing.base import base_arguments, diff_base
from verifier.diffing.pairs import diff_files, file_pair
from verifier.errors import InputError, unknown_name
from verifier.gate import check_paths, publish
from verifier.options import Options
from verifier.paths import KERNELS
from verifier.planning import Wanted
from verifier.replaying import replay_file
from verifier.results import Report, Result
from verifier.runner import Runner

__all__ = ["InputError", "Report", "Result", "Settings", "check", "diff", "diff_headers", "replay"]

AnyPath = str | PathLike[str]
Names = str | Iterable[str]


class Settings(TypedDict, total=False):
    """The command line's options, with its defaults."""

    only: Literal["fuzz", "prove"] | None
    cases: int
    seed: int
    timeout: float
    exhaust: Literal[16, 32]
    jobs: int | None
    scheduler: str | None
    cache: bool
    out: AnyPath | None


def check(
    *paths: AnyPath, bundled: bool = False, chips: Names = (), kernels: Names = (), **settings: Unpack[Settings]
) -> Report:
    """Fuzzes and proves the kernels of some manifests, or of those below some folders."""
    chosen = [*map(Path, paths), *[KERNELS] * bundled] or [Path()]
    return _publish(lambda runner: check_paths(chosen, _wanted(chips, kernels), runner), settings)


def diff(base: str, *paths: AnyPath, chips: Names = (), kernels: Names = (), **settings: Unpack[Settings]) -> Report:
    """Compares each kernel of the manifests with itself at a git revision."""
    chosen = [Path(path).absolute() for path in paths or ["."]]
    arguments: dict[str, Any] = {}

    def produce(runner: Runner) -> Report:
        report = diff_base(base, chosen, _wanted(chips, kernels), runner)
        arguments.update(base_arguments(base, chosen))
        return report

    return _publish(produce, settings, "diff", arguments)


def diff_headers(old: AnyPath, new: AnyPath, entry: dict[str, Any], **settings: Unpack[Settings]) -> Report:
    """Compares two headers. `entry` has the keys of a manifest's table: `chips` and `call` at least."""
    pair = file_pair(Path(old), Path(new), entry, {})
    return _publish(lambda runner: diff_files(pair, runner), settings, "diff", msgspec.to_builtins(pair))


def replay(file: AnyPath, *, manifest: AnyPath | None = None, out: AnyPath | None = None) -> Report:
    """Runs a saved counterexample on today's source. Its one result is `refuted`, or `tested` if it now passes."""
    moved = None if manifest is None else Path(manifest)
    return _publish(lambda runner: replay_file(Path(file), runner, moved), {"out": out}, "replay")


def _wanted(chips: Names, kernels: Names) -> Wanted:
    return Wanted(*([names] if isinstance(names, str) else list(names) for names in (chips, kernels)))


def runner_for(settings: Settings) -> Runner:
    for name in settings.keys() - Settings.__optional_keys__:
        raise TypeError(unknown_name("argument", name, Settings.__optional_keys__))
    options: dict[str, Any] = {name: value for name, value in settings.items() if name in Options.__struct_fields__}
    return Runner(
        options=Options(**options),
        workers=settings.get("jobs"),
        use_cache=settings.get("cache", True),
        scheduler=settings.get("scheduler"),
    )


def _publish(
    produce: Callable[[Runner], Report],
    settings: Settings,
    command: str = "check",
    arguments: dict[str, Any] | None = None,
) -> Report:
    out = settings.get("out")
    return publish(lambda: produce(runner_for(settings)), None if out is None else Path(out), command, arguments)
