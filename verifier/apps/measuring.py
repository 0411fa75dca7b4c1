"""Measures the errors of the kernels whose specs bound them, and judges nothing."""

from collections.abc import Sequence
from dataclasses import replace as changed

import numpy as np
from msgspec.structs import replace

from verifier.base.errors import InputError
from verifier.base.profiles import ACCURACY
from verifier.base.results import Result
from verifier.checking.job import Job
from verifier.run.kernel_jobs import KernelJob
from verifier.run.runner import Runner
from verifier.terms.operators import Batch


def measure(jobs: Sequence[Job], runner: Runner) -> tuple[list[Result], str]:
    """With the errors of the kernels that do not compile."""
    chosen = [
        replace(job, subjects={"kernel": replace(job.subjects["kernel"], known_inputs={})}, known={}, regressions=[])
        for job in jobs
        if isinstance(job, KernelJob) and (spec := job.subjects["kernel"].spec) and ".approximates(" in spec.text
    ]
    measuring = changed(runner, options=replace(runner.options, measure_only=True, keep_outputs=True))
    results, errors = measuring.run_buildable(chosen)
    if not results and not errors:
        raise InputError("no selected kernel has the spec `function`, or another that bounds an error")
    return results, errors


def has_run(result: Result) -> bool:
    """Whether it has all the figures that can be had. Where there are too many inputs, those of a search."""
    return result.profile is not None and not result.profile.ran_out_of_time


def outputs(result: Result) -> Batch | None:
    """The result's bits for the inputs 0 to 65,535, if those are all."""
    data = result.profile.outputs if result.profile and result.property == ACCURACY else b""
    return np.frombuffer(data, f"<u{len(data) >> 16}") if data else None
