"""Turns manifests into the jobs that a user selected."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.pool2d import job as pool_job
from verifier.apps.pool2d.selection import job as selection_job
from verifier.base.accepted import Pin, load_pins
from verifier.base.errors import InputError, blaming, require_known, unknown_name
from verifier.base.saved import Saved, regressions
from verifier.checking.job import Job
from verifier.chip.loading import chip_names
from verifier.run import compute_jobs, kernel_jobs, sequence_jobs
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted

# What plans one table of each kind.
_PLANNERS = {
    "kernel": kernel_jobs.jobs,
    "compute": compute_jobs.jobs,
    "sequence": sequence_jobs.jobs,
    "pool": pool_job.jobs,
    "selection": selection_job.jobs,
}


def manifest_jobs(manifest: Manifest, wanted: Wanted) -> list[Job]:
    """Every table is checked for errors, whether it is selected or not."""
    saved, pins = regressions(manifest.folder), load_pins(manifest.path)
    _refuse_orphans(manifest, saved)
    jobs: list[Job] = []
    for section, tables in manifest.sections.items():
        for name in tables:
            with blaming(manifest.place(name, section)):
                planned = _PLANNERS[section](manifest, name, wanted)
            cases = [case for case in saved.values() if case.kernel == name]
            jobs += [_with_stored(job, manifest, cases, pins) for job in planned]
    return [job for job in jobs if wanted.kernel(job.kernel) and wanted.chip(job.chip)]


def _refuse_orphans(manifest: Manifest, saved: dict[Path, Saved]) -> None:
    """A regression whose kernel was renamed or removed would guard nothing. Another manifest may share the folder."""
    names = [name for tables in manifest.sections.values() for name in tables]
    for path, case in saved.items():
        if Path(case.manifest or manifest.path).name == manifest.path.name:
            require_known("kernel", [case.kernel], names, f"{path}: edit or delete this saved counterexample")


def _with_stored(job: Job, manifest: Manifest, cases: list[Saved], pins: list[Pin]) -> Job:
    """With what lies beside its manifest: saved counterexamples and accepted findings."""
    own = [pin for pin in pins if pin.finding()[:3] == (job.kernel, job.chip, job.format)]
    return replace(
        job,
        manifest=str(manifest.path),
        regressions=[case.inputs for case in cases],
        saved_calls=max((case.calls() for case in cases), default=0),
        accepted={pin.property: pin.fingerprint for pin in own},
    )


def plan(manifests: Sequence[Manifest], wanted: Wanted) -> list[Job]:
    """An empty selection is an error, and so is a chip or pattern that selects nothing."""
    jobs = [job for manifest in manifests for job in manifest_jobs(manifest, wanted)]
    known_chips = {*chip_names(manifest.folder for manifest in manifests), *(job.chip for job in jobs)}
    require_known("chip", wanted.chips, known_chips)
    names = [name for manifest in manifests for tables in manifest.sections.values() for name in tables]
    for pattern in wanted.patterns:
        if not any(map(Wanted(patterns=[pattern]).kernel, names)):
            raise InputError(f"{_listed(manifests)}: {unknown_name('kernel', pattern, set(names))}")
    if not jobs:
        raise InputError(f"{_listed(manifests)}: no selected kernel is for {' or '.join(wanted.chips)}")
    return jobs


def _listed(manifests: Iterable[Manifest]) -> str:
    return ", ".join(str(manifest.path) for manifest in manifests)
