"""Writes the reports into the `--out` folder."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from verifier.base.errors import InputError
from verifier.base.results import FORMAT, Report
from verifier.ui.reports import html, junit, markdown, sarif
from verifier.ui.reports.folder import drafts_for, remove_counterexamples


def _json(report: Report) -> str:
    return msgspec.json.format(msgspec.json.encode(report), indent=1).decode() + "\n"


_FORMATS: dict[str, Callable[[Report], str]] = {
    "report.json": _json,
    "report.html": html.render,
    "junit.xml": junit.render,
    "report.sarif": sarif.render,
    "summary.md": markdown.render,
}


def write_reports(report: Report, out: Path) -> None:
    with drafts_for(out) as drafts:
        for name, render in _FORMATS.items():
            (drafts / name).write_text(render(report), "utf-8")


def write_error(message: str, out: Path) -> None:
    """Raises InputError if the folder cannot be written, but first overwrites whichever old reports can be."""
    report = Report(FORMAT, [], error=message.encode(errors="backslashreplace").decode())
    try:
        write_reports(report, out)
    except InputError:
        for name, render in _FORMATS.items():
            with suppress(OSError):
                (out / name).unlink()
            with suppress(OSError):
                (out / name).write_text(render(report), "utf-8")
        raise


def withdraw(out: Path, message: str) -> None:
    """For a run that cannot even start: replaces what an earlier one left in `out`, as far as that can be done."""
    with suppress(InputError):
        write_error(message, out)
        remove_counterexamples(out)
