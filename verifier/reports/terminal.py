"""Results as text."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from verifier.program import Location
from verifier.results import Cost, Counterexample, Part, Report, Result, Value

_MOST_LINES = 12


def render(report: Report) -> Iterator[str]:
    width = max((len(result.kernel) for result in report.results), default=0)
    for (kernel, chip, format), group in groupby(report.results, lambda r: (r.kernel, r.chip, r.format)):
        results = list(group)
        verdicts: dict[str, list[str]] = {}
        for result in results:
            verdicts.setdefault(_standing(result), []).append(result.property)
        listed = "; ".join(f"{standing}: {', '.join(names)}" for standing, names in verdicts.items())
        yield f"{kernel:{width}}  {chip:9}  {format:6}  {listed}"
        for result in results:
            yield from (f"{'':{width}}    {line}" for line in _remarks(result))
    shown: set[tuple[str, str, str]] = set()
    for result in report.results:
        kind = result.kernel, result.property, result.verdict
        # A known finding is shown once, not again for each chip and format.
        if result.verdict not in ("proved", "tested") and not (result.status() == 0 and kind in shown):
            shown.add(kind)
            yield from ("", *_details(result))
    if assumptions := dict.fromkeys(text for result in report.results for text in result.assumptions):
        yield from ("", "Assumptions and bounds:", *(f"  - {text}" for text in assumptions))
    yield from ("", *report.notes, tally(report))


def _standing(result: Result) -> str:
    if result.known is None:
        return result.verdict if result.status() == 0 else result.verdict.upper()
    return "known finding" if result.status() == 0 else f"{result.verdict.upper()}, BUT LISTED AS KNOWN"


def tally(report: Report) -> str:
    counts = Counter(_standing(result).lower() for result in report.results)
    outcome = {0: "PASSED", 1: "FAILED", 2: "ERROR", 3: "UNDECIDED"}[report.status()]
    return f"{outcome}: {', '.join(f'{count} {standing}' for standing, count in counts.items()) or 'nothing to check'}"


def _remarks(result: Result) -> Iterator[str]:
    if result.cost and result.reference_cost:
        yield f"against {result.against}: {savings(result.reference_cost, result.cost)}"
    if "exhaustion" in result.method:
        yield f"{result.property}: by {result.method}"
    if result.verdict == "proved" and any(part.scratch for part in result.parts):
        yield from map(describe_part, result.parts)
    yield from result.notes


def savings(before: Cost, after: Cost) -> str:
    return ", ".join(
        f"{name} {getattr(before, name)} -> {getattr(after, name)}" for name in ("loads", "stores", "cycles")
    )


def describe_part(part: Part) -> str:
    differ = "differ on ties, and only then" if part.only_on_ties else "differ"
    state = {"proved": "equal for all inputs", "refuted": differ, "tested": "equal in all tests"}.get(part.verdict)
    remark = "scratch, not an output" if part.scratch else part.note
    return f"{part.name}: {state or part.verdict}{f' ({remark})' if remark else ''}"


def _details(result: Result) -> Iterator[str]:
    title = f"{result.kernel} on {result.chip} in {result.format}: {result.property} is {result.verdict}"
    yield title + (f" (known: {result.known})" if result.known is not None else "")
    if result.reason:
        yield f"  {result.reason}"
    elif result.verdict == "refuted":
        yield from (f"  {describe_part(part)}" for part in result.parts)
    if result.counterexample:
        yield from (f"  {line}" for line in describe_counterexample(result.counterexample))


def describe_counterexample(example: Counterexample) -> Iterator[str]:
    if not example.faults:
        yield example.summary
    if example.chunk is not None:
        yield f"  in chunk {example.chunk}"
    deciding = [value for value in example.inputs if value.deciding]
    yield from (f"  {value.label} = {_number(value)}" for value in deciding[:_MOST_LINES])
    if len(deciding) > _MOST_LINES:
        yield f"  and {len(deciding) - _MOST_LINES} more in the saved file"
    yield from _background([value for value in example.inputs if not value.deciding])
    for side, value in zip(example.sides, (example.expected, example.actual), strict=True):
        if value:
            yield f"{side + ':':{max(map(len, example.sides)) + 1}} {value.label} = {_number(value)}"
    for fault in example.faults[:_MOST_LINES]:
        yield from (fault.message, *_source(fault.location))
    if len(example.faults) > _MOST_LINES:
        yield f"and {len(example.faults) - _MOST_LINES} more in report.json"
    if example.location and not example.faults:
        yield "the wrong element won at" if any(move.blamed for move in example.path) else "the result comes from"
        yield from _source(example.location)
        yield from (f"  called from {short(caller)}" for caller in example.callers)
    if example.file:
        yield f"replay: {replay_command(example)}"


def replay_command(example: Counterexample) -> str:
    return shlex.join(["tensix-verify", "replay", _near(example.file)])


def _background(values: list[Value]) -> Iterator[str]:
    families: dict[str, list[Value]] = {}
    for value in values:
        families.setdefault(value.name.partition("[")[0], []).append(value)
    for name, members in families.items():
        steps = {int(value.bits, 16) - (value.row or 0) for value in members}
        if len({value.bits for value in members}) == 1:
            yield f"  {members[0].label if len(members) == 1 else f'every other {name}'} = {_number(members[0])}"
        elif len(steps) == 1:
            yield f"  {name} = its row{f' + {min(steps)}' if min(steps) else ''}"
        else:
            yield f"  the rest of {name} is in the saved file"


def _number(value: Value) -> str:
    return f"{value.number} ({value.bits})"


def _source(location: Location | None) -> Iterator[str]:
    if location:
        yield f"  {short(location)}"
        if location.text:
            yield f"    {location.text.strip()}"


def short(location: Location) -> str:
    return f"{_near(location.file)}:{location.line}"


def _near(path: str) -> str:
    """From the current folder, if the file lies below it."""
    return path.removeprefix(os.getcwd() + os.sep)  # noqa: PTH109
