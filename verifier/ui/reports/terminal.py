"""Results as text: each kernel's verdicts, then each finding, then the outcome."""

from collections.abc import Iterator, Sequence

from verifier.base.grouping import grouped
from verifier.base.results import Report, Result
from verifier.base.text import printable, shorten
from verifier.ui.reports import wording


def render(report: Report) -> Iterator[str]:
    return map(printable, _lines(report))


def _lines(report: Report) -> Iterator[str]:
    manifests = grouped(report.results, lambda result: result.manifest)
    for manifest, results in manifests.items():
        if len(manifests) > 1:
            yield f"== {shorten(manifest)}"
        for name, own in grouped(results, lambda result: result.kernel).items():
            yield f"{name} on {wording.targets(own)}"
            yield from (f"  {line}" for line in _kernel(own))
        yield ""
    if assumptions := wording.assumptions(report.results):
        yield from ("Assumptions and bounds:", *(f"  {line}" for line in assumptions), "")
    for first, *others in wording.alike(wording.findings(report, worst_last=True)):  # The end stays on the screen.
        yield from (*wording.details(first, others), "")
    yield from (*dict.fromkeys(report.notes), *report.error.splitlines(), wording.tally(report))


def _kernel(results: Sequence[Result]) -> Iterator[str]:
    yield from (f"{standing}: {', '.join(names)}" for standing, names in wording.verdicts(results).items())
    everywhere = wording.targets(results)
    remarks = grouped(((text, result) for result in results for text in wording.remarks(result)), lambda p: p[0])
    for text, pairs in remarks.items():
        where = wording.targets(result for _, result in pairs)
        yield text if where == everywhere else f"{text} [{where}]"
