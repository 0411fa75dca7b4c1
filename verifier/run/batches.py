"""Which jobs go to one worker together, since it keeps the runs and proofs that they share."""

from collections.abc import Callable, Hashable, Mapping

from verifier.checking.job import Job, Subject

# From the most sharing to the least: a source's kernel on all chips in all formats, or in one format.
_KINSHIPS: tuple[Callable[[Subject], Hashable], ...] = (
    lambda subject: (subject.build.folder, subject.build.source, subject.kernel),
    lambda subject: (subject.build.folder, subject.build.source, subject.kernel, subject.format),
)
_SLACK = 1.25  # How much more than a worker's fair share one batch may be.


def batches(jobs: Mapping[int, Job], workers: int) -> list[list[int]]:
    """The numbers of the jobs, the largest batch first."""
    sizes = {number: _size(job) for number, job in jobs.items()}

    def size(batch: list[int]) -> int:
        return sum(sizes[number] for number in batch)

    for kinship in _KINSHIPS:
        found = sorted(_related(jobs, kinship), key=size, reverse=True)
        if len(found) >= workers and size(found[0]) <= _SLACK * sum(sizes.values()) / workers:
            return found
    return [[number] for number in jobs]


def _related(jobs: Mapping[int, Job], kinship: Callable[[Subject], Hashable]) -> list[list[int]]:
    found: list[list[int]] = []
    batch_of: dict[Hashable, list[int]] = {}
    for number, job in jobs.items():
        kin = list(map(kinship, job.subjects.values()))
        batch = next((batch_of[key] for key in kin if key in batch_of), [])
        if not batch:
            found.append(batch)
        batch.append(number)
        batch_of |= dict.fromkeys(kin, batch)
    return found


def _size(job: Job) -> int:
    """A guess at its work."""
    return 1 + sum(len(call) for subject in job.subjects.values() if subject.program for call in subject.program.calls)
