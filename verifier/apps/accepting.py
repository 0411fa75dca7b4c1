"""Pins the findings that manifests list as `known` to today's code."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.planning import manifest_jobs, plan
from verifier.base.accepted import Pin, load_pins, pins_file, save_pins
from verifier.base.errors import require_known
from verifier.base.results import FORMAT, Report, Result
from verifier.base.saved import Run
from verifier.base.text import shorten
from verifier.checking.job import Job
from verifier.run.discovery import find_manifests
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted


def accept_paths(paths: Sequence[Path], wanted: Wanted, runner: Runner) -> Run:
    """Reports the findings that it has pinned, and those that it could not because they are not refuted."""
    manifests = [Manifest(path) for path in find_manifests(paths)]
    jobs = runner.compile([job for job in plan(manifests, wanted) if _to_pin(job)])
    results: list[Result] = []
    pins: dict[str, list[Pin]] = {str(manifest.path): [] for manifest in manifests}
    for job, found in zip(jobs, runner.run_each([replace(job, known={}) for job in jobs]), strict=True):
        by_property = {result.property: result for result in found}
        require_known("property", _to_pin(job), {*by_property, "chips-agree"}, f"{job.manifest}: {job}: `known`")
        for property in filter(by_property.__contains__, _to_pin(job)):
            results.append(replace(by_property[property], known=job.known[property]))
            if results[-1].verdict == "refuted":
                pins[job.manifest].append(Pin(job.kernel, job.chip, job.format, property, job.fingerprint(property)))
    notes = []
    for manifest in manifests:
        new = pins[str(manifest.path)]
        save_pins(manifest.path, [*_still_listed(manifest, new), *new])
        if new:
            notes.append(f"Accepted for today's code. Commit {shorten(str(pins_file(manifest.path)))} with it.")
    nothing = "There is no known finding to accept. One that names its `inputs` needs no pin."
    return Run(Report(FORMAT, results, notes or [nothing]))


def _to_pin(job: Job) -> list[str]:
    """A finding that names its inputs needs no pin."""
    kernel = job.subjects.get("kernel")
    return [property for property in job.known if not (kernel and property in kernel.known_inputs)]


def _still_listed(manifest: Manifest, new: list[Pin]) -> list[Pin]:
    """The earlier pins that this run does not replace, such as those of kernels that it did not select."""
    jobs = manifest_jobs(manifest, Wanted())
    listed = {(job.kernel, job.chip, job.format, property) for job in jobs for property in _to_pin(job)}
    listed -= {pin.finding() for pin in new}
    return [pin for pin in load_pins(manifest.path) if pin.finding() in listed]
