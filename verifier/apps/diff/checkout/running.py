"""Runs guessed entries on the chip models."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from verifier.apps.building import built
from verifier.apps.diff.checkout.entries import Entry
from verifier.apps.diff.earlier import vetted
from verifier.apps.diff.pairs import comparison
from verifier.apps.diff.revisions import Snapshot
from verifier.base.errors import InputError
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.run.kernel_jobs import KernelJob
from verifier.run.runner import Runner

MOST_ENTRIES = 64  # For one kernel on one chip.
_FIRST_ENTRIES = 1


@dataclass
class Outcome:
    results: list[Result] = field(default_factory=list)
    compared: list[tuple[Subject, Subject]] = field(default_factory=list)
    refuted: list[Entry] = field(default_factory=list)


def run_entries(kernels: Sequence[Sequence[Entry]], then: Snapshot, runner: Runner) -> Outcome:
    """Each kernel's entries in growing batches, until one is refuted."""
    outcome, waiting, size = Outcome(), [list(own[:MOST_ENTRIES]) for own in kernels], _FIRST_ENTRIES
    while batch := [(own, entry) for own in waiting for entry in own[:size]]:
        for own in waiting:
            del own[:size]
        planned = jobs([entry for _, entry in batch], then, runner)
        found = iter(runner.run_each([job for job in planned if isinstance(job, Job)]))
        for (own, entry), job in zip(batch, planned, strict=True):
            results = next(found) if isinstance(job, Job) else [job]
            outcome.results += results
            if isinstance(job, Job) and entry.old:
                outcome.compared.append((job.subjects["equivalent"], job.subjects["kernel"]))
            if any(result.status() == 1 for result in results):
                outcome.refuted.append(entry)
            if any(result.status() == 1 and result.property == "equivalent" for result in results):
                own.clear()
        size *= 4
    for entries in kernels:
        if (left := entries[MOST_ENTRIES:]) and not any(entry in entries for entry in outcome.refuted):
            reason = f"{len(left)} more of this kernel's variants differ, past the limit of {MOST_ENTRIES}"
            outcome.results.append(_job(left[0]).result("equivalent", "unknown", reason=reason))
    return outcome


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
        elif old:
            planned.append(comparison(job, vetted(old, then, lambda _: False), new))
        else:
            planned.append(KernelJob(kernel=job.kernel, chip=job.chip, format=job.format, subjects={"kernel": new}))
    return planned


def _job(entry: Entry) -> Job:
    return Job(kernel=entry.name, chip=entry.chip, format=entry.format)
