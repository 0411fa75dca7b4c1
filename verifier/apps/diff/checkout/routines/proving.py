"""Tries to prove, of instantiations whose machine code differs, that their effects do not."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, pairwise
from typing import NamedTuple

from verifier.apps.building import each
from verifier.apps.diff.checkout.assertions import AS_PRECONDITIONS, preconditions
from verifier.apps.diff.checkout.routines.lockstep import Divergence, Lockstep
from verifier.apps.diff.checkout.routines.waits import Waits
from verifier.apps.diff.checkout.sameness import Defines, Instance, Sorted
from verifier.apps.diff.checkout.versions import AGES, Target, Versions
from verifier.apps.scaffold.lenient import lenient_build
from verifier.base.errors import InputError, UnsupportedError
from verifier.base.grouping import grouped
from verifier.chip.description import Chip
from verifier.frontend import Build
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.frontend.survey.compiling import Wrapper
from verifier.frontend.survey.linking import Linked, Programs
from verifier.frontend.survey.stepping import Budget
from verifier.run.manifest import defines_of
from verifier.run.runner import Runner

_STEPS = 3_000_000  # For all instantiations of one function.
_Pair = tuple[Instance, Instance]
_Calls = list[tuple[Wrapper, Wrapper]]
_Tell = Callable[[Divergence], str]
_VALID_CALLS = "no call fails an LLK_ASSERT of the old version"
_ADDED_WAITS = (
    "waits were added for units that finish by themselves; no caller needs to slip past an earlier wait there"
)


class _Proof(NamedTuple):
    doubt: str  # Why there is none.
    allowances: frozenset[str] = frozenset()


def prove_same_effects(found: dict[Target, Sorted], versions: Versions, runner: Runner) -> None:
    """Moves the instantiations of a function to `same` if that succeeds for all of them, and else notes why not."""
    wanted = {target: own for target, own in found.items() if _can_be_tried(target, own)}
    groups = grouped(_work(wanted), lambda item: (item[0].latest.path, item[0].old and item[0].old.path, item[1]))
    tasks, waits = [], Waits(versions.chip) if versions.has_model else None
    for group in groups.values():
        _, defines, pairs = group[0]
        builds, guarded = builds_of(pairs[0], defines, versions), _with_preconditions(pairs[0], defines, versions)
        calls = [[(old.wrapper, new.wrapper) for old, new in own] for *_, own in group]
        tasks.append((builds, guarded, versions.chip, waits, calls))
    for group, proofs in zip(groups.values(), each(_proofs, tasks, runner), strict=True):
        for number, (target, *_) in enumerate(group):
            proof = proofs[number] if isinstance(proofs, list) else _Proof(str(proofs))
            wanted[target].doubt = wanted[target].doubt or proof.doubt
            wanted[target].allowances |= proof.allowances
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
    macros, headers = defines_of(defines), [own.variant.function.path for own in pair]
    return [lenient_build(header, versions.libraries[age], macros) for age, header in zip(AGES, headers, strict=True)]


def _with_preconditions(pair: _Pair, defines: Defines, versions: Versions) -> Build | None:
    """The old version's, with those of its own header and of the changed ones."""
    header, library = pair[0].variant.function.path, versions.libraries["old"]
    paths = {header, *(path for path in versions.changed_paths if versions.age_of(path) == "old")}
    insertions = preconditions(versions.sources[path] for path in paths)
    macros = defines_of(defines) | AS_PRECONDITIONS
    return lenient_build(header, library, macros, insertions) if insertions else None


def _proofs(
    builds: Sequence[Build], guarded: Build | None, chip: Chip, waits: Waits | None, functions: Sequence[_Calls]
) -> list[_Proof]:
    """One for each function. `guarded` takes the old build's place for those that have no proof without it."""
    old_calls, new_calls = ([call[side] for own in functions for call in own] for side in range(len(AGES)))
    starts = list(accumulate(map(len, functions), initial=0))
    numbers = [range(start, stop) for start, stop in pairwise(starts)]
    olds, news = Programs(builds[0], chip, old_calls, 0), Programs(builds[1], chip, new_calls, 1)
    try:
        proofs = [_proof(olds, news, own, waits, _parting) for own in numbers]
    except UnsupportedError as error:
        raise InputError(str(error)) from None
    if guarded:
        olds = Programs(guarded, chip, old_calls, 0)
        with suppress(InputError, UnsupportedError):
            for at, own in enumerate(numbers):
                if proofs[at].doubt and not (second := _proof(olds, news, own, waits, repr)).doubt:
                    proofs[at] = second
    return proofs


def _proof(olds: Programs, news: Programs, numbers: range, waits: Waits | None, tell: _Tell) -> _Proof:
    """`tell` words a divergence. Its source lines take long to read."""
    allowances: set[str] = set()
    for programs in _fillings(olds, news):
        lockstep = Lockstep(Budget(_STEPS), waits)
        if doubt := next(filter(None, (_doubt(lockstep, programs, number, tell) for number in numbers)), ""):
            return _Proof(doubt)
        if lockstep.has_refusals and not lockstep.has_returned:
            return _Proof("the old version's assertions refuse every call")
        allowances.update([_VALID_CALLS] * lockstep.has_refusals, [_ADDED_WAITS] * lockstep.has_added_waits)
    return _Proof("", frozenset(allowances))


def _fillings(olds: Programs, news: Programs) -> Iterator[tuple[Linked, Linked]]:
    """With ones in unset variables; then with zeros, if that gives other code."""
    yield (first := (olds.with_ones, news.with_ones))
    if (second := (olds.twin(), news.twin())) != first:
        yield second


def _doubt(lockstep: Lockstep, programs: tuple[Linked, Linked], number: int, tell: _Tell) -> str:
    old, new = (program.entries[number] for program in programs)
    if isinstance(old, str) or isinstance(new, str):
        return str(old if isinstance(old, str) else new)
    try:
        lockstep.prove(programs, (old, new))
    except UnsupportedError as error:
        return str(error)
    except Divergence as divergence:
        return tell(divergence)
    return ""


def _parting(divergence: Divergence) -> str:
    stacks = [hart.program.stack_at([hart.pc, *hart.calls]) for hart in reversed(divergence.harts)]
    places = [str(stack[0]) for stack in stacks if stack]
    return f"the versions may part at {' and '.join(places) or 'their ends'}"
