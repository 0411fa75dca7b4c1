"""Turns manifests into the jobs that a user selected."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import import_module

from msgspec.structs import replace

from verifier.errors import InputError, require_known, unknown_name
from verifier.jobs import Job
from verifier.machine.descriptions import chip_names
from verifier.manifest import SECTIONS, Manifest, blaming
from verifier.saved import regressions


@dataclass(frozen=True)
class Wanted:
    chips: Sequence[str] = ()  # None means all.
    patterns: Sequence[str] = ()

    def chip(self, name: str) -> bool:
        return not self.chips or name in self.chips

    def kernel(self, name: str) -> bool:
        """A pattern is a part of the name, or a glob for all of it."""
        return not self.patterns or any(pattern in name or fnmatchcase(name, pattern) for pattern in self.patterns)


def manifest_jobs(manifest: Manifest, wanted: Wanted) -> list[Job]:
    """Every table is checked for errors, whether it is selected or not."""
    saved = regressions(manifest.folder)
    jobs: list[Job] = []
    for section, tables in manifest.sections.items():
        for name in tables:
            with blaming(manifest.place(name, section)):
                planned = import_module(SECTIONS[section]).jobs(manifest, name, wanted)
            inputs = [case.inputs for case in saved if case.kernel == name]
            jobs += [replace(job, manifest=str(manifest.path), regressions=inputs) for job in planned]
    return [job for job in jobs if wanted.kernel(job.kernel) and wanted.chip(job.chip)]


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
