"""An edit that leaves an entry's instructions as they were may still alter those for other arguments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace as changed

from msgspec.structs import replace

from verifier.apps.building import built, differ
from verifier.apps.cpp.tokens import lex
from verifier.apps.diff.accounting import PROPERTY
from verifier.base.grouping import grouped
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.frontend.compute.build import ComputeProgram
from verifier.run.runner import Runner

_MOST_NUMBERS = 8  # Of one call.
_ADVICE = 'Add an entry for that call, or waive the file in the manifest: [diff] waive = ["PATH"]'
_Pair = tuple[Subject, Subject]  # Old and new.


def unlisted_differences(edited: Sequence[_Pair], listed: Sequence[_Pair], runner: Runner) -> Iterator[Result]:
    """Each number of a call is raised by one. `edited` are entries that run changed code, and issue the same."""
    known = {(new.build.source, _words(new.build.call)) for _, new in listed}
    alike = [(old, new) for old, new in edited if _can_be_varied(old, new)]
    firsts = [own[0] for own in grouped(alike, lambda pair: (pair[1].build.origin, pair[1].chip.name)).values()]
    varied = [
        (_with_call(old, call), _with_call(new, call))
        for old, new in firsts
        for call in list(_with_other_numbers(new.build.call))[:_MOST_NUMBERS]
        if (new.build.source, _words(call)) not in known
    ]
    olds = built([old for old, _ in varied], changed(runner, use_cache=False))
    pairs = zip(olds, built([new for _, new in varied], runner), strict=True)
    # A call that either version refuses is nobody's.
    valid = [(old, new) for old, new in pairs if isinstance(old, Subject) and isinstance(new, Subject)]
    parted = [new for old, new in valid if old.program and new.program and differ(old, new)]
    for new, *_ in grouped(parted, lambda new: (new.build.origin, new.chip.name)).values():
        reason = f"its own instructions are as before, but those of `{new.build.call.strip()}` are not. {_ADVICE}"
        yield Job(kernel=new.kernel, chip=new.chip.name, format=new.format).result(PROPERTY, "unknown", reason=reason)


def _can_be_varied(old: Subject, new: Subject) -> bool:
    is_compiled = not (new.build.elf or isinstance(new.program, ComputeProgram))
    return is_compiled and old.build.call == new.build.call


def _with_other_numbers(call: str) -> Iterator[str]:
    for token in lex(call).code:
        if re.fullmatch(r"0|[1-9]\d*", token.text):
            yield f"{call[: token.start]}{int(token.text) + 1}{call[token.end :]}"


def _with_call(entry: Subject, call: str) -> Subject:
    return replace(entry, build=replace(entry.build, call=call), program=None)


def _words(call: str) -> tuple[str, ...]:
    return tuple(token.text for token in lex(call).code)
