"""Where equal results for the values that were tried say nothing of the others."""

from collections.abc import Iterable, Iterator, Sequence

from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.pieces import Unit
from verifier.apps.diff.checkout.entries import unpaired_inits
from verifier.apps.diff.checkout.review import Review
from verifier.apps.diff.checkout.versions import Target
from verifier.apps.diff.dst_modes import BF16, CONFIGURED, dst_modes, use_otherwise
from verifier.apps.diff.handovers import newly_needs_init, newly_spoiled
from verifier.apps.diff.leftovers import newly_claimed, readers_of_lost_state
from verifier.apps.scaffold.kernels import (
    STEPPING,
    has_guessed_init,
    has_guessed_modifier,
    init_for,
    served_by,
)
from verifier.apps.scaffold.values import is_width_switch, sampled_parameters
from verifier.checking.job import Subject

_ADVICE = "Write a manifest with the values that matter: `tensix-verify init` drafts one."


def kernel_gaps(
    review: Review, kernel: Target, compared: Sequence[tuple[Subject, Subject]]
) -> Iterator[tuple[Unit, str]]:
    """For one that was run on the model, where each run-time argument has one value at a time."""
    function, library = kernel.latest, review.versions.libraries["new"]
    yield from _sampled(function, _run_time(review, kernel))
    init = init_for(function, library)
    target = review.versions.target(init.unit) if init else None
    if kernel.old and (needed := _new_preparation(review, kernel.old, function, target)):
        yield function.unit, f"`{function.name}` was run after {needed}, which its old callers may lack. Review them"
    if init and has_guessed_init(function, library) and any(newly_needs_init(*pair) for pair in compared):
        yield function.unit, f"`{function.name}` now needs `{init.name}`, which its old callers may lack. Review them"
    yield from _other_users_of_init(review, function, compared)
    if claimed := next(filter(None, (newly_claimed(*pair) for pair in compared)), None):
        reason = f"now writes {min(claimed)}, where a caller may keep another kernel's set-up. Review its callers"
        yield function.unit, f"`{function.name}` {reason}"
    modes = [(new.format, dst_modes(old), dst_modes(new)) for old, new in compared if old.program and new.program]
    if any(use_otherwise(old, new, BF16) for format, old, new in modes if format == "bf16"):
        reason = "names the format of a 16-bit Dst in only one version, and Float16 was not tried. Review its callers"
        yield function.unit, f"`{function.name}` {reason}"
    is_for_one_width = len({new.format for _, new in compared}) == 1 and not any(
        map(is_width_switch, function.template)
    )
    if is_for_one_width and any(use_otherwise(old, new, CONFIGURED) for _, old, new in modes):
        reason = "follows the format of Dst in only one version, and only the width in its name was tried"
        yield function.unit, f"`{function.name}` {reason}. Review its callers"
    if init and target in review.sorted and review.sorted[target].different:
        shared = {parameter.name for parameter in function.parameters}
        fixed = [p.name for p in init.parameters if p.name in init.words and p.name not in shared]
        yield from _sampled(init, [*fixed, *_run_time(review, target)])
        if missed := next(unpaired_inits(review, target), None):
            call = f"{init.name}<{', '.join(missed.variant.values)}>"
            yield init.unit, f"`{call}` differs, and no kernel that was tried starts with it. {_ADVICE}"


def _other_users_of_init(
    review: Review, kernel: Function, compared: Sequence[tuple[Subject, Subject]]
) -> Iterator[tuple[Unit, str]]:
    library = review.versions.libraries["new"]
    init = init_for(kernel, library)
    others = [other for other in served_by(init, library) if other is not kernel] if init else []
    if not (init and others):
        return
    if spoiled := next(filter(None, (newly_spoiled(*pair) for pair in compared)), None):
        reason = f"now overwrites {min(spoiled)}, which `{init.name}` may set for `{others[0].name}`"
        yield kernel.unit, f"`{kernel.name}` {reason}. Write a manifest with an entry that calls both"
    for other in (other for other in others if other.path != init.path):
        if any(readers_of_lost_state(old, new, other.unit.pieces) for old, new in compared):
            yield (
                init.unit,
                f"`{other.name}` has no init, and may read what `{init.name}` now sets otherwise. Review it",
            )


def _new_preparation(review: Review, old: Function, new: Function, init: Target | None) -> str:
    libraries = review.versions.libraries
    if init and not (init.old and init.old is init_for(old, libraries["old"])):
        return f"`{init.latest.name}`"
    is_set_by_init = init and "ADDR_MOD_6" in init.latest.words
    is_newly_used = not STEPPING.isdisjoint(new.words) and STEPPING.isdisjoint(old.words)
    is_made_up = is_newly_used and not is_set_by_init and has_guessed_modifier(new, libraries["new"])
    return "a guessed setting of address modifier 6" if is_made_up else ""


def template_gaps(review: Review) -> Iterator[tuple[Unit, str]]:
    for target in review.sorted:
        if target.old and target.new:
            bent = review.sampling.bent(target, review.switches)
            yield from _sampled(target.new, (p.name for p in bent if p in (*target.old.template, *target.new.template)))


def _run_time(review: Review, target: Target) -> list[str]:
    taken = [p for own in (target.old, target.new) if own for p in own.parameters]
    bent = review.sampling.bent(target, review.switches)
    return [*sampled_parameters(target.latest, review.versions.libraries["new"]), *(p.name for p in bent if p in taken)]


def _sampled(function: Function, names: Iterable[str]) -> Iterator[tuple[Unit, str]]:
    if listed := ", ".join(f"`{name}`" for name in dict.fromkeys(names)):
        yield function.unit, f"`{function.name}` was compared only for sample values of {listed}. {_ADVICE}"
