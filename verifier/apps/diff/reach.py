"""Runs entries with probes, to find which pieces of code they reach."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.building import differ, each, is_late, worker_count
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import FORCED, Declared, Kind, Piece, Site
from verifier.apps.cpp.source import Sources
from verifier.apps.cpp.tokens import Block, lex
from verifier.apps.diff.probes import Probe, Probes, spoiled, words_in
from verifier.base.errors import InputError
from verifier.base.paths import trees_folder
from verifier.checking.job import Subject
from verifier.chip.description import Chip
from verifier.frontend import Build, resolve_source
from verifier.frontend.compute.build import ComputeBuild, ComputeProgram
from verifier.run.runner import Runner
from verifier.run.tasks import compile_subject

_MOST_TRIALS = 256  # Each takes a build.
# How a build fails if the compiler or the emulator meets a spoiled site.
_MET = ("constant expression", "constant value", "static assertion", "the program trapped")


def files_of(subject: Subject) -> list[Path]:
    return [Path(file) for file in subject.program.files] if subject.program and not subject.build.elf else []


def main_file(subject: Subject) -> Path | None:
    build = subject.build
    if isinstance(subject.program, ComputeProgram):
        return Path(subject.program.source)
    if isinstance(build, ComputeBuild):  # It was not built, and may be one of a tree's own.
        return build.path(build.source) if build.path(build.source).is_file() else None
    return build.path(build.elf) if build.elf else resolve_source(build, subject.chip) if build.source else None


def probed_words(build: Build, chip: Chip, use_cache: bool) -> set[int]:
    (outcome,) = compile_subject(build, chip, use_cache).values()
    if isinstance(outcome, str):
        raise InputError(outcome)
    return {word.bits for word in words_in(outcome)}


class Reach:
    """For one version of the files."""

    def __init__(self, sources: Sources, runner: Runner) -> None:
        self.sources, self.runner = sources, runner
        self.trials_left = _MOST_TRIALS
        self._hits: set[Probe] = set()  # Of all entries together.
        self._failures: dict[Path, str] = {}

    def missed(self, pieces: Iterable[Piece], entries: Sequence[Subject]) -> list[Piece]:
        """Entries are built a few at a time, since the first ones mostly reach all."""
        pending, waiting = list(pieces), list(entries)
        while waiting := [entry for entry in waiting if _included(pending, entry)]:
            count = worker_count(self.runner)
            runs = [EntryRun(entry, _included(pending, entry), self) for entry in waiting[:count]]
            tasks = [(run.build, run.entry.chip, self.runner.use_cache) for run in runs]
            for run, words in zip(runs, each(probed_words, tasks, self.runner), strict=True):
                if isinstance(words, InputError):
                    self._failures |= {piece.path: str(words) for piece in run.pieces}
                    continue
                self.note(run, run.probes.hits(words))
                reached = set(filter(run.reaches, set(run.pieces).intersection(pending)))
                pending = [piece for piece in pending if piece not in reached]
            del waiting[:count]
        return pending

    def note(self, run: "EntryRun", hits: set[Probe]) -> None:
        run.hits = hits
        self._hits |= hits

    def wish(self, piece: Piece) -> str:
        """What would reach a piece that no entry does."""
        place = piece.place
        if any(site.kind is Kind.UNREADABLE for site in place.sites):
            return "its structure cannot be read, so it must be waived"
        if failure := self._failures.get(piece.path):
            return f"an entry does not build with probes: {failure.partition(': cannot compile')[2] or failure}"
        if (piece.path, Block()) not in self._hits:
            return "needs an entry that includes this file"
        if (piece.path, piece.block) not in self._hits:
            return f"needs an entry whose `defines` or chip lead to `{'`, `'.join(piece.block.conditions)}`"
        missed = [site for site in place.sites if (piece.path, site) not in self._hits]
        if missed:
            return f"needs an entry that gets to {missed[0].description or 'this statement'}"
        if place.declares:
            return f"needs an entry that runs code which uses `{place.declares[0].name}`"
        return "needs one entry that meets all of its conditions"


class EntryRun:
    def __init__(self, entry: Subject, pieces: list[Piece], reach: Reach) -> None:
        self.entry, self.pieces, self._reach = entry, pieces, reach
        paths = dict.fromkeys([*files_of(entry), *(piece.path for piece in pieces)])
        self._names = Names(reach.sources[path] for path in paths)
        self.probes = Probes(with_users(pieces, self._names), reach.sources)
        self.build = self.probes.build(entry.build, main_file(entry))
        self.hits: set[Probe] = set()
        build = entry.build
        own_text = " ".join((build.init, build.call, *build.defines.values()))
        self._own_words = {token.text for token in lex(own_text).blocks}
        self._answers: dict[Piece, bool] = {}
        self._trials: dict[Probe, bool] = {}

    def reaches(self, piece: Piece) -> bool:
        if piece not in self._answers:
            self._answers[piece] = False  # Declarations may use each other.
            is_compiled = (piece.path, piece.block) in self.hits
            self._answers[piece] = is_compiled and self._is_wanted(piece) and self._runs(piece)
        return self._answers[piece]

    def _is_wanted(self, piece: Piece) -> bool:
        return not piece.place.declares or any(self._is_used(declared, piece) for declared in piece.place.declares)

    def _is_used(self, declared: Declared, home: Piece) -> bool:
        users = self._names.users(declared, home)
        is_root = not users if declared.local else declared.name in self._own_words
        return is_root or any(map(self.reaches, users))

    def _runs(self, piece: Piece) -> bool:
        place = piece.place
        missed = [site for site in place.sites if (piece.path, site) not in self.hits]
        if not missed:
            return True
        if any(site.kind is Kind.UNREADABLE for site in missed):
            return False
        if any(site.kind in (Kind.POINT, Kind.BRANCH) for site in missed):
            if not (place.is_constexpr and place.function):
                return False
            if missed[0] is place.sites[0] and not self._is_used(place.function, piece):
                return False
        doubtful = {missed[-1], *(site for site in missed if site.kind is Kind.VALUE)}
        return all(self._matters(piece.path, site) for site in doubtful)

    def _matters(self, path: Path, site: Site) -> bool:
        if (path, site) not in self._trials:
            self._reach.trials_left -= 1
            is_allowed = self._reach.trials_left >= 0 and not is_late(self._reach.runner)
            self._trials[path, site] = is_allowed and self._trial(path, site)
        return self._trials[path, site]

    def _trial(self, path: Path, site: Site) -> bool:
        entry = self.entry
        build = spoiled(entry.build, path, site, self._reach.sources)
        try:
            outcome = replace(entry, **compile_subject(build, entry.chip, self._reach.runner.use_cache))
        except InputError as error:
            is_forced = site.kind in FORCED  # Only a branch that was not taken before can fail.
            return is_forced or any(sign in str(error) for sign in _MET)
        # The vendor's compiler gives other words anyway.
        return not (outcome.unsupported or entry.build.compiler) and differ(entry, outcome)


def with_users(pieces: Collection[Piece], names: Names) -> Iterator[Piece]:
    """Also the code on which it depends whether a declaration takes effect."""
    seen, pending = set(pieces), list(pieces)
    while pending:
        yield (piece := pending.pop())
        place = piece.place
        for declared in filter(None, (*place.declares, place.function if place.is_constexpr else None)):
            users = [user for user in names.users(declared, piece) if user not in seen]
            seen.update(users)
            pending += users


def _included(pieces: list[Piece], entry: Subject) -> list[Piece]:
    """A program does not list the files of a downloaded tree, so those may be."""
    files = set(files_of(entry))
    paths = {piece.path for piece in pieces}
    possible = {path for path in paths if path in files or path.is_relative_to(trees_folder())}
    return [piece for piece in pieces if piece.path in possible] if entry.program and not entry.build.elf else []
