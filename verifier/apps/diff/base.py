"""Each kernel of some manifests against itself at a git revision."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as changed
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from verifier.apps.diff.earlier import Key, entries_then, key_of, on_old_sources, todays_files, vetted
from verifier.apps.diff.pairs import comparison
from verifier.apps.diff.revisions import commit_of, repository, snapshot
from verifier.apps.planning import plan
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.results import FORMAT, Report
from verifier.base.saved import Run
from verifier.checking.job import Job
from verifier.run.discovery import find_manifests
from verifier.run.kernel_jobs import KernelJob
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted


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
    current = {key_of(job): job for job in planned if isinstance(job, KernelJob)}
    if not current:
        raise InputError("no [kernel.NAME] table is selected, so there is nothing to compare")
    tops = {repository(path) for path in paths}
    if len(tops) > 1:
        raise InputError(f"the paths lie in different repositories: {', '.join(map(str, sorted(tops)))}")
    top = tops.pop()
    with snapshot(top, commit_of(top, base)) as then:
        try:
            earlier = entries_then(then, paths, wanted, current)
            borrowed = dict(on_old_sources({k: job for k, job in current.items() if k not in earlier}, then, runner))
            earlier |= borrowed
            kept = [key for key in current if key in earlier]
            pairs = [comparison(current[key], earlier[key], current[key].subjects["kernel"]) for key in kept]
            # The old side is built now, while its files exist, and is of no use to a later run.
            olds = [replace(job, subjects={"equivalent": job.subjects["equivalent"]}) for job in pairs]
            built = [job.subjects["equivalent"] for job in changed(runner, use_cache=False).compile(olds)]
            shared = sorted({path for old in built for path in todays_files(old, then) if not then.is_tracked(path)})
            built = [vetted(old, then) for old in built]
        except InputError as error:
            raise InputError(str(error).replace(f"{then.copy}/", f"{base}:")) from None
    compared = {
        key: replace(job, subjects=job.subjects | {"equivalent": old})
        for key, job, old in zip(kept, pairs, built, strict=True)
    }
    notes = [
        *_listed(f"no manifest at {base}, so today's entry ran on the old sources", list(borrowed)),
        *_listed(f"new since {base}, so checked in full", [key for key in current if key not in earlier]),
        *_listed(f"removed since {base}", [key for key in earlier if key not in current]),
        *[f"not in git, so today's serves both versions: {path}" for path in shared],
    ]
    return list((current | compared).values()), notes


def _listed(what: str, keys: list[Key]) -> Iterator[str]:
    for (manifest, kernel), own in grouped(keys, lambda key: key[:2]).items():
        yield f"{what}: {kernel} ({', '.join(f'{chip} {format}' for *_, chip, format in own)}) in {manifest}"
