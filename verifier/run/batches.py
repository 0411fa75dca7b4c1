"""Which jobs go to one worker together, since it keeps the runs and proofs that they share."""

from collections.abc import Hashable, Mapping

from verifier.checking.job import Job

_BATCHES_A_WORKER = 4  # With fewer, workers would wait for the last one.


def batches(jobs: Mapping[int, Job], workers: int) -> list[list[int]]:
    """The numbers of the jobs. Those that have a kernel in common, in one format, are in one batch."""
    found: list[tuple[set[Hashable], list[int]]] = []
    for number, job in jobs.items():
        kernels: set[Hashable] = {(job.manifest, each.kernel, each.format) for each in job.subjects.values()}
        if batch := next((batch for batch in reversed(found) if not kernels.isdisjoint(batch[0])), None):
            batch[0].update(kernels)
            batch[1].append(number)
        else:
            found.append((kernels, [number]))
    if len(found) < _BATCHES_A_WORKER * workers:
        return [[number] for number in jobs]
    return [numbers for _, numbers in found]
