"""Data registers that one entry leaves for another of its file. A comparison does not count those as results."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import is_
from typing import TYPE_CHECKING

from verifier.apps.building import differ
from verifier.apps.diff.accounting import PROPERTY
from verifier.apps.diff.probes import words_in
from verifier.apps.diff.reach import main_file
from verifier.base.errors import UnsupportedError
from verifier.base.grouping import grouped
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.frontend.compute.build import ComputeProgram
from verifier.terms import variables
from verifier.terms.inlining import inline

if TYPE_CHECKING:
    from verifier.machine.machine import Machine


def unchecked_handovers(compared: Sequence[tuple[Subject, Subject]]) -> Iterator[Result]:
    pairs = [(old, new) for old, new in compared if old.program and new.program]
    pairs = [pair for pair in pairs if not isinstance(pair[1].program, ComputeProgram)]
    for near in grouped(pairs, lambda pair: (main_file(pair[1]), pair[1].chip.name)).values():
        altered = [pair for pair in near if differ(*pair)]
        if altered and len({new.kernel for _, new in near}) > 1:
            yield from _doubts(altered, [new for _, new in near])


def _doubts(altered: list[tuple[Subject, Subject]], entries: list[Subject]) -> Iterator[Result]:
    takers = [(entry, names) for entry in entries if (names := _taken(entry))]
    for old, new in altered:
        apart = [(taker, names) for taker, names in takers if not _are_joined(new, taker, entries)]
        left = _left_otherwise(old, new, {name for _, names in apart for name in names})
        if found := next(((taker, min(names & left)) for taker, names in apart if names & left), None):
            reason = (
                f"it leaves another value in {found[1]}, which {found[0].kernel} reads. Add an entry that calls both"
            )
            job = Job(kernel=new.kernel, chip=new.chip.name, format=new.format)
            yield job.result(PROPERTY, "unknown", reason=reason)


def _are_joined(one: Subject, other: Subject, entries: list[Subject]) -> bool:
    both = _functions(one) | _functions(other)
    return any(both <= _functions(entry) for entry in entries)


def _functions(entry: Subject) -> set[str]:
    return {frame.function for word in words_in(entry.program) for frame in word.stack} if entry.program else set()


def _taken(entry: Subject) -> set[str]:
    """The registers that it finds as they are, and whose values get into Dst."""
    with suppress(UnsupportedError):  # The comparison reports it.
        before, after = _around_a_call(entry)
        read = set(variables(after.dst.cells().values()))
        return {name for name, terms in before.data().items() if not read.isdisjoint(terms)}
    return set()


def _left_otherwise(old: Subject, new: Subject, names: set[str]) -> set[str]:
    with suppress(UnsupportedError):
        ours, theirs = (_around_a_call(subject)[1].data() if names else {} for subject in (old, new))
        return {name for name in names if not all(map(is_, inline(ours[name]), inline(theirs[name])))}
    return set()


def _around_a_call(entry: Subject) -> tuple["Machine", "Machine"]:
    from verifier.checking.launcher import Launcher, entry_machine  # A cached run needs none of the engine.

    launcher, before = Launcher(entry), entry_machine(entry)
    launcher.prepare(after := before.fork(), 0)
    launcher.call(after, 0)
    return before, after
