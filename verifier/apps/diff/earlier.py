"""Finds what each kernel was at a git revision."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.diff.reach import files_of, main_file
from verifier.apps.diff.revisions import Snapshot
from verifier.base.errors import InputError, blaming
from verifier.base.grouping import grouped
from verifier.checking.job import Job, Subject
from verifier.frontend import Build
from verifier.run import compute_jobs
from verifier.run.discovery import manifests_below
from verifier.run.manifest import Manifest

Key = tuple[Path, str, str, str]  # Manifest, kernel, chip, format.


def key_of(job: Job) -> Key:
    """A manifest that is a link counts where it lies, since its paths start there."""
    manifest = Path(job.manifest)
    return manifest.parent.resolve() / manifest.name, job.kernel, job.chip, job.format


def entries_then(then: Snapshot, paths: Sequence[Path]) -> Iterator[tuple[Key, Subject]]:
    tops = [then.then(path) if path.is_dir() else then.then(path.parent) / path.name for path in paths]
    for file in (file for top in tops for file in manifests_below(top) if file.is_relative_to(then.copy)):
        manifest = Manifest(file)
        for name in manifest.sections.get("kernel", ()):
            with blaming(manifest.place(name)):
                for chip in manifest.entry(name).chips:
                    for format in manifest.entry(name, chip).formats:
                        old = manifest.subject(name, chip, format)
                        yield (then.now(manifest.path), name, old.chip.name, format), old
        for name in manifest.sections.get(compute_jobs.SECTION, ()):
            with blaming(manifest.place(name, compute_jobs.SECTION)):
                for chip in compute_jobs.entry_of(manifest, name).chips:
                    old = compute_jobs.subject_of(manifest, name, chip)
                    yield (then.now(manifest.path), name, old.chip.name, old.format), old


def excuses_and_reference(then: Snapshot, key: Key) -> tuple[set[str], str]:
    """The properties that an old table listed as `known`, and its `equivalent_to`."""
    manifest, (_, name, chip, _) = Manifest(then.then(key[0].parent) / key[0].name), key
    is_kernel = name in manifest.sections.get("kernel", ())
    entry = manifest.entry(name, chip) if is_kernel else compute_jobs.entry_of(manifest, name, chip)
    return set(entry.known), entry.equivalent_to


def entries_that_left(then: Snapshot) -> Iterator[tuple[Key, Subject]]:
    """Those that their manifests have lost, anywhere in the repository. They may have moved into the given paths."""
    for file in manifests_below(then.copy):
        if file.is_relative_to(then.copy) and then.has_changed(today := then.now(file)):
            with suppress(InputError):  # A manifest outside the given paths is no concern of this run.
                tables = Manifest(today).sections if today.is_file() else {}
                kept = {name for section in tables.values() for name in section}
                yield from ((key, old) for key, old in entries_then(then, [today]) if key[1] not in kept)


def successors(
    gone: Mapping[Key, Subject], come: Mapping[Key, Subject], likeness: Callable[[Key, Subject], Hashable]
) -> dict[Key, Key]:
    """For each entry that has come, the one that has gone, if these two alone are alike."""
    old = grouped(gone, lambda key: (key[2:], likeness(key, gone[key])))
    new = grouped(come, lambda key: (key[2:], likeness(key, come[key])))
    return {keys[0]: old[mark][0] for mark, keys in new.items() if len(keys) == len(old.get(mark, ())) == 1}


def on_old_sources(subject: Subject, then: Snapshot) -> Subject:
    """The subject may be of either version. What git does not track is left for `vetted` to find."""
    folder = then.then(Path(subject.build.folder))
    folder.mkdir(parents=True, exist_ok=True)
    build = replace(subject.build, folder=str(folder))
    today = replace(build, folder=str(then.now(folder))) if folder.is_relative_to(then.copy) else build

    def moved(name: str) -> str:
        path = today.path(name)
        if not name or (build.path(name).is_relative_to(then.copy) and build.path(name).exists()):
            return name
        if then.then(path).exists():
            return str(then.then(path))
        return str(path) if path.exists() and not then.is_tracked(path) else name

    paths = {key: moved(getattr(build, key)) for key in ("source", "tree", "compiler", "elf")}
    origin = build.origin.replace(subject.build.folder, str(folder), 1)
    return _with(subject, replace(build, origin=origin, includes=tuple(map(moved, build.includes)), **paths))


def on_todays_sources(old: Subject, then: Snapshot, revision: str) -> Subject:
    origin = old.build.origin.replace(f"{then.copy}/", f"{revision}:")
    return _with(old, replace(old.build, origin=origin, folder=str(then.now(Path(old.build.folder)))))


def _with(subject: Subject, build: Build) -> Subject:
    return replace(subject, build=build, program=None, unsupported="")


def vetted(old: Subject, then: Snapshot, is_waived: Callable[[Path], bool]) -> Subject:
    """Today's code must not stand in for the old version's, or any change would be proved harmless."""
    main = main_file(old)
    for path in [main] if old.build.elf and main else files_of(old):
        if path.is_relative_to(then.copy):
            continue
        if path.is_relative_to(then.top) and then.then(path).is_file():
            if then.then(path).read_bytes() == path.read_bytes():
                continue
            cause = "has changed, but is reached from outside the repository or through an untracked link"
        elif path != main and is_waived(path):
            continue
        else:
            cause = "is not in that revision" if path.is_relative_to(then.top) else "lies outside the repository"
            cause += "" if path == main else "; if it does not change, waive it in the manifest's [diff] table"
        return replace(old, program=None, unsupported=f"the old version cannot be built: {path} {cause}")
    return old
