"""What a worker process is asked to do."""

import gc
import time
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from verifier.base import store
from verifier.base.errors import InputError, UnsupportedError
from verifier.base.options import Options
from verifier.base.paths import PACKAGE
from verifier.base.program import Program
from verifier.base.results import Result
from verifier.checking.job import Job
from verifier.chip.description import Chip
from verifier.frontend import Build, build_program
from verifier.frontend.compute.build import ComputeBuild
from verifier.frontend.compute.driver import build_threads

Work = tuple[Job, Mapping[str, Any]]  # With the findings of the sweeps that it has asked for.
Outcome = list[Result] | Exception  # The exception asks for a sweep.
_DECIDING = ("z3-solver", "numpy", "hypothesis", "llvmlite", "scipy", "python-flint")
_BATCH_SECONDS = 15
_TERMS_KEPT = 250_000  # The next job is often the same kernel on another chip, which then finds its graph built.


@cache
def engine_digest() -> str:
    """Changes with any line of the package, and with the libraries that decide verdicts."""
    versions = [version(name).encode() for name in _DECIDING]
    files = sorted(path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(PACKAGE / "data"))
    return store.digest(*versions, *[path.read_bytes() for path in files])


def compile_subject(build: Build, chip: Chip, use_cache: bool) -> dict[str, Program | str]:
    try:
        if isinstance(build, ComputeBuild):
            return {"program": build_threads(build, chip, use_cache=use_cache)}
        return {"program": build_program(build, chip, use_cache=use_cache)}
    except UnsupportedError as error:
        return {"unsupported": str(error)}


def load_engine() -> None:
    """Once, before workers fork. A cached run needs none of it."""
    import verifier.checking.checker  # noqa: F401

    engine_digest()


def require_same_engine(client_digest: str) -> None:
    if client_digest != engine_digest():
        raise InputError(f"a worker has another release of tensix-verify, or of one of {', '.join(_DECIDING)}")


def run_jobs(work: Sequence[Work], options: Options, client_digest: str) -> list[Outcome]:
    """Those of the first jobs. If they are slow, the others are better off on workers of their own."""
    from verifier.decide.sweep.sweep import SweepNeededError

    outcomes: list[Outcome] = []
    deadline = time.monotonic() + _BATCH_SECONDS
    for job, sweeps in work:
        if time.monotonic() > deadline:
            break
        try:
            outcomes.append(run_job(job, options, sweeps, client_digest))
        except SweepNeededError as need:
            outcomes.append(need)
    return outcomes


def run_job(job: Job, options: Options, sweeps: Mapping[str, Any], client_digest: str) -> list[Result]:
    """Raises SweepNeededError for a long sweep whose findings are not among `sweeps`."""
    from verifier.decide.sweep.sweep import delegating
    from verifier.terms import forget

    require_same_engine(client_digest)
    gc.disable()  # Terms form no cycles, and there are so many that collecting would take a third of the time.
    try:
        with delegating(sweeps):
            return job.run(options)
    finally:
        forget(beyond=_TERMS_KEPT)
        gc.enable()
