"""report.html: one file, with no script and nothing to fetch."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from verifier.base.grouping import grouped
from verifier.base.results import Report, Result
from verifier.base.text import printable_lines, replay_command, short, shorten
from verifier.ui.reports import accuracy, wording
from verifier.ui.reports.pictures import pictures

_TONES = {0: "pass", 1: "fail", 2: "fail", 3: "open"}
_MOST_UNFOLDED = 5


def render(report: Report) -> str:
    findings = wording.findings(report)
    firsts = [group[0] for group in wording.alike(findings)[:_MOST_UNFOLDED]]
    return _page().render(
        report=report,
        tone=_TONES[report.status()],
        findings=findings,
        numbers={id(result): number for number, result in enumerate(report.results)},
        unfolded=set(map(id, firsts)),
    )


def _tone(result: Result) -> str:
    if result.status() == 0 and result.verdict != "proved":
        return "tested" if result.known is None else "known"
    return _TONES[result.status()]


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
        "pictures": pictures,
        "error_plot": accuracy.plot,
        "replay_command": replay_command,
    }
    return environment.get_template("report.html")
