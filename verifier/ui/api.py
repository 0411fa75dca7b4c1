"""The commands as functions. Each returns its report, whatever the verdicts, and raises InputError for bad input."""

from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from verifier.apps.diff.base import diff_base
from verifier.apps.diff.pairs import diff_files, file_pair
from verifier.apps.replaying import replay_file
from verifier.base.errors import InputError
from verifier.base.results import Report, Result
from verifier.base.saved import Run
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted
from verifier.ui.gate import check_paths, paths_to_search, publish

__all__ = ["InputError", "Report", "Result", "check", "diff", "diff_headers", "replay"]

AnyPath = str | PathLike[str]
Names = str | Iterable[str]


def check(*paths: AnyPath, bundled: bool = False, chips: Names = (), kernels: Names = (), **settings: Any) -> Report:
    """Fuzzes and proves the kernels of some manifests, or of those below some folders."""
    chosen = paths_to_search(map(Path, paths), bundled=bundled)
    return _publish(lambda runner: check_paths(chosen, _wanted(chips, kernels), runner), settings)


def diff(base: str, *paths: AnyPath, chips: Names = (), kernels: Names = (), **settings: Any) -> Report:
    """Compares each kernel of the manifests with itself at a git revision."""
    chosen = paths_to_search(map(Path, paths))
    return _publish(lambda runner: diff_base(base, chosen, _wanted(chips, kernels), runner), settings)


def diff_headers(old: AnyPath, new: AnyPath, entry: dict[str, Any], **settings: Any) -> Report:
    """Compares two headers. `entry` has the keys of a manifest's table: `chips` and `call` at least."""
    return _publish(lambda runner: diff_files(file_pair(Path(old), Path(new), entry, {}), runner), settings)


def replay(file: AnyPath, *, manifest: AnyPath | None = None, out: AnyPath | None = None) -> Report:
    """Runs a saved counterexample on today's source. Its one result is `refuted`, or `tested` if it now passes."""
    return publish(lambda: replay_file(Path(file), Runner(), _path(manifest)), _path(out), keep_counterexamples=True)


def _wanted(chips: Names, kernels: Names) -> Wanted:
    return Wanted(*([names] if isinstance(names, str) else list(names) for names in (chips, kernels)))


def _path(given: AnyPath | None) -> Path | None:
    return None if given is None else Path(given)


def _publish(produce: Callable[[Runner], Run], settings: dict[str, Any]) -> Report:
    out = _path(settings.pop("out", None))
    report = publish(lambda: produce(Runner.of(settings)), out)
    if report.error:
        raise InputError(report.error)
    return report
