"""Tries to prove, of instantiations whose machine code differs, that their effects do not."""

from collections.abc import Iterator, Sequence

from verifier.apps.building import each
from verifier.apps.diff.checkout.routines.lockstep import Divergence, Lockstep
from verifier.apps.diff.checkout.sameness import Defines, Instance, Sorted
from verifier.apps.diff.checkout.versions import AGES, Target, Versions
from verifier.apps.scaffold.lenient import lenient_build
from verifier.base.errors import InputError, UnsupportedError
from verifier.base.grouping import grouped
from verifier.chip.description import Chip
from verifier.frontend import Build
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.frontend.survey.compiling import Wrapper
from verifier.frontend.survey.linking import Linked, link
from verifier.frontend.survey.stepping import Budget
from verifier.run.runner import Runner

_STEPS = 3_000_000  # For all instantiations of one function.
_Pair = tuple[Instance, Instance]
_Calls = list[tuple[Wrapper, Wrapper]]


def prove_same_effects(found: dict[Target, Sorted], versions: Versions, runner: Runner) -> None:
    """Moves the instantiations of a function to `same` if that succeeds for all of them, and else notes why not."""
    wanted = {target: own for target, own in found.items() if _can_be_tried(target, own)}
    groups = grouped(_work(wanted), lambda item: (item[0].latest.path, item[0].old and item[0].old.path, item[1]))
    tasks = []
    for group in groups.values():
        _, defines, pairs = group[0]
        builds = builds_of(pairs[0], defines, versions)
        tasks.append((builds, versions.chip, [[(a.wrapper, b.wrapper) for a, b in own] for *_, own in group]))
    for group, doubts in zip(groups.values(), each(_doubts, tasks, runner), strict=True):
        for number, (target, *_) in enumerate(group):
            wanted[target].doubt = wanted[target].doubt or (doubts[number] if isinstance(doubts, list) else str(doubts))
    for own in wanted.values():
        if not own.doubt:
            own.same_effects = len(own.different)
            own.same, own.different = own.same + own.different, []


def _can_be_tried(target: Target, found: Sorted) -> bool:
    if not (found.different and found.signatures) or KERNEL_HEADER.fullmatch(target.latest.path.name):
        return False
    if all(found.signatures.needs_more):
        found.doubt = "each version takes an argument that the other does not"
    elif len({_assembly(target, side) for side in range(len(AGES))}) > 1:
        found.doubt = "its assembly code has changed"  # Its timing, or its hold on the compiler, may be the point.
    return not found.doubt


def _assembly(target: Target, side: int) -> tuple[object, ...]:
    function = target.of(AGES[side])
    pieces = function.unit.pieces if function else []
    return tuple(p.meaning for p in pieces if any(token.text.strip("_") == "asm" for token in p.tokens))


def _work(wanted: dict[Target, Sorted]) -> Iterator[tuple[Target, Defines, list[_Pair]]]:
    """Instantiations with the same code need one proof."""
    for target, found in wanted.items():
        distinct = {(old.digest, new.digest): (old, new) for old, new in reversed(found.different)}
        for defines, pairs in grouped(distinct.values(), lambda pair: pair[1].defines).items():
            yield target, defines, pairs


def builds_of(pair: _Pair, defines: Defines, versions: Versions) -> list[Build]:
    macros, headers = dict.fromkeys(defines, "1"), [own.variant.function.path for own in pair]
    return [lenient_build(header, versions.libraries[age], macros) for age, header in zip(AGES, headers, strict=True)]


def _doubts(builds: Sequence[Build], chip: Chip, functions: Sequence[_Calls]) -> list[str]:
    """For each function, why there is no proof."""
    calls = [call for own in functions for call in own]
    try:
        olds, news = (link(build, chip, [call[side] for call in calls], side) for side, build in enumerate(builds))
    except UnsupportedError as error:
        raise InputError(str(error)) from None
    doubts = [""] * len(functions)
    for programs in dict.fromkeys(zip(olds, news, strict=True)):  # With ones in unset variables, and with zeros.
        entries = iter(zip(programs[0].entries, programs[1].entries, strict=True))
        for number, own in enumerate([[next(entries) for _ in own] for own in functions]):
            doubts[number] = doubts[number] or _doubt(programs, own)
    return doubts


def _doubt(programs: tuple[Linked, Linked], entries: Sequence[tuple[int | str, int | str]]) -> str:
    lockstep = Lockstep(Budget(_STEPS))
    for old, new in entries:
        if isinstance(old, str) or isinstance(new, str):
            return str(old if isinstance(old, str) else new)
        try:
            lockstep.prove(programs, (old, new))
        except UnsupportedError as error:
            return str(error)
        except Divergence as divergence:
            stacks = [hart.program.stack_at([hart.pc, *hart.calls]) for hart in reversed(divergence.harts)]
            places = [str(stack[0]) for stack in stacks if stack]
            return f"the versions may part at {' and '.join(places) or 'their ends'}"
    return ""
