"""Compares two runs of compute kernels on the same inputs, buffer by buffer."""

from collections.abc import Iterator, Sequence

from verifier.base.errors import InputError
from verifier.checking.compute.execution import ComputeExecution
from verifier.machine.units.shapes import LINE
from verifier.spec.buffers import name_of
from verifier.spec.claims import Claim, Problem
from verifier.spec.grid import Grid
from verifier.spec.pages import Span, whole
from verifier.terms import FALSE, TRUE, const, substitute


def equalities(property: str, own: ComputeExecution, other: ComputeExecution, sides: tuple[str, str]) -> Problem:
    """The outputs are equal, and as many pages are left. Where no spec names them, they are all that either writes."""
    claims = [Claim(property, TRUE)]
    for ours, theirs in _outputs(own, other, sides[0]):
        differing = [at for at in ours if ours[at] is not theirs[at]]
        claims += [Claim(property, ours[at].eq(theirs[at]), ours.places[at], ours[at], theirs[at]) for at in differing]
    for number in own.results:
        new, old = own.pages_left(number), other.pages_left(number)
        if number in other.addresses:
            message = f"the pages left in buffer {number} are {new} ({sides[1]}) and {old} ({sides[0]})"
            claims.append(Claim(property, const(new == old, 1), message=message))
    mine, yours = own.kernel.problem, other.kernel.problem
    assumptions = list(dict.fromkeys(mine.assumptions + yours.assumptions))
    return Problem(mine.format, claims, assumptions, yours.inputs | mine.inputs, sides={property: sides})


def same_conduct(property: str, new: ComputeExecution, old: ComputeExecution) -> Iterator[Claim]:
    """What the reader and the next kernel rely on."""
    for number, buffer in new.subject.build.buffers.items():
        ours, theirs = (run.outcome.popped.get(number, 0) for run in (new, old))
        is_scaler = buffer.fill is not None and buffer.pages == 1  # The reader sends it once.
        if new.role(number) == "input" and not is_scaler and ours < theirs:
            yield Claim(property, FALSE, message=f"it frees {ours} pages of the input buffer {number}, not {theirs}")
    before = old.outcome.left_changed
    for name, value in new.outcome.left_changed.items():
        if name not in before or value != before[name]:
            message = f"{name} is not left as the old version leaves it, and later kernels rely on it"
            yield Claim(property, FALSE, message=message)


def doubts_about_the_rest(new: ComputeExecution, old: ComputeExecution) -> Iterator[str]:
    """A `call` is only a part of a kernel. The rest goes on with the same buffers, and with no new start-up."""
    for number in new.subject.build.buffers:
        ours, theirs = (
            (run.outcome.popped.get(number, 0), 0) if new.role(number) == "input" else (0, run.pages_left(number))
            for run in (new, old)
        )
        if number in old.addresses and ours != theirs:
            yield f"the call leaves other pages in buffer {number}, which the code after it may wait for"
    for name, (first, last) in old.outcome.settings.items():
        own_first, own_last = new.outcome.settings[name]
        if first is not None and first == last == own_first != own_last:
            yield f"the call no longer leaves {name} as it was first set, and the code after it may rely on that"
    left = new.core.set_up() if new.core else {}
    for name in (name for name, value in old.restored().items() if left.get(name) != value):
        yield f"the call no longer leaves {name} as its `init` does, and the code after it may rely on that"


def _outputs(own: ComputeExecution, other: ComputeExecution, other_name: str) -> Iterator[tuple[Grid, Grid]]:
    if own.subject.spec:
        for name, grid in own.kernel.outputs.items():
            twin = other.kernel.outputs.get(name)
            if twin is None or (twin.format, twin.places.keys()) != (grid.format, grid.places.keys()):
                raise InputError(f"{other_name} has no output '{name}' of the same format and shape")
            yield grid, twin
    numbers = own.results
    if own.subject.spec:  # It leaves two kernels free in their intermediate results, and in how they fill its own.
        resident = [number for number in own.results if own.subject.build.buffers[number].resident]
        numbers = sorted({*own.delivered, *other.delivered, *resident} - own.kernel.output_pages.keys())
    for number in numbers:
        if spans := _spans_in(own, number, own.written(number) | other.written(number)):
            name = name_of(number)
            yield own.kernel.contents(name, number, spans), other.kernel.contents(name, number, spans)


def _spans_in(run: ComputeExecution, number: int, lines: set[int]) -> list[Span]:
    window = whole(run.subject.build.buffers[number])
    return [
        span
        for span in window.spans()
        if not lines.isdisjoint(range(span.offset - span.offset % LINE, window.end_of(span), LINE))
    ]


def same_as_alone(
    property: str,
    joined: ComputeExecution,
    alone: ComputeExecution,
    earlier: Sequence[ComputeExecution],
    sides: tuple[str, str],
) -> Problem:
    """One kernel of a joined program gives what it does alone. The earlier ones have moved its buffers on."""
    buffers, problem = joined.subject.build.buffers, joined.kernel.problem
    taken = {n: b.page_size * sum(run.outcome.popped.get(n, 0) for run in earlier) for n, b in buffers.items()}
    filled = {n: b.page_size * sum(run.outcome.pushed.get(n, 0) for run in earlier) for n, b in buffers.items()}
    inputs = {place.cell: variable for variable, place in problem.inputs.items()}
    moved = {variable: inputs.get((n, at + taken[n]), variable) for (n, at), variable in inputs.items()}
    claims = [Claim(property, TRUE)]
    for number in alone.delivered:
        name, spans = name_of(number), _spans_in(alone, number, alone.written(number))
        later = {span.offset: span for span in whole(buffers[number]).spans()}
        spans = [span for span in spans if span.offset + filled[number] in later]
        if spans:
            theirs = alone.kernel.contents(name, number, spans)
            ours = joined.kernel.contents(name, number, [later[span.offset + filled[number]] for span in spans])
            for at, old in zip(ours, substitute([theirs[at] for at in theirs], moved), strict=True):
                claims.append(Claim(property, ours[at].eq(old), ours.places[at], ours[at], old))
    return Problem(problem.format, claims, [], problem.inputs, sides={property: sides})
