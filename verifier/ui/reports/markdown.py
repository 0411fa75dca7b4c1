"""summary.md, for a pull request or a CI job's page."""

import html
import re
from collections.abc import Iterable, Iterator

from verifier.base.grouping import grouped
from verifier.base.results import Report
from verifier.base.text import printable, printable_lines, shorten
from verifier.ui.reports import wording

_MARKS = {0: "✅", 1: "❌", 2: "❌", 3: "⚠️"}
_SECTION_CHARACTERS = 18_000  # GitHub takes 65,536 in a comment.


def render(report: Report) -> str:
    blocks = [f"## {_MARKS[report.status()]} tensix-verify: {wording.tally(report)}"]
    if report.error:
        blocks.append(_block(shorten(report.error)[:_SECTION_CHARACTERS]))
    blocks += _within_limit(
        _folded(wording.title(first), "\n".join(wording.details(first, others)), shown=first.status() != 0)
        for first, *others in wording.alike(wording.findings(report))
    )
    if report.results:
        blocks.append("\n".join(_within_limit(_table(report))))
    for heading, lines in (("Notes", report.notes), ("Assumptions and bounds", wording.assumptions(report.results))):
        if lines:
            blocks.append(_folded(heading, "\n".join(lines)[: _SECTION_CHARACTERS // 2], shown=lines is report.notes))
    return "\n\n".join(blocks) + "\n"


def _table(report: Report) -> Iterator[str]:
    yield from ("| | kernel | chips | verdicts |", "|---|---|---|---|")
    kernels = grouped(report.results, lambda result: (result.manifest, result.kernel)).values()
    for part in sorted((Report(report.format, results) for results in kernels), key=lambda part: not part.status()):
        verdicts = [
            f"**{standing}**: {', '.join(map(_code, names))}"
            for standing, names in wording.verdicts(part.results).items()
        ]
        remarks = dict.fromkeys(_code(text) for result in part.results for text in wording.remarks(result))
        name, where = _code(part.results[0].kernel), _code(wording.targets(part.results))
        yield f"| {_MARKS[part.status()]} | {name} | {where} | {'<br>'.join([*verdicts, *remarks])} |"


def _within_limit(blocks: Iterable[str]) -> Iterator[str]:
    room = _SECTION_CHARACTERS
    for block in blocks:
        if (room := room - len(block)) < 0:
            yield "\nThe rest is in report.html."
            return
        yield block


def _code(text: str) -> str:
    """Text that can make no markup, link, mention or table cell."""
    if re.fullmatch(r"\w[\w ,;:.()>-]*", text):
        return f"`{text}`"
    return "<code>" + re.sub(r"[^\w ]|_", lambda match: f"&#{ord(match[0])};", printable(text)) + "</code>"


def _block(text: str) -> str:
    return f"<pre>{html.escape(printable_lines(text), quote=False)}</pre>"


def _folded(heading: str, text: str, *, shown: bool) -> str:
    summary = f"<summary><code>{html.escape(printable(heading))}</code></summary>"
    return f"<details{' open' if shown else ''}>{summary}\n\n{_block(text)}\n\n</details>"
