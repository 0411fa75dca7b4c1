"""Writes a run's results to a folder, in every format."""

from pathlib import Path
from typing import Any

import msgspec

from verifier import saved
from verifier.errors import InputError
from verifier.paths import cache_folder
from verifier.results import Report

COUNTEREXAMPLES = "counterexamples"


def save_counterexamples(report: Report, out: Path | None, command: str, arguments: dict[str, Any]) -> None:
    """Without a folder they go to the cache, so that the working tree stays as it is."""
    for result in report.results:
        if result.counterexample:
            path = saved.save(result, (out or cache_folder()).absolute() / COUNTEREXAMPLES, command, arguments)
            result.counterexample.file = str(path)


def write_reports(report: Report, out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "report.json").write_bytes(msgspec.json.format(msgspec.json.encode(report), indent=1) + b"\n")
    except OSError as error:
        raise InputError(f"{out}: cannot write the reports: {error}") from None
