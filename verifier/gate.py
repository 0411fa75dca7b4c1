"""One run of the gate, from its jobs to its reports."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from verifier.errors import InputError
from verifier.reports import save_counterexamples, write_reports
from verifier.results import FORMAT, Report


def publish(
    produce: Callable[[], Report], out: Path | None, command: str = "check", arguments: dict[str, Any] | None = None
) -> Report:
    """Runs `produce` and writes its report. However that ends, `out` holds no earlier run's verdicts."""

    def write(report: Report) -> None:
        if out:
            write_reports(report, out)

    write(Report(FORMAT, [], error="the run did not finish"))
    try:
        report = produce()
    except InputError as error:
        write(Report(FORMAT, [], error=str(error)))
        raise
    save_counterexamples(report, out, command, arguments or {})
    write(report)
    return report
