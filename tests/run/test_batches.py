from verifier.base.paths import PACKAGE
from verifier.run.batches import batches
from verifier.run.kernel_jobs import jobs
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted

MANIFEST = Manifest(PACKAGE.parent / "kernels/max_pool/verify.toml")
NAMES = "max_pool_9", "max_pool_32", "max_pool_9_fast", "max_pool_32_fast"
JOBS = dict(enumerate(job for name in NAMES for job in jobs(MANIFEST, name, Wanted())))


def kernels(workers):
    found = batches(JOBS, workers)
    assert sorted(number for batch in found for number in batch) == list(JOBS)
    return [{(JOBS[number].kernel, JOBS[number].format) for number in batch} for batch in found]


def test_a_kernel_stays_with_its_reference():
    assert [{name for name, _ in batch} for batch in kernels(2)] == [{*NAMES[::2]}, {*NAMES[1::2]}]


def test_more_workers_get_smaller_batches():
    assert [len({format for _, format in batch}) for batch in kernels(4)] == [1] * 4
    assert len(kernels(16)) == len(JOBS)
