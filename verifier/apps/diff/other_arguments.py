"""An edit that leaves an entry's instructions as they were may still alter those for other arguments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace as changed

import msgspec
from msgspec.structs import replace

from verifier.apps.building import built, differ
from verifier.apps.cpp.tokens import lex
from verifier.apps.diff.accounting import PROPERTY
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.frontend.compute.build import ComputeProgram
from verifier.run.runner import Runner

_NUMBER = re.compile(r"(0x[\da-f]+|0|[1-9]\d*)([ul]*)", re.IGNORECASE)
_ADVICE = 'Add an entry for that call, or waive the file: [diff] waive = ["PATH"], or --waive for two files'
_Pair = tuple[Subject, Subject]  # Old and new.


def unlisted_differences(edited: Sequence[_Pair], listed: Sequence[_Pair], runner: Runner) -> Iterator[Result]:
    """Each number of a call is raised by one. `edited` are entries that run changed code, and issue the same."""
    known = {_identity(new) for _, new in listed}
    varied = [
        (_with_call(old, call), _with_call(new, call))
        for old, new in edited
        if _can_be_varied(old, new)
        for call in _with_other_numbers(new.build.call)
        if _identity(_with_call(new, call)) not in known
    ]
    olds = built([old for old, _ in varied], changed(runner, use_cache=False))
    news = built([new for _, new in varied], runner)
    parted = [wanted for (_, wanted), old, new in zip(varied, olds, news, strict=True) if _have_parted(old, new)]
    for new, *_ in grouped(parted, lambda new: (new.build.origin, new.chip.name)).values():
        reason = f"its own instructions are as before, but those of `{new.build.call.strip()}` are not. {_ADVICE}"
        yield Job(kernel=new.kernel, chip=new.chip.name, format=new.format).result(PROPERTY, "unknown", reason=reason)


def _have_parted(old: Subject | InputError, new: Subject | InputError) -> bool:
    """A call that the old version refuses is nobody's."""
    if isinstance(old, InputError) or not old.program:
        return False
    return isinstance(new, InputError) or differ(old, new)


def _can_be_varied(old: Subject, new: Subject) -> bool:
    is_compiled = not (new.build.elf or isinstance(new.program, ComputeProgram))
    return is_compiled and old.build.call == new.build.call


def _with_other_numbers(call: str) -> Iterator[str]:
    for token in lex(call).code:
        if number := _NUMBER.fullmatch(token.text):
            yield f"{call[: token.start]}{int(number[1], 0) + 1}{number[2]}{call[token.end :]}"


def _with_call(entry: Subject, call: str) -> Subject:
    return replace(entry, build=replace(entry.build, call=call), program=None)


def _identity(entry: Subject) -> bytes:
    """Equal for two entries that build the same, however their calls are spaced."""
    call = " ".join(token.text for token in lex(entry.build.call).code)
    return msgspec.msgpack.encode((entry.chip.name, replace(entry.build, origin="", call=call)))
