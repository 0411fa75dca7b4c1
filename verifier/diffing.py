"""Holds kernels against earlier versions of themselves."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from verifier.errors import InputError
from verifier.frontend import Build, resolve_source
from verifier.frontend.trees import tree_holding
from verifier.jobs import Job, Subject
from verifier.kernel_job import KernelJob, as_reference, same_chunks
from verifier.manifest import NAME, Manifest, blaming, find_manifests, manifests_below
from verifier.planning import Wanted, plan
from verifier.results import FORMAT, Report
from verifier.revisions import Snapshot, commit_of, repository, snapshot
from verifier.runner import Runner

Key = tuple[Path, str, str, str]  # Manifest, kernel, chip, format.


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


def _comparison(job: Job, old: Subject, new: Subject) -> Job:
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
            jobs.append(_comparison(Job(kernel=Path(entry.source).stem, chip=new.chip.name, format=format), old, new))
    return jobs


def diff_files(pair: FilePair, runner: Runner) -> Report:
    old, new = (keys.get("tree") or "no tree" for keys in (pair.old, pair.new))
    notes = [f"The old version is built with {old}, the new with {new}."] * (old != new)
    return Report(FORMAT, runner.run(pair_jobs(pair)), notes)


def diff_base(base: str, paths: Sequence[Path], wanted: Wanted, runner: Runner) -> Report:
    jobs, notes = base_jobs(base, paths, wanted, runner)
    return Report(FORMAT, runner.run(jobs), notes)


def base_arguments(base: str, paths: Sequence[Path]) -> dict[str, Any]:
    """What a saved counterexample needs to find the same two versions again."""
    return {"base": commit_of(repository(paths[0]), base), "paths": [str(path.absolute()) for path in paths]}


def base_jobs(base: str, paths: Sequence[Path], wanted: Wanted, runner: Runner) -> tuple[list[Job], list[str]]:
    """A comparison for each kernel that the revision has too, a full check for each new one, and what came and went."""
    planned = plan([Manifest(path) for path in find_manifests(paths)], wanted)
    current = {(Path(j.manifest).resolve(), j.kernel, j.chip, j.format): j for j in planned if isinstance(j, KernelJob)}
    if not current:
        raise InputError("no [kernel.NAME] table is selected, so there is nothing to compare")
    tops = {repository(path) for path in paths}
    if len(tops) > 1:
        raise InputError(f"the paths lie in different repositories: {', '.join(map(str, sorted(tops)))}")
    top = tops.pop()
    with snapshot(top, commit_of(top, base)) as then:
        try:
            earlier = dict(_subjects(then, paths, wanted))
            borrowed = dict(_on_old_sources(current, then, runner))
            earlier |= borrowed
            kept = [key for key in current if key in earlier]
            pairs = [_comparison(current[key], earlier[key], current[key].subjects["kernel"]) for key in kept]
            # The old side is built now, while its files exist, and is of no use to a later run.
            olds = [replace(job, subjects={"equivalent": job.subjects["equivalent"]}) for job in pairs]
            built = changed(runner, use_cache=False).compile(olds)
        except InputError as error:
            raise InputError(str(error).replace(f"{then.copy}/", f"{base}:")) from None
    compared = {
        key: replace(job, subjects=job.subjects | old.subjects)
        for key, job, old in zip(kept, pairs, built, strict=True)
    }
    notes = [
        *_listed(f"no manifest at {base}, so today's entry ran on the old sources", list(borrowed)),
        *_listed(f"new since {base}, so checked in full", [key for key in current if key not in earlier]),
        *_listed(f"removed since {base}", [key for key in earlier if key not in current]),
    ]
    return list((current | compared).values()), notes


def _subjects(then: Snapshot, paths: Sequence[Path], wanted: Wanted) -> Iterator[tuple[Key, Subject]]:
    for file in (file for path in paths for file in manifests_below(then.then(path))):
        manifest = Manifest(file)
        for name in filter(wanted.kernel, manifest.sections.get("kernel", ())):
            with blaming(manifest.place(name)):
                for chip in manifest.entry(name).chips:
                    for format in manifest.entry(name, chip).formats:
                        old = manifest.subject(name, chip, format)
                        if wanted.chip(old.chip.name):
                            yield (
                                (then.now(file), name, old.chip.name, format),
                                replace(old, build=_relocated(old.build, then)),
                            )


def _on_old_sources(current: dict[Key, KernelJob], then: Snapshot, runner: Runner) -> Iterator[tuple[Key, Subject]]:
    """Today's entries, for kernels that are older than their manifest."""
    for key, job in current.items():
        manifest, subject = key[0], job.subjects["kernel"]
        if then.then(manifest).exists():
            continue
        folder = then.then(manifest.parent)
        folder.mkdir(parents=True, exist_ok=True)
        build = replace(subject.build, origin=f"{then.then(manifest)}: [kernel.{job.kernel}]", folder=str(folder))
        old = replace(subject, build=_relocated(build, then))
        with suppress(InputError):
            if not resolve_source(old.build, old.chip).is_relative_to(then.copy):
                continue
            if then.is_tracked(manifest):  # It may have come with a new function in an old header.
                changed(runner, use_cache=False).compile([replace(job, subjects={"kernel": old})])
            yield key, old


def _relocated(build: Build, then: Snapshot) -> Build:
    """Paths into the repository lead to the revision's files; what git does not track is taken as it is today."""
    today = replace(build, folder=str(then.now(Path(build.folder))))

    def moved(name: str) -> str:
        path = today.path(name)
        if not name or (build.path(name).is_relative_to(then.copy) and build.path(name).exists()):
            return name
        if then.then(path).exists():
            return str(then.then(path))
        return str(path) if path.exists() and not then.is_tracked(path) else name

    paths = {key: moved(getattr(build, key)) for key in ("source", "tree", "compiler", "elf")}
    return replace(build, includes=tuple(map(moved, build.includes)), **paths)


def _listed(what: str, keys: list[Key]) -> Iterator[str]:
    targets: dict[tuple[Path, str], list[str]] = {}
    for manifest, kernel, chip, format in keys:
        targets.setdefault((manifest, kernel), []).append(f"{chip} {format}")
    for (manifest, kernel), where in targets.items():
        yield f"{what}: {kernel} ({', '.join(where)}) in {manifest}"
