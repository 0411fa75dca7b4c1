"""Runs guessed entries on the chip models."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, repeat

from msgspec import structs

from verifier.apps.building import built, worker_count
from verifier.apps.diff.checkout.doubts import doubted
from verifier.apps.diff.checkout.entries import Entry
from verifier.apps.diff.earlier import vetted
from verifier.apps.diff.pairs import comparison
from verifier.apps.diff.revisions import Snapshot
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.run.kernel_jobs import KernelJob
from verifier.run.runner import Runner

MOST_ENTRIES = 64  # For one kernel on one chip.
_BATCH = 2  # For each worker.
_TIMEOUTS = 4  # No batch starts after so many times the limit for one proof; or after one, if something is refuted.


@dataclass
class Outcome:
    results: list[Result] = field(default_factory=list)
    compared: list[tuple[Entry, Subject, Subject]] = field(default_factory=list)  # With its old version and its new.
    refuted: list[Entry] = field(default_factory=list)

    def pairs_of(self, entries: Sequence[Entry]) -> list[tuple[Subject, Subject]]:
        return [(old, new) for entry, old, new in self.compared if entry in entries]

    def distinct_pairs(self) -> list[tuple[Subject, Subject]]:
        """One for each chip's calls, in the first format that ran, under its entry's name."""
        alike = grouped(self.compared, lambda each: (each[0].chip, each[0].name))
        return [(old, structs.replace(new, kernel=entry.name)) for (entry, old, new), *_ in alike.values()]


def run_entries(
    kernels: Sequence[Sequence[Entry]],
    then: Snapshot,
    runner: Runner,
    lendable: Callable[[Entry], range],
    *,
    is_refuted: bool,
) -> Outcome:
    """The kernels take turns. One stops once it is refuted, and all stop once the time is up.

    `is_refuted` says that something else already is. Other changed code may set an entry's `lendable` registers.
    """
    outcome, waiting = Outcome(), [list(own[:MOST_ENTRIES]) for own in kernels]
    started, turns = time.monotonic(), _turns(waiting)
    full = _BATCH * worker_count(runner)
    sizes = chain([min(len(kernels), full)], repeat(full))  # A kernel's first entry often settles it.
    while batch := list(islice(turns, next(sizes))):
        planned = jobs([entry for _, entry in batch], then, runner)
        found = iter(runner.run_each([job for job in planned if isinstance(job, Job)]))
        for (own, entry), job in zip(batch, planned, strict=True):
            results = [job] if isinstance(job, Result) else next(found)
            if isinstance(job, Job):
                results = [doubted(result, job, runner, lendable(entry)) for result in results]
            outcome.results += results
            if isinstance(job, Job) and entry.old:
                outcome.compared.append((entry, job.subjects["equivalent"], job.subjects["kernel"]))
            if any(result.status() == 1 for result in results):
                outcome.refuted.append(entry)
            if any(result.status() == 1 and result.property == "equivalent" for result in results):
                own.clear()
        seconds = runner.options.timeout * (1 if is_refuted or outcome.refuted else _TIMEOUTS)
        if time.monotonic() - started > seconds:
            break
    for entries, late in zip(kernels, waiting, strict=True):
        if (left := late + list(entries[MOST_ENTRIES:])) and not any(entry in entries for entry in outcome.refuted):
            limit = f"{seconds:g} s, which grows with --timeout" if late else MOST_ENTRIES
            reason = f"{len(left)} more of this kernel's variants were not run, past the limit of {limit}"
            outcome.results.append(_job(left[0]).result("equivalent", "unknown", reason=reason))
    return outcome


def _turns(waiting: list[list[Entry]]) -> Iterator[tuple[list[Entry], Entry]]:
    while any(waiting):
        yield from ((own, own.pop(0)) for own in waiting if own)


def jobs(entries: Sequence[Entry], then: Snapshot, runner: Runner) -> list[Job | Result]:
    """A guess that does not build is no fault of the user's, so it gets a result in place of an error."""
    news = built([entry.subject("new", then) for entry in entries], runner)
    olds = iter(built([e.subject("old", then) for e in entries if e.old], replace(runner, use_cache=False)))
    planned: list[Job | Result] = []
    for entry, new in zip(entries, news, strict=True):
        job, old = _job(entry), next(olds) if entry.old else None
        if isinstance(new, InputError) or isinstance(old, InputError):
            reason = f"the guessed call does not build: {new if isinstance(new, InputError) else old}"
            planned.append(job.result("equivalent" if old else "hazard-free", "unsupported", reason=reason))
        elif any(each and each.program and each.program.is_idle for each in (old, new)):
            reason = "the guessed call issues no instruction in one of the versions"
            planned.append(job.result("equivalent" if old else "hazard-free", "unsupported", reason=reason))
        elif old:
            planned.append(comparison(job, vetted(old, then, lambda _: False), new))
        else:
            planned.append(KernelJob(kernel=job.kernel, chip=job.chip, format=job.format, subjects={"kernel": new}))
    return planned


def _job(entry: Entry) -> Job:
    return Job(kernel=entry.name, chip=entry.chip, format=entry.format)
