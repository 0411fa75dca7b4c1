"""What every format says about a result, in plain words."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Protocol

from verifier.base.grouping import grouped
from verifier.base.program import Location
from verifier.base.results import Cost, Counterexample, Part, Report, Result, Value
from verifier.base.text import printable, replay_command, short, shorten
from verifier.ui.reports import accuracy

_KNOWN = "known finding"
_OUTCOMES = {0: "PASSED", 1: "FAILED", 2: "ERROR", 3: "UNDECIDED"}
_MOST_LINES = 12


def standing(result: Result) -> str:
    """The verdict as the gate takes it; in capitals if that fails the gate."""
    if result.known is None:
        return result.verdict if result.status() == 0 else result.verdict.upper()
    return _KNOWN if result.status() == 0 else f"{result.verdict.upper()}, BUT LISTED AS KNOWN"


def is_finding(result: Result) -> bool:
    return result.status() != 0 or result.known is not None


def findings(report: Report, *, worst_last: bool = False) -> list[Result]:
    """Failures, then what is undecided, then what is known."""
    order = (1, 3, 0)
    return sorted(filter(is_finding, report.results), key=lambda r: order.index(r.status()), reverse=worst_last)


def alike(results: Iterable[Result]) -> list[list[Result]]:
    """Groups the results that tell one story for several chips and formats."""

    def story(result: Result) -> Hashable:
        example = result.counterexample
        told = result.status() != 0 and (result.reason, example and (example.summary, example.location))
        return result.manifest, result.kernel, result.property, result.verdict, told

    return list(grouped(results, story).values())


class _Targeted(Protocol):
    """A result, or a job."""

    @property
    def chip(self) -> str: ...
    @property
    def format(self) -> str: ...


def targets(results: Iterable[_Targeted]) -> str:
    """Such as "wormhole, blackhole (bf16, fp32); grayskull (bf16)"."""
    chips = grouped(results, lambda result: result.chip)
    by_formats = grouped(chips, lambda chip: ", ".join(dict.fromkeys(result.format for result in chips[chip])))
    return "; ".join(f"{', '.join(names)} ({formats})" for formats, names in by_formats.items())


def verdicts(results: Sequence[Result]) -> dict[str, list[str]]:
    """One kernel's properties by their standing. One that does not stand so everywhere says where it does."""
    everywhere = {(result.chip, result.format) for result in results}
    listed: dict[str, list[str]] = {}
    for property, own in grouped(results, lambda result: result.property).items():
        for name, members in grouped(own, standing).items():
            # The first chip has no `chips-agree` of its own: the others are compared with it.
            covered = {(chip, result.format) for result in members for chip in (result.chip, result.against)}
            whole = len(members) == len(own) and everywhere <= covered
            listed.setdefault(name, []).append(property if whole else f"{property} on {targets(members)}")
    return listed


def tally(report: Report) -> str:
    counts = Counter(standing(result).lower() for result in report.results)
    plural = {_KNOWN: f"{_KNOWN}s"} if counts[_KNOWN] > 1 else {}
    listed = ", ".join(f"{count} {plural.get(name, name)}" for name, count in sorted(counts.items(), key=_in_tally))
    kernels = grouped(report.results, lambda result: (result.manifest, result.kernel))
    compared = {(result.manifest, name) for result in report.results for name in result.against.split(", ")}
    alone = [own for kernel, own in kernels.items() if kernel not in compared]
    if bare := sum(all(result.property == "hazard-free" for result in own) for own in alone):
        which = "" if bare == len(kernels) else f" for {bare} of {len(kernels)} kernels"
        listed += f"; only hazards were checked{which}, not results"
    if report.error and listed:
        listed = f"some code does not compile; of the rest, {listed}"
    return f"{_OUTCOMES[report.status()]}: {listed or 'nothing was checked'}"


def _in_tally(item: tuple[str, int]) -> int:
    order = ("refuted", "unsupported", "unknown", "proved", _KNOWN, "tested")
    return order.index(item[0]) if item[0] in order else -1


def title(result: Result) -> str:
    text = f"{result.kernel} on {result.chip} in {result.format}: {result.property} is {result.verdict}"
    return text if result.known is None else f"{text} (known: {result.known})"


def cause(result: Result) -> str:
    """Why a result is a finding."""
    if result.known is not None and result.verdict == "proved":
        return "the manifest lists it as a known finding; remove it from `known`"
    return result.counterexample.summary if result.counterexample else shorten(result.reason)


def remarks(result: Result) -> Iterator[str]:
    """What is worth saying even of a result that passes."""
    if result.cost and result.reference_cost:
        yield f"against {result.against}: {savings(result.reference_cost, result.cost)}"
    if "exhaustion" in result.method:
        yield f"{result.property}: by {result.method}"
    if not is_finding(result) and any(part.scratch for part in result.parts):
        yield from map(describe_part, result.parts)
    yield from accuracy.remarks(result)
    yield from map(shorten, dict.fromkeys(result.notes))


