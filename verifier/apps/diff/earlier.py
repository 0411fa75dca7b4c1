"""Finds what each kernel was at a git revision."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.diff.revisions import Snapshot
from verifier.base.errors import InputError, blaming
from verifier.base.grouping import grouped
from verifier.checking.job import Job, Subject
from verifier.frontend import Build, resolve_source
from verifier.run.discovery import manifests_below
from verifier.run.kernel_jobs import KernelJob
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted

Key = tuple[Path, str, str, str]  # Manifest, kernel, chip, format.


def key_of(job: Job) -> Key:
    """A manifest that is a link counts where it lies, since its paths start there."""
    manifest = Path(job.manifest)
    return manifest.parent.resolve() / manifest.name, job.kernel, job.chip, job.format


def entries_then(then: Snapshot, paths: Sequence[Path], wanted: Wanted, current: Collection[Key]) -> dict[Key, Subject]:
    """A kernel that has left one manifest for another takes today's key."""
    earlier = dict(_subjects(then, paths, wanted))
    gone = grouped(earlier.keys() - current, lambda key: key[1:])
    for name, (key, *namesakes) in grouped(set(current) - earlier.keys(), lambda key: key[1:]).items():
        if not namesakes and len(gone.get(name, ())) == 1:
            earlier[key] = earlier.pop(gone[name][0])
    return earlier


def _subjects(then: Snapshot, paths: Sequence[Path], wanted: Wanted) -> Iterator[tuple[Key, Subject]]:
    tops = [then.then(path) if path.is_dir() else then.then(path.parent) / path.name for path in paths]
    for manifest in (Manifest(file) for top in tops for file in manifests_below(top)):
        for name in filter(wanted.kernel, manifest.sections.get("kernel", ())):
            with blaming(manifest.place(name)):
                for chip in manifest.entry(name).chips:
                    for format in manifest.entry(name, chip).formats:
                        old = manifest.subject(name, chip, format)
                        if wanted.chip(old.chip.name):
                            key = then.now(manifest.path), name, old.chip.name, format
                            yield key, replace(old, build=_relocated(old.build, then))


def on_old_sources(current: dict[Key, KernelJob], then: Snapshot, runner: Runner) -> Iterator[tuple[Key, Subject]]:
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


def todays_files(old: Subject, then: Snapshot) -> list[Path]:
    """The files of the working tree that went into an old version, outside an untracked `tree`."""
    files = [Path(file) for file in old.program.files] if old.program else []
    tree = old.build.path(old.build.tree)
    vendors = [tree] if old.build.tree and tree.is_relative_to(then.top) and not then.is_tracked(tree) else []
    return [f for f in files if f.is_relative_to(then.top) and not any(map(f.is_relative_to, (then.copy, *vendors)))]


def vetted(old: Subject, then: Snapshot) -> Subject:
    """Today's code must not stand in for the old version's, or any change would be proved harmless."""
    build = old.build
    main = build.path(build.elf) if build.elf else build.source and resolve_source(build, old.chip)
    for path in todays_files(old, then):
        if then.then(path).is_file():
            unknown = then.then(path).read_bytes() != path.read_bytes()
            cause = "has changed, but is reached from outside the repository or through an untracked link"
        else:
            unknown, cause = path == main or then.is_tracked(path), "is not in that revision"
        if unknown:
            return replace(old, program=None, unsupported=f"the old version cannot be built: {path} {cause}")
    return old
