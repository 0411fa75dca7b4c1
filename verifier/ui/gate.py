"""One run of the gate, from its manifests to its reports."""

import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from verifier.apps.planning import plan
from verifier.base.errors import InputError, UnsupportedError
from verifier.base.paths import KERNELS, cache_folder
from verifier.base.results import FORMAT, Report
from verifier.base.saved import Run
from verifier.run.discovery import find_manifests
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted
from verifier.ui.reports.folder import remove_counterexamples, save_counterexamples

_UNFINISHED = "the run did not finish"


def paths_to_search(paths: Iterable[Path], *, bundled: bool = False) -> list[Path]:
    return [*paths, KERNELS] if bundled else list(paths) or [Path()]


def check_paths(paths: Iterable[Path], wanted: Wanted, runner: Runner) -> Run:
    jobs = plan([Manifest(path) for path in find_manifests(paths)], wanted)
    saved = {(job.manifest, job.kernel): len(job.regressions) for job in jobs if job.regressions}
    notes = [f"Saved counterexamples run first for {kernel}: {count}" for (_, kernel), count in saved.items()]
    results, errors = runner.run_buildable(jobs)
    return Run(Report(FORMAT, results, notes, errors))


def publish(produce: Callable[[], Run], out: Path | None, *, keep_counterexamples: bool = False) -> Report:
    """Runs `produce` and writes its report. However that ends, `out` holds no earlier run's verdicts."""
    if out is None:
        run = produce()
        try:
            save_counterexamples(run, cache_folder())  # Not into the working tree.
        except InputError as error:
            run.report.notes.append(f"Counterexamples are not saved; choose a folder with --out. {error}")
        return run.report

    from verifier.ui.reports.files import write_error, write_reports  # Jinja is slow to import.

    write_error(_UNFINISHED, out)
    try:
        if not keep_counterexamples:
            remove_counterexamples(out)
        run = produce()
        save_counterexamples(run, out)
        run.report.version, run.report.commit = version("tensix-verify"), _commit(run.report)
        write_reports(run.report, out)
    except BaseException as error:
        explained = isinstance(error, InputError | UnsupportedError)
        with suppress(InputError):
            write_error(str(error) if explained else f"{_UNFINISHED}: {error!r}", out)
        raise
    return run.report


def _commit(report: Report) -> str:
    folder = next((Path(result.manifest).parent for result in report.results if result.manifest), Path())
    describe = ["git", "describe", "--always", "--exclude=*", "--abbrev=12", "--dirty= with uncommitted changes"]
    with suppress(OSError):
        return subprocess.run(describe, cwd=folder, capture_output=True, text=True, check=False).stdout.strip()
    return ""