def savings(before: Cost, after: Cost) -> str:
    return ", ".join(
        f"{name} {getattr(before, name)} -> {getattr(after, name)}" for name in ("loads", "stores", "cycles")
    )


def describe_part(part: Part) -> str:
    differ = "differ on ties, and only then" if part.only_on_ties else "differ"
    state = {"proved": "equal for all inputs", "refuted": differ, "tested": "equal in all tests"}.get(part.verdict)
    remark = "scratch, not an output" if part.scratch else part.note
    return f"{part.name}: {state or part.verdict}{f' ({remark})' if remark else ''}"


def assumptions(results: Sequence[Result]) -> list[str]:
    """Each one once, in lists that are headed by where they apply."""
    users = grouped(((text, result) for result in results for text in result.assumptions), lambda pair: pair[0])
    scopes = grouped(users, lambda text: _scope([result for _, result in users[text]], results))
    return [line for scope, texts in scopes.items() for line in (f"{scope}:", *(f"  - {text}" for text in texts))]


def _scope(some: Sequence[Result], results: Sequence[Result]) -> str:
    kernels, chips = dict.fromkeys(result.kernel for result in some), dict.fromkeys(result.chip for result in some)
    all_kernels = all(result.kernel in kernels for result in results if result.chip in chips)
    on = "" if all(result.chip in chips for result in results) else f" on {', '.join(chips)}"
    properties = dict.fromkeys(result.property for result in some)
    own = [result for result in results if result.kernel in kernels and result.chip in chips]
    only = "" if all(result.property in properties for result in own) else f", in {', '.join(properties)}"
    return f"For {'every kernel' if all_kernels and len(kernels) > 1 else ', '.join(kernels)}{on}{only}"


def details(result: Result, others: Sequence[Result] = ()) -> list[str]:
    """A finding in full, as printable lines. `others` are alike."""
    example = result.counterexample
    lines = [f"also on {targets(others)}"] if others else []
    lines += map(describe_part, result.parts if result.verdict == "refuted" else ())
    lines += _counterexample(example) if example else cause(result).splitlines()
    return [printable(title(result)), *(f"  {printable(line)}" for line in lines)]


def _counterexample(example: Counterexample) -> Iterator[str]:
    if example.actual or not example.faults:
        yield example.summary
    if example.chunk is not None:
        yield f"  in chunk {example.chunk}"
    deciding = [value for value in example.inputs if value.deciding]
    yield from (f"  {value.label} = {_number(value)}" for value in deciding[:_MOST_LINES])
    if len(deciding) > _MOST_LINES:
        yield f"  and {len(deciding) - _MOST_LINES} more in the saved file"
    yield from _background(example.inputs)
    for side, value in zip(example.sides, (example.expected, example.actual), strict=True):
        if value:
            yield f"{side + ':':{max(map(len, example.sides)) + 1}} {value.label} = {_number(value)}"
    for message, faults in grouped(example.faults[:_MOST_LINES], lambda fault: fault.message).items():
        yield shorten(message)
        yield from (line for fault in faults for line in _source(fault.location))
    if len(example.faults) > _MOST_LINES:
        yield f"and {len(example.faults) - _MOST_LINES} more in report.json"
    if example.location and not example.faults:
        yield from (blame(example), *_source(example.location))
        yield from (f"  called from {short(caller)}" for caller in example.callers)
    if example.file:
        yield f"replay: {replay_command(example.file)}"


def blame(example: Counterexample) -> str:
    """What the counterexample's location is."""
    return "the wrong element won at" if any(move.blamed for move in example.path) else "the result comes from"


def _background(values: list[Value]) -> Iterator[str]:
    for name, family in grouped(values, lambda value: value.name.partition("[")[0]).items():
        members = [value for value in family if not value.deciding]
        every = f"every {name}" if len(members) == len(family) else f"every other {name}"
        steps = {int(value.bits, 16) - (value.row or 0) for value in members}
        if len({value.bits for value in members}) == 1:
            yield f"  {members[0].label if len(members) == 1 else every} = {_number(members[0])}"
        elif len(steps) == 1:
            yield f"  {name} = its row{f' + {min(steps)}' if min(steps) else ''}"
        elif members:
            yield f"  the rest of {name} is in the saved file"


def _number(value: Value) -> str:
    return f"{value.number} ({value.bits})"


def _source(location: Location | None) -> Iterator[str]:
    if location:
        yield f"  {short(location)}"
        if location.text:
            yield f"    {location.text.strip()}"
