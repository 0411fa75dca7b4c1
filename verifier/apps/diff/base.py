"""Each kernel of some manifests against itself at a git revision."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from verifier.apps.building import differ
from verifier.apps.cpp.source import Sources
from verifier.apps.cpp.tokens import SUFFIXES
from verifier.apps.diff.accounting import Accounts, Entries, is_waived, versions_of
from verifier.apps.diff.checkout import running
from verifier.apps.diff.checkout.entries import Entry
from verifier.apps.diff.checkout.verdicts import Checkout, vendors_tree
from verifier.apps.diff.dst_modes import newly_named_formats
from verifier.apps.diff.earlier import Key, entries_that_left, entries_then, key_of
from verifier.apps.diff.handovers import unchecked_handovers
from verifier.apps.diff.other_arguments import unlisted_differences
from verifier.apps.diff.pairing import Pairing, Versions
from verifier.apps.diff.reach import files_of
from verifier.apps.diff.revisions import Snapshot, commit_of, repository, snapshot
from verifier.apps.planning import plan
from verifier.base.errors import InputError
from verifier.base.profiles import NO_WORSE
from verifier.base.results import FORMAT, Report, Result
from verifier.base.saved import Run
from verifier.base.text import shorten
from verifier.checking.compute.subject import ComputeSubject
from verifier.checking.job import Job, Subject
from verifier.run.compute_jobs import ComputeJob
from verifier.run.discovery import find_manifests, manifests_below
from verifier.run.kernel_jobs import KernelJob
from verifier.run.manifest import NAME, Manifest
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted

_COMPARABLE = (KernelJob, ComputeJob)
_ADVICE = 'Add such entries before you change the code, or waive the file in the manifest: [diff] waive = ["PATH"]'


class Base(Struct, frozen=True):
    """Saved with counterexamples: add fields with defaults, and change none."""

    base: str
    paths: list[str]
    name: str = ""  # Of the revision, as the user gave it.
    guessed: list[Entry] = []  # With no manifest: the entries that were refuted.


def diff_base(base: str, paths: Sequence[Path], wanted: Wanted, runner: Runner) -> Run:
    pinned = Base(commit_of(_top(paths), base), [str(path.absolute()) for path in paths], base)
    tree = vendors_tree(paths[0].resolve(), _top(paths))
    if tree and not any(any(manifests_below(path)) for path in paths if path.suffix not in SUFFIXES):
        return _diff_checkout(pinned, tree, wanted, runner)
    with _versions(pinned, wanted) as versions:
        pairing = Pairing(versions, _selection(wanted), runner)
        uncovered, notes = ([], []) if pairing.errors else _account(versions, paths, wanted, pairing.entries, runner)
        errors = "\n".join(dict.fromkeys(_named(error, versions.then, base) for error in pairing.errors))
        compounds = _touched_compounds(paths, wanted, pairing, versions.then)
    if errors and not pairing.jobs:
        raise InputError(errors)
    results = runner.run([*pairing.jobs, *compounds])
    results += _against_references(versions.jobs.values(), results, runner)
    report = Report(FORMAT, results + pairing.doubts + uncovered, [*pairing.notes, *notes], errors)
    return Run(report, "diff", to_builtins(pinned))


def _against_references(todays: Iterable[Job], results: list[Result], runner: Runner) -> list[Result]:
    """An error bound lets a kernel change its bits, but an `equivalent_to` on either side does not."""
    changed = {(each.manifest, each.kernel, each.chip, each.format) for each in results if each.property == NO_WORSE}
    jobs = [
        _with_reference(job)
        for job in todays
        if "equivalent" in job.subjects
        and any((job.manifest, each.kernel, job.chip, job.format) in changed for each in job.subjects.values())
    ]
    return [result for result in runner.run(jobs) if result.property == "equivalent"]


def _with_reference(job: Job) -> Job:
    return replace(job, kernel=f"{job.kernel} (against its reference)")


def _touched_compounds(paths: Sequence[Path], wanted: Wanted, pairing: Pairing, then: Snapshot) -> list[Job]:
    """Sequences, pools and selections. Equal results say nothing of how kernels work together."""

    def is_edited(subject: Subject) -> bool:
        """Kernels that are joined in one program share their static variables."""
        return isinstance(subject, ComputeSubject) and any(map(then.has_changed, files_of(subject)))

    altered = (new for old, new in pairing.entries.compared if differ(old, new) or is_edited(new))
    changed = {(new.build.folder, new.kernel, new.chip.name) for new in (*altered, *pairing.entries.added)}
    manifests = [Manifest(path) for path in find_manifests(paths)]
    edited = {str(manifest.path) for manifest in manifests if then.has_changed(manifest.path)}

    def is_touched(job: Job) -> bool:
        kernels = ((each.build.folder, each.kernel, job.chip) for each in job.subjects.values())
        return job.manifest in edited or not changed.isdisjoint(kernels) or any(map(is_touched, job.lemmas))

    jobs = plan(manifests, wanted) if (changed or edited) and not pairing.errors else []
    return [job for job in jobs if not isinstance(job, _COMPARABLE) and is_touched(job)]


def _diff_checkout(pinned: Base, tree: Path, wanted: Wanted, runner: Runner) -> Run:
    paths = [Path(path).resolve() for path in pinned.paths]
    with snapshot(_top(paths), pinned.base) as then:
        checkout = Checkout(then, pinned.name, tree, wanted, runner)
        return Run(checkout.report(paths), "diff", to_builtins(replace(pinned, guessed=checkout.refuted)))


def base_jobs(pinned: Base, kernel: str, runner: Runner) -> list[Job]:
    """Those of a saved run, among which is that of the kernel."""
    if guessed := [entry for entry in pinned.guessed if entry.name == kernel]:
        with snapshot(_top(list(map(Path, pinned.paths))), pinned.base) as then:
            return [job for job in running.jobs(guessed, then, runner) if isinstance(job, Job)]
    with _versions(pinned, Wanted()) as versions:
        pairing = Pairing(versions, lambda _: True, runner)
        if pairing.errors:
            raise InputError(pairing.errors[0])
        references = [_with_reference(job) for job in versions.jobs.values() if "equivalent" in job.subjects]
        compounds = _touched_compounds(list(map(Path, pinned.paths)), Wanted(), pairing, versions.then)
        return [*pairing.jobs, *references, *compounds]


def _top(paths: Sequence[Path]) -> Path:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    tops = {repository(path) for path in paths}
    if len(tops) > 1:
        raise InputError(f"the paths lie in different repositories: {', '.join(map(str, sorted(tops)))}")
    return tops.pop()


@contextmanager
def _versions(pinned: Base, wanted: Wanted) -> Iterator[Versions]:
    paths, name = list(map(Path, pinned.paths)), pinned.name or pinned.base
    manifests = [Manifest(path) for path in find_manifests(paths)]
    if not any(isinstance(job, _COMPARABLE) for job in plan(manifests, wanted)):
        raise InputError("no [kernel.NAME] or [compute.NAME] table is selected, so there is nothing to compare")
    jobs: dict[Key, Job] = {key_of(job): job for job in plan(manifests, Wanted()) if isinstance(job, _COMPARABLE)}

    def waives(path: Path) -> bool:
        return any(is_waived(path, manifest.folder, manifest.diff.waive) for manifest in manifests)

    with snapshot(_top(paths), pinned.base) as then:
        try:
            olds = dict(entries_then(then, paths))
            moved = {key: old for key, old in entries_that_left(then) if key not in olds}
            yield Versions(then, name, jobs, olds, moved, waives)
        except InputError as error:
            raise InputError(_named(str(error), then, name)) from None


def _named(text: str, then: Snapshot, revision: str) -> str:
    return text.replace(f"{then.copy}/", f"{revision}:")


def _selection(wanted: Wanted) -> Callable[[Key], bool]:
    return lambda key: wanted.kernel(key[1]) and wanted.chip(key[2])


def _account(
    versions: Versions, paths: Sequence[Path], wanted: Wanted, entries: Entries, runner: Runner
) -> tuple[list[Result], list[str]]:
    then = versions.then
    is_in_scope = _scope(then, paths, entries)
    changed = list(filter(is_in_scope, then.changed_files()))
    notes = [f"changed, but waived: {shorten(str(path))}" for path in changed if versions.is_waived(path)]
    files = [versions_of(path, then) for path in changed if not versions.is_waived(path)]
    files += [pair for pair in dict.fromkeys(_swapped(then, entries, changed)) if not versions.is_waived(pair[1])]
    includers = then.includers([new for _, new in files if new], is_in_scope)
    accounts = Accounts(files, entries, runner, [path for path in includers if not versions.is_waived(path)])
    accounts.settle(entries)
    if not accounts.is_settled and (wanted.chips or wanted.patterns):
        left = len(accounts.old_pieces + accounts.new_pieces)
        accounts.settle(Pairing(versions, lambda key: not _selection(wanted)(key), runner).entries)
        if len(accounts.old_pieces + accounts.new_pieces) < left:
            notes.append("Some changed code is reached only by entries that are not selected, so it is not compared.")
    unreached = accounts.results(lambda path: _named(str(path), then, versions.revision), _ADVICE)
    doubts = [*unreached, *unchecked_handovers(entries.compared), *newly_named_formats(entries.compared, files)]
    return doubts or list(unlisted_differences(accounts.unaffected(entries), entries.compared, runner)), notes


def _swapped(then: Snapshot, entries: Entries, changed: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Unchanged headers that define the same name, of which an entry now reads one in place of the other."""
    sources = Sources()
    for old, new in entries.compared:
        before = {then.now(path) for path in files_of(old) if path.is_relative_to(then.copy)}
        after = set(files_of(new))
        for dropped, gained in product(sorted(before - after - set(changed)), sorted(after - before - set(changed))):
            if {unit.name for unit in sources[dropped].units} & {unit.name for unit in sources[gained].units} - {""}:
                yield then.then(dropped), gained


def _scope(then: Snapshot, paths: Sequence[Path], entries: Entries) -> Callable[[Path], bool]:
    """All that an entry reads, and the C++ near it or below the paths, unless another manifest is in charge of that."""
    subjects = [*(subject for pair in entries.compared for subject in pair), *entries.added, *entries.removed]
    read = {then.now(path) if path.is_relative_to(then.copy) else path for s in subjects for path in files_of(s)}
    chosen = [path.resolve() if path.is_dir() else path.parent.resolve() for path in paths]
    near = {*chosen, *(path.parent for path in read), *([then.top] if Path() in paths else [])}

    def is_ours(path: Path) -> bool:
        in_charge = next((folder for folder in path.parents if (folder / NAME).is_file()), None)
        is_anothers = in_charge and not any(in_charge.is_relative_to(f) or f.is_relative_to(in_charge) for f in chosen)
        return path.suffix in SUFFIXES and not near.isdisjoint(path.parents) and not is_anothers

    return lambda path: path in read or is_ours(path)
