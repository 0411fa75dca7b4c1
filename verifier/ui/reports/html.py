"""report.html: one file, with no script and nothing to fetch."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from verifier.base.grouping import grouped
from verifier.base.results import FORMAT, Move, Report, Result
from verifier.base.text import printable_lines, replay_command, short, shorten
from verifier.ui.reports import accuracy, wording
from verifier.ui.reports.methods import in_plain_words
from verifier.ui.reports.pictures import pictures

_TONES = {0: "pass", 1: "fail", 2: "fail", 3: "open"}
_MOST_UNFOLDED = 5
_NEIGHBOURS = 4


def render(report: Report) -> str:
    findings = wording.findings(report)
    failures = wording.alike(result for result in findings if result.status())
    firsts = [group[0] for group in (failures or wording.alike(findings))[:_MOST_UNFOLDED]]
    return _page().render(
        report=report,
        tone=_TONES[report.status()],
        failures=failures,
        known=[result for result in findings if not result.status()],
        numbers={id(result): number for number, result in enumerate(report.results)},
        unfolded=set(map(id, firsts)),
    )


def _tone(result: Result) -> str:
    if result.status() == 0 and result.verdict != "proved":
        return "tested" if result.known is None else "known"
    return _TONES[result.status()]


def _row_tone(results: list[Result]) -> str:
    status = Report(FORMAT, results).status()
    return _TONES[status] if status else ""


def _in_view(path: list[Move]) -> range:
    """The part of a long path that is not folded away: that around the blamed instruction, or else its end."""
    at = next((number for number, move in enumerate(path) if move.blamed), len(path))
    return range(max(0, at - _NEIGHBOURS), at + _NEIGHBOURS + 1)


def _by(results: list[Result], field: str) -> dict[str, list[Result]]:
    """Unlike Jinja's `groupby`, this keeps the order."""
    return grouped(results, lambda result: getattr(result, field))


def _printable(value: object) -> object:
    return printable_lines(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _page() -> Template:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("page")),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"by": _by, "id": id, "short": short, "shorten": shorten, "tone": _tone}
    environment.globals |= {
        "wording": wording,
        "in_plain_words": in_plain_words,
        "in_view": _in_view,
        "row_tone": _row_tone,
        "pictures": pictures,
        "error_plot": accuracy.plot,
        "replay_command": replay_command,
    }
    return environment.get_template("report.html")
