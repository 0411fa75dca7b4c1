"""The results for routines that other code may call, and whose effects were not proved the same."""

from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from verifier.apps.building import each
from verifier.apps.cpp.functions import Function
from verifier.apps.diff.checkout.assertions import ASSERTING
from verifier.apps.diff.checkout.review import Review
from verifier.apps.diff.checkout.routines.differences import Context
from verifier.apps.diff.checkout.routines.fields import Fields
from verifier.apps.diff.checkout.routines.proving import builds_of
from verifier.apps.diff.checkout.routines.refuting import Finding, Search, search
from verifier.apps.diff.checkout.routines.scenarios import Scenarios, can_be_called_alike, thread_of
from verifier.apps.diff.checkout.versions import Target
from verifier.base.errors import InputError
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.machine.core.description import describe
from verifier.run.runner import Runner

_MOST_SEARCHES = 8  # On one chip.


class Judgement(NamedTuple):
    target: Target
    is_refuted: bool
    reason: str


def judge(review: Review, targets: list[Target], runner: Runner) -> Iterator[Judgement]:
    """One finding on a chip is enough, so the others are not searched."""
    scenarios, searches = Scenarios(review.versions), 0
    for target in targets:
        found, name = review.sorted[target], target.latest.name
        reason = f"`{name}` compiles to other code"
        reason += f", and {found.doubt}." if found.doubt else ", and code outside the tree may call it."
        if not review.versions.has_model:
            reason += f" There is no model of {review.versions.chip.name.capitalize()}: name other chips with --chip."
        elif target in review.callable and searches < _MOST_SEARCHES and _can_be_searched(review, target):
            outcome, searches = _search(review, target, scenarios, runner), searches + 1
            if isinstance(outcome, Search) and outcome.finding:
                yield Judgement(target, True, _told(target.latest, outcome.finding, review.versions.changed_paths))
                return
            reason += f" {_in_vain(outcome)}"
        yield Judgement(target, False, reason)


def _can_be_searched(review: Review, target: Target) -> bool:
    signatures = review.sorted[target].signatures
    is_routine = not KERNEL_HEADER.fullmatch(target.latest.path.name)
    return bool(is_routine and signatures and can_be_called_alike(signatures))


def _search(review: Review, target: Target, scenarios: Scenarios, runner: Runner) -> Search | InputError:
    versions, found = review.versions, review.sorted[target]
    old, new = found.different[0]
    if not (planned := found.signatures and scenarios.of(found.signatures, found, new.defines)):
        return InputError("there is no sample of its arguments, or no init that goes with them")
    builds = builds_of((old, new), (*new.defines, *ASSERTING), versions)
    return each(search, [(builds, versions.chip, planned, _context(review, target))], runner)[0]


def _context(review: Review, target: Target) -> Context:
    function, thread = target.latest, thread_of(target.latest)
    others = [other.latest for other in review.stranded if other != target and other in review.callable]
    others += [other.latest for other in review.unfinished]
    return Context(
        thread=thread,
        fields=Fields(review.versions.libraries["new"].headers.find("cfg_defines.h")),
        bank_registers=describe(review.versions.chip).bank_registers,
        is_alone_in_header=all(other.path != function.path for other in others),
        is_alone_in_thread=all(thread_of(other) != thread for other in others),
        is_only_thread=all(thread_of(other) == thread for other in others),
    )


def _told(function: Function, finding: Finding, changed: set[Path]) -> str:
    what, old, new, stack = finding.difference
    stack = tuple(dropwhile(lambda line: Path(line.file).resolve() not in changed, stack)) or stack
    place = str(stack[0]) if stack else f"{function.path}:{function.body[0].line}"
    calls = [f"  {call}" for call in finding.calls]
    if finding.earlier:
        calls.insert(finding.earlier, "and then, in the next kernel:")
    lines = [f"{place}: with `{function.name}`, {what} is {new}, and was {old}"]
    lines += [f"  called from {caller}" for caller in stack[1:]]
    return "\n".join([*lines, "after these calls, from reset:", *calls])


def _in_vain(outcome: Search | InputError) -> str:
    if isinstance(outcome, Search) and outcome.tried:
        return f"No difference in data or state shows for {outcome.tried} samples of its arguments, which is no proof."
    return f"It was not run: {outcome.obstacle if isinstance(outcome, Search) else outcome}"
