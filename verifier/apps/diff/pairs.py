"""One version of a header against another."""

from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from verifier.base.errors import blaming
from verifier.base.results import FORMAT, Report
from verifier.base.saved import Run
from verifier.checking.job import Job, Subject
from verifier.frontend import Build
from verifier.frontend.trees import tree_holding
from verifier.run.kernel_jobs import KernelJob, as_reference, same_chunks
from verifier.run.manifest import NAME, Manifest
from verifier.run.runner import Runner


class FilePair(Struct, frozen=True):
    """Two versions of a kernel, each as the keys of a manifest entry. Paths start from `folder`."""

    folder: str
    old: dict[str, Any]
    new: dict[str, Any]


def file_pair(old: Path, new: Path, keys: dict[str, Any], old_keys: dict[str, Any]) -> FilePair:
    """`old_keys` are those in which the old version differs."""
    old_home, new_home = (tree_holding(path.resolve()) for path in (old, new))
    if old_home and new_home and old_home != new_home and "tree" not in old_keys:
        # Under one tree, two wrappers would include the same kernel and always agree.
        keys, old_keys = keys | {"tree": new_home}, old_keys | {"tree": old_home}
    keys = {"tree": new_home or old_home} | keys
    sources = [{"source": str(path.absolute())} for path in (old, new)]
    return FilePair(str(Path.cwd()), keys | old_keys | sources[0], keys | sources[1])


class _CommandLine(Manifest):
    def place(self, name: str, section: str = "kernel") -> str:
        return str(self.sections[section][name]["source"])


def comparison(job: Job, old: Subject, new: Subject) -> Job:
    return KernelJob(
        kernel=job.kernel,
        chip=job.chip,
        format=job.format,
        manifest=job.manifest,
        # Hazards are held against the old version's, so that a known one hides no new one.
        known={name: note for name, note in job.known.items() if name == "frame"},
        regressions=job.regressions,
        subjects=same_chunks(
            {"kernel": replace(new, kernel="new"), "equivalent": as_reference(replace(old, kernel="old"), new)}
        ),
        comparison_only=True,
    )


def pair_jobs(pair: FilePair) -> list[Job]:
    manifest = _CommandLine(Path(pair.folder, NAME), {"kernel": {"old": pair.old, "new": pair.new}})
    jobs = []
    with blaming(manifest.place("new")):
        entry = manifest.entry("new")
        for chip, format in ((chip, format) for chip in entry.chips for format in entry.formats):
            old, new = (manifest.subject(side, chip, format) for side in ("old", "new"))
            old, new = (replace(a, build=_in_its_own_checkout(a.build, b.build)) for a, b in ((old, new), (new, old)))
            jobs.append(comparison(Job(kernel=Path(entry.source).stem, chip=new.chip.name, format=format), old, new))
    return jobs


def _in_its_own_checkout(own: Build, twin: Build) -> Build:
    """If a file lies below another folder as its twin does below this one, it includes from there first."""
    here, (own_file, twin_file) = twin.path("."), (build.path(build.source) for build in (own, twin))
    below = twin_file.relative_to(here).parts if twin_file.is_relative_to(here) else ()
    if not below or own_file.parts[-len(below) :] != below:
        return own
    paths = {
        key: str(own.path(name))
        for key in ("tree", "compiler")
        if (name := getattr(own, key)) and own.path(name).exists()
    }
    includes = (*(str(own.path(name)) for name in own.includes), str(here))
    return replace(own, folder=str(own_file.parents[len(below) - 1]), includes=includes, **paths)


def diff_files(pair: FilePair, runner: Runner) -> Run:
    old, new = (keys.get("tree") or "no tree" for keys in (pair.old, pair.new))
    notes = [f"The old version is built with {old}, the new with {new}."] if old != new else []
    return Run(Report(FORMAT, runner.run(pair_jobs(pair)), notes), "diff", to_builtins(pair))
