"""Runs a saved counterexample on today's source."""

from dataclasses import replace as changed
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import convert
from msgspec.structs import replace

from verifier.apps.diff.base import Base, base_jobs
from verifier.apps.diff.pairs import FilePair, pair_jobs
from verifier.apps.planning import manifest_jobs
from verifier.apps.pool2d.selection.request import Request
from verifier.base import saved
from verifier.base.errors import InputError, blaming, require_known
from verifier.base.results import FORMAT, Report
from verifier.checking.job import Job, Subject
from verifier.run.kernel_jobs import KernelJob
from verifier.run.manifest import NAME, Manifest
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted

if TYPE_CHECKING:
    from verifier.spec.claims import Place


def replay_file(file: Path, runner: Runner, manifest: Path | None = None) -> saved.Run:
    """The one result is `refuted` if the input still fails, and `tested` if it no longer does."""
    case = saved.load(file)
    with blaming(file):
        jobs = [job for job in _jobs(case, file, manifest) if is_for(case, job)]
        if not jobs:
            raise InputError(f"there is no longer a kernel '{case.kernel}' for {case.chip} in {case.number_format}")
        if isinstance(jobs[0], KernelJob) and jobs[0].subjects["kernel"].spec:
            names = {place.name for place in declared_places(jobs[0].subjects["kernel"], case)}
            require_known("input", [v.name for v in case.inputs if v.cell], names, "the spec no longer fits it")
    jobs = [replace(job, regressions=[case.inputs], saved_calls=case.calls(), known={}) for job in jobs]
    results = changed(runner, options=replace(runner.options, only="replay")).run(jobs)
    require_known("property", [case.property], {result.property for result in results}, file)
    found = [result for result in results if result.property == case.property]
    notes = ["This input no longer fails."] if found[0].verdict == "tested" else []
    return saved.Run(Report(FORMAT, found, notes), case.command, case.arguments)


def is_for(case: saved.Saved, job: Job) -> bool:
    return (job.kernel, job.chip, job.format) == (case.kernel, case.chip, case.number_format)


def declared_places(subject: Subject, case: saved.Saved) -> list["Place"]:
    """Where the subject's inputs lie, in the chunk of a saved case."""
    from verifier.checking.execution import Execution, with_faces  # Other commands need none of the engine.
    from verifier.checking.launcher import entry_machine

    chunk = min(case.chunk or 0, subject.build.chunks - 1)
    return list(Execution(with_faces(subject), entry_machine(subject), chunk).kernel.problem.inputs.values())


def _jobs(case: saved.Saved, file: Path, manifest: Path | None) -> list[Job]:
    if case.command == "pool":
        return [convert(case.arguments, Request).job()]
    if case.command == "diff" and "base" in case.arguments:
        return base_jobs(convert(case.arguments, Base), case.kernel, Runner())
    if case.command == "diff":
        return pair_jobs(convert(case.arguments, FilePair))
    return manifest_jobs(Manifest(manifest_of(case, file, manifest)), Wanted())


def manifest_of(case: saved.Saved, file: Path, manifest: Path | None = None) -> Path:
    beside = [file.absolute().parent.with_name(NAME)] if file.absolute().parent.name == saved.REGRESSIONS else []
    places = [manifest] if manifest else [*beside, Path(case.manifest), Path(case.relative_manifest)]
    for place in filter(Path.is_file, places):
        return place.absolute()
    raise InputError(f"its manifest is not at {manifest or case.manifest}; name it with --manifest")
