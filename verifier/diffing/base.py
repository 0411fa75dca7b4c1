"""Each kernel of some manifests against itself at a git revision."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from verifier.checking.job import KernelJob
from verifier.diffing.pairs import comparison
from verifier.diffing.revisions import Snapshot, commit_of, repository, snapshot
from verifier.errors import InputError
from verifier.frontend import Build, resolve_source
from verifier.grouping import grouped
from verifier.jobs import Job, Subject
from verifier.manifest import Manifest, blaming, find_manifests, manifests_below
from verifier.planning import Wanted, plan
from verifier.results import FORMAT, Report
from verifier.runner import Runner
from verifier.saved import Run

Key = tuple[Path, str, str, str]  # Manifest, kernel, chip, format.


class Base(Struct, frozen=True):
    """Saved with counterexamples: add fields with defaults, and change none."""

    base: str
    paths: list[str]


def diff_base(base: str, paths: Sequence[Path], wanted: Wanted, runner: Runner) -> Run:
    jobs, notes = base_jobs(base, paths, wanted, runner)
    pinned = Base(commit_of(repository(paths[0]), base), [str(path.absolute()) for path in paths])
    return Run(Report(FORMAT, runner.run(jobs), notes), "diff", to_builtins(pinned))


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
            pairs = [comparison(current[key], earlier[key], current[key].subjects["kernel"]) for key in kept]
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
    for (manifest, kernel), own in grouped(keys, lambda key: key[:2]).items():
        yield f"{what}: {kernel} ({', '.join(f'{chip} {format}' for *_, chip, format in own)}) in {manifest}"
