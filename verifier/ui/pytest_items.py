"""The pytest plugin's tests: one for each kernel, chip and format."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from verifier.apps.planning import manifest_jobs
from verifier.base.errors import InputError
from verifier.base.results import FORMAT, Report, Result
from verifier.base.saved import Run
from verifier.base.text import printable, printable_lines, shorten
from verifier.checking.job import Job
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner
from verifier.run.settings import PYTEST_PREFIX, from_flags
from verifier.run.wanted import Wanted
from verifier.run.workers import default_count
from verifier.ui.gate import publish
from verifier.ui.reports import wording

_RUNNER = pytest.StashKey[Runner]()
_TESTS_PER_WORKER = 8  # Run together: enough to keep the cores busy, few enough for -x to stop soon.


class ManifestFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        wanted = Wanted(self.config.getoption("verify_chip"))
        try:
            self.config.stash[_RUNNER] = Runner.of(from_flags(self.config.option, PYTEST_PREFIX))
            jobs = manifest_jobs(Manifest(self.path), wanted)
        except InputError as error:
            raise self.CollectError(_told(error)) from None
        for job in jobs:
            yield KernelTest.from_parent(self, name=printable(f"{job.kernel}[{job.chip}-{job.format}]"), job=job)


class KernelTest(pytest.Item):
    def __init__(self, *, job: Job, **node: Any) -> None:
        super().__init__(**node)
        self.add_marker("verify")
        self.job = job
        self.results: list[Result] | None = None
        self.batched = False

    def runtest(self) -> None:
        runner = self.config.stash[_RUNNER]
        self._run_ahead(runner)
        results, self.results = self.results, None
        try:
            report = publish(lambda: Run(Report(FORMAT, results or runner.run([self.job]))), None)
        except InputError as error:
            raise pytest.fail.Exception(_told(error), pytrace=False) from None
        findings = wording.findings(report)
        if report.status():
            lines = [line for result in findings if result.status() for line in wording.details(result)]
            pytest.fail("\n".join(lines), pytrace=False)
        if findings:
            pytest.xfail(printable("; ".join(f"{result.property}: {result.known}" for result in findings)))

    def _run_ahead(self, runner: Runner) -> None:
        """Runs this test and the next few on all cores. Under xdist, which tests come next is not known."""
        if self.batched or hasattr(self.config, "workerinput"):
            return
        tests = [item for item in self.session.items if isinstance(item, KernelTest)]
        batch = tests[tests.index(self) :][: _TESTS_PER_WORKER * (runner.workers or default_count())]
        for test in batch:
            test.batched = True
        with suppress(InputError):  # Then each runs alone, and the error fails only its own test.
            for test, results in zip(batch, runner.run_each([test.job for test in batch]), strict=True):
                test.results = results

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def require_chips(chips: Sequence[str], items: Sequence[pytest.Item]) -> None:
    """A misspelt chip would otherwise select nothing, and the project's other tests would pass alone."""
    if missing := set(Wanted(chips).chips) - {item.job.chip for item in items if isinstance(item, KernelTest)}:
        raise pytest.UsageError(f"--verify-chip: no collected kernel is for '{min(missing)}'")


def _told(error: InputError) -> str:
    return printable_lines(shorten(str(error)))
