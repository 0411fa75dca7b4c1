"""One version of a header against another."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from verifier.apps.diff.accounting import Accounts, Entries, is_waived
from verifier.apps.diff.dst_modes import newly_named_formats
from verifier.apps.diff.other_arguments import unlisted_differences
from verifier.apps.diff.reach import files_of
from verifier.base.errors import InputError, blaming
from verifier.base.results import FORMAT, Report
from verifier.base.saved import Run
from verifier.base.text import shorten
from verifier.checking.compute.subject import ComputeSubject
from verifier.checking.job import Job, Subject
from verifier.frontend import Build
from verifier.frontend.trees import find_headers, tree_holding
from verifier.run import compute_jobs
from verifier.run.kernel_jobs import KernelJob, as_reference, same_chunks
from verifier.run.manifest import NAME, Manifest
from verifier.run.runner import Runner

_COMPARED_ANEW = ("hazard-free", "equivalent", "chips-agree")
_ADVICE = "Add such calls to --call, or name the file with --waive."


class FilePair(Struct, frozen=True):
    """Two versions of a kernel, each as the keys of a manifest entry. Paths start from `folder`."""

    folder: str
    old: dict[str, Any]
    new: dict[str, Any]
    waive: tuple[str, ...] = ()


def file_pair(old: Path, new: Path, keys: dict[str, Any], old_keys: dict[str, Any]) -> FilePair:
    """`old_keys` are those in which the old version differs."""
    old_home, new_home = (tree_holding(path.resolve()) for path in (old, new))
    if old_home and new_home and old_home != new_home and "tree" not in old_keys:
        # Under one tree, two wrappers would include the same kernel and always agree.
        keys, old_keys = keys | {"tree": new_home}, old_keys | {"tree": old_home}
    keys = {"tree": new_home or old_home} | keys
    waive = tuple(keys.pop("waive", ()))
    sources = [{"source": str(path.absolute())} for path in (old, new)]
    return FilePair(str(Path.cwd()), keys | old_keys | sources[0], keys | sources[1], waive)


class _CommandLine(Manifest):
    def place(self, name: str, section: str = "kernel") -> str:
        return str(self.sections[section][name]["source"])


def comparison(job: Job, old: Subject, new: Subject) -> Job:
    """A side that is built stays so, unless it must now run for other chunks."""
    if isinstance(old, ComputeSubject) and isinstance(new, ComputeSubject):
        reference = replace(compute_jobs.as_reference(old, new), program=old.program, unsupported=old.unsupported)
        both: dict[str, Subject] = {
            "kernel": replace(new, kernel="new"),
            "equivalent": replace(reference, kernel="old"),
        }
        return compute_jobs.ComputeJob(**_shared_fields(job), subjects=both, comparison_only=True)
    if type(old) is not type(new):
        raise InputError(f"{new.build.origin}: a [kernel] table cannot be compared with a [compute] table")
    sides = {"kernel": new, "equivalent": old}
    posed = {"kernel": replace(new, kernel="new"), "equivalent": as_reference(replace(old, kernel="old"), new)}
    subjects = {
        role: replace(
            subject,
            program=sides[role].program if subject.build == sides[role].build else None,
            unsupported=sides[role].unsupported,
        )
        for role, subject in same_chunks(posed).items()
    }
    return KernelJob(**_shared_fields(job), subjects=subjects, comparison_only=True)


def _shared_fields(job: Job) -> dict[str, Any]:
    same = {name: getattr(job, name) for name in ("kernel", "chip", "format", "manifest", "regressions")}
    # Hazards are held against the old version's, so that a known one hides no new one.
    known = {name: note for name, note in job.known.items() if name not in _COMPARED_ANEW}
    accepted = {name: pin for name, pin in job.accepted.items() if name not in (*_COMPARED_ANEW, "frame")}
    return same | {"known": known, "accepted": accepted}


def pair_jobs(pair: FilePair) -> list[Job]:
    manifest = _CommandLine(Path(pair.folder, NAME), {"kernel": {"old": pair.old, "new": pair.new}})
    jobs = []
    with blaming(manifest.place("new")):
        entry = manifest.entry("new")
        for chip, format in ((chip, format) for chip in entry.chips for format in entry.formats):
            old, new = (manifest.subject(side, chip, format) for side in ("old", "new"))
            old, new = (replace(a, build=_at_home(a.build, b.build)) for a, b in ((old, new), (new, old)))
            jobs.append(comparison(Job(kernel=Path(entry.source).stem, chip=new.chip.name, format=format), old, new))
    return jobs


def _at_home(own: Build, twin: Build) -> Build:
    """The current folder may hold edited helpers, so a file includes from its own checkout first, or alone."""
    here, own_file = own.path("."), own.path(own.source)
    home, *others = homes = _homes(own_file, twin.path(twin.source), here)
    paths = {
        key: str(own.path(name))
        for key in ("tree", "compiler")
        if (name := getattr(own, key)) and own.path(name).exists()
    }
    includes = [next((h / name for h in homes if (h / name).is_dir()), own.path(name)) for name in own.includes]
    return replace(own, folder=str(home), includes=tuple(map(str, (*includes, *others))), **paths)


def _homes(own_file: Path, twin_file: Path, here: Path) -> list[Path]:
    """Its tree, or the folder below which it lies as its twin does below this one.

    Else the folders that mirror its twin's, then this one if it lies below it. Else its own folder.
    """
    below = twin_file.relative_to(here).parts if twin_file.is_relative_to(here) else ()
    if tree := tree_holding(own_file):
        return [Path(tree)]
    if below and own_file.parts[-len(below) :] == below:
        return [own_file.parents[len(below) - 1]]
    ends = zip(reversed(own_file.parts), reversed(twin_file.parts), strict=False)
    mirrored = own_file.parents[: len(list(takewhile(lambda names: names[0] == names[1], ends)))]
    if not own_file.is_relative_to(here):
        return [*mirrored] or [own_file.parent]
    if here in mirrored:
        return [here]
    return [*mirrored, here]


def diff_files(pair: FilePair, runner: Runner) -> Run:
    old, new = (keys.get("tree") or "no tree" for keys in (pair.old, pair.new))
    notes = [f"The old version is built with {old}, the new with {new}."] if old != new else []
    jobs = runner.compile(pair_jobs(pair))
    entries = Entries([(job.subjects["equivalent"], job.subjects["kernel"]) for job in jobs])
    files = dict.fromkeys(files for old, new in entries.compared for files in _counterparts(old, new))
    kept = [both for both in files if not any(path and is_waived(path, Path(pair.folder), pair.waive) for path in both)]
    uncovered = []
    if all(old.program and new.program for old, new in entries.compared):
        accounts = Accounts(kept, entries, runner)
        accounts.settle(entries)
        uncovered = accounts.results(lambda path: shorten(str(path)), _ADVICE)
        uncovered += newly_named_formats(entries.compared, kept)
        uncovered = uncovered or list(unlisted_differences(accounts.unaffected(entries), entries.compared, runner))
    return Run(Report(FORMAT, runner.run(jobs) + uncovered, notes), "diff", to_builtins(pair))


def _counterparts(old: Subject, new: Subject) -> Iterator[tuple[Path | None, Path | None]]:
    """The files that only one version reads, each with the one that the other reads in its place."""
    sources = [side.build.path(side.build.source) for side in (old, new)]
    if sources[0] != sources[1]:
        yield sources[0], sources[1]
    shared = {*sources, *(set(files_of(old)) & set(files_of(new)))}
    yield from ((path, _namesake(path, new)) for path in files_of(old) if path not in shared)
    yield from ((_namesake(path, old), path) for path in files_of(new) if path not in shared)


def _namesake(path: Path, other: Subject) -> Path | None:
    """The longest end of its path that the other version finds too."""
    headers = find_headers(other.build, other.chip)
    for start in range(1, len(path.parts)):
        end = path.parts[start:]
        read = [file for file in files_of(other) if file.parts[-len(end) :] == end]
        if (found := read[0] if read else headers.find("/".join(end))) and found.resolve() != path:
            return found.resolve()
    return None
