"""One run of the gate, from its manifests to its reports."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from verifier.errors import InputError, UnsupportedError
from verifier.manifest import Manifest, find_manifests
from verifier.paths import cache_folder
from verifier.planning import Wanted, plan
from verifier.reports.folder import remove_counterexamples, save_counterexamples
from verifier.results import FORMAT, Report
from verifier.runner import Runner

_UNFINISHED = "the run did not finish"


def check_paths(paths: Iterable[Path], wanted: Wanted, runner: Runner) -> Report:
    return Report(FORMAT, runner.run(plan([Manifest(path) for path in find_manifests(paths)], wanted)))


def publish(
    produce: Callable[[], Report], out: Path | None, command: str = "check", arguments: dict[str, Any] | None = None
) -> Report:
    """Runs `produce` and writes its report. However that ends, `out` holds no earlier run's verdicts."""
    if out is None:
        report = produce()
        try:
            save_counterexamples(report, cache_folder(), command, arguments or {})  # Not into the working tree.
        except InputError as error:
            report.notes.append(f"Counterexamples are not saved; choose a folder with --out. {error}")
        return report

    from verifier.reports.files import write_error, write_reports  # Jinja is slow to import.

    write_error(_UNFINISHED, out)
    try:
        if command != "replay":  # Its input may be one of them.
            remove_counterexamples(out)
        report = produce()
        save_counterexamples(report, out, command, arguments or {})
        write_reports(report, out)
    except BaseException as error:
        explained = isinstance(error, InputError | UnsupportedError)
        with suppress(InputError):
            write_error(str(error) if explained else f"{_UNFINISHED}: {error!r}", out)
        raise
    return report


def withdraw(out: Path, message: str) -> None:
    """For a run that cannot even start: replaces what an earlier one left in `out`, as far as that can be done."""

    def fail() -> Report:
        raise InputError(message)

    with suppress(InputError):
        publish(fail, out)
