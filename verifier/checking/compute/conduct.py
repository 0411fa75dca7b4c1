"""The properties that hold or fail whatever the data: `terminates`, `race-free` and `frame`."""

from collections.abc import Iterator

from verifier.base.grouping import grouped
from verifier.base.program import Location
from verifier.base.results import Counterexample, Fault
from verifier.checking.compute.capacity import misfits
from verifier.checking.compute.execution import ComputeExecution
from verifier.machine.core.records import Site
from verifier.machine.units.shapes import LINE

_MOST_FAULTS = 12
Finding = tuple[str, tuple[Site, ...]]  # What is wrong, and who takes part.


def counterexample(findings: list[Finding]) -> Counterexample | None:
    """It points at the first finding's last site. Its faults list every site."""
    if not findings:
        return None
    summary, sites = findings[0]
    example = Counterexample(summary=summary)
    for message, own in findings[:_MOST_FAULTS]:
        example.faults += [Fault(message, next(iter(_lines(site)), None)) for site in own]
    if sites:
        point_at(example, sites[-1])
    return example


def point_at(example: Counterexample, site: Site) -> None:
    if _lines(site):
        example.location, *example.callers = _lines(site)


def _lines(site: Site) -> tuple[Location, ...]:
    """A macro-op's instructions are shown where it runs, since one set-up serves many calls."""
    return site.via or site.stack


def unfinished(run: ComputeExecution) -> Iterator[Finding]:
    outcome = run.outcome
    for each in outcome.unfinished:
        lacks_pages = outcome.deadlocked and " buffer " in each.reason
        yield each.message + (" (`pages` must count all pages of the run)" if lacks_pages else ""), (each.site,)
    yield from ((message, (block.site,)) for message, block in misfits(run))
    for number, pages in run.kernel.output_pages.items():
        if number in run.results and (left := run.pages_left(number)) != pages and not outcome.unfinished:
            yield f"the kernel leaves {left} pages in buffer {number}, but the spec's outputs take {pages}", ()


def races(run: ComputeExecution) -> Iterator[Finding]:
    yield from ((race.message, (race.first, race.second)) for race in run.outcome.races)
    for number in run.delivered:
        if (wait := run.read_back(number)) and not run.subject.build.buffers[number].resident:
            site = Site("unpack", "the wait", wait.stack)
            advice = "if it has no writer, give it `resident = true`"
            yield f"{site} is for pages of the output buffer {number}, which a writer may take first; {advice}", (site,)


def stray_writes(run: ComputeExecution) -> Iterator[Finding]:
    """One for each source line that writes outside the buffers that are the kernel's to write."""
    buffers = run.subject.build.buffers
    allowed = [run.extent(number) for number, buffer in buffers.items() if buffer.scratch or not buffer.input]
    stray = [line for line in sorted(run.outcome.written) if not any(line in extent for extent in allowed)]
    for site, lines in grouped(stray, run.outcome.written.__getitem__).items():
        yield (
            f"{site} writes {LINE * len(lines):,} bytes of L1 from {lines[0]:#x}, {_whereabouts(run, lines[0])}",
            (site,),
        )


def _whereabouts(run: ComputeExecution, line: int) -> str:
    below = [number for number, address in run.addresses.items() if address <= line]
    if not below:
        return "below all buffers"
    number = max(below, key=run.addresses.__getitem__)
    return f"in the input buffer {number}" if line in run.extent(number) else f"past the end of buffer {number}"


def unwritten(run: ComputeExecution) -> str:
    """Names an output that the kernel leaves as it found it, if there is one."""
    for number in run.results:
        size = run.subject.build.buffers[number].page_size
        pages = {offset // size for offset in run.written(number)}
        if not pages:
            return f"buffer {number} is never written; if it need not be, give it `scratch = true`"
        pushed = min(run.outcome.pushed.get(number, 0), run.subject.build.buffers[number].pages)
        if run.role(number) == "output" and (missing := set(range(pushed)) - pages):
            return f"page {min(missing)} of buffer {number} is pushed, but never written"
    return ""


def unclaimed(run: ComputeExecution) -> str:
    """Names a buffer that may be the kernel's own, or an output that it must not read back."""
    for number in run.results:
        is_left = run.pages_left(number) > 0 and number not in run.delivered
        if is_left and not run.subject.build.buffers[number].resident:
            return f"buffer {number} is read back and keeps pages; if no writer takes them, give it `scratch = true`"
    return ""


def unjudged(run: ComputeExecution, *, is_compared: bool) -> str:
    """Names a result of which the spec says nothing, if there is one."""
    written = [number for number in run.results if run.subject.build.buffers[number].resident and run.written(number)]
    for number in [*run.delivered, *written] if run.subject.spec and not is_compared else ():
        if all(run.addresses[number] != run.addresses[named] for named in run.kernel.output_pages):
            return f"the spec says nothing of buffer {number}; if it is no result, give it `scratch = true`"
    return ""
