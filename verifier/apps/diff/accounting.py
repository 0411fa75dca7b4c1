"""Holds a comparison to the whole change: code that changed, and that no entry reaches, leaves the run undecided."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

from verifier.apps.building import differ
from verifier.apps.cpp.arguments import Receivers
from verifier.apps.cpp.conditions import outcomes
from verifier.apps.cpp.crossings import crossings
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.cpp.source import Sources
from verifier.apps.cpp.values import dependents
from verifier.apps.diff.callers import callers, reading_other_parameters
from verifier.apps.diff.changes import Changes, changes
from verifier.apps.diff.leftovers import disturbs_callers, drops_idle_set_up, readers_of_lost_state, sets_up_otherwise
from verifier.apps.diff.probes import words_in
from verifier.apps.diff.reach import Reach, files_of, main_file
from verifier.apps.diff.rebinding import rebound, reordered_types
from verifier.apps.diff.revisions import Snapshot
from verifier.base.grouping import grouped
from verifier.base.results import Result
from verifier.base.text import shorten
from verifier.checking.job import Job, Subject
from verifier.frontend.compute.build import ComputeProgram
from verifier.run.runner import Runner

PROPERTY = "change-covered"
TwoFiles = tuple[Path | None, Path | None]  # The old version and the new, where each exists.
Missed = list[tuple[Piece, str]]  # Each with what would reach it.
_MOST_LINES = 40
_LIBRARY = re.compile(r"/tt_metal/(hw|include|tt-llk|third_party)/")
_ERROR_BOUND = "function"  # The spec under which results may change.


@dataclass
class Entries:
    """Those of a run, built."""

    compared: list[tuple[Subject, Subject]] = field(default_factory=list)  # Old and new.
    removed: list[Subject] = field(default_factory=list)
    added: list[Subject] = field(default_factory=list)


class Accounts:
    def __init__(
        self, files: Sequence[TwoFiles], entries: Entries, runner: Runner, includers: Sequence[Path] = ()
    ) -> None:
        """`includers` are files that include a changed one, whether or not an entry reads them."""
        self._files, self._includers, self._sources = files, includers, Sources()
        self._old, self._new = Reach(self._sources, replace(runner, use_cache=False)), Reach(self._sources, runner)
        pairs = set(files)
        together = [(set(files_of(old)), set(files_of(new))) for old, new in entries.compared]
        # A file that goes while another comes may have been renamed, and its tables with it.
        together.append(
            ({old for old, new in files if old and not new}, {new for old, new in files if new and not old})
        )
        found = changes(
            (self._sources[old] for old, _ in files if old),
            (self._sources[new] for _, new in files if new),
            same_file=lambda old, new: (old, new) in pairs,
            same_build=lambda old, new: any(old in olds and new in news for olds, news in together),
        )
        self._removed = {piece for unit in found.old.whole for piece in unit.pieces}
        self._added = {piece for unit in found.new.whole for piece in unit.pieces}
        self.old_pieces = found.old.pieces
        self.new_pieces = [*found.new.pieces, *self._users_of_changed_values(found, entries)]
        edited = {*found.old.edited, *found.new.edited}
        self._touched = {*self.new_pieces, *(piece for _, after in found.pairs for piece in after.pieces)}
        for before, after in found.pairs:
            self.old_pieces += outcomes(before, after, edited, self._sources)
            self.new_pieces += outcomes(after, before, edited, self._sources)
            self.new_pieces += crossings(after, before)

    @property
    def is_settled(self) -> bool:
        return not (self.old_pieces or self.new_pieces)

    def settle(self, entries: Entries) -> None:
        """An entry that has no other version to be compared with accounts only for code that has none either."""
        self.new_pieces = self._new.missed(self.new_pieces, [new for _, new in entries.compared])
        added = [piece for piece in self.new_pieces if piece in self._added]
        settled = set(added) - set(self._new.missed(added, entries.added))
        self.old_pieces = self._old.missed(self.old_pieces, [old for old, _ in entries.compared])
        # A function that goes with its table has no branch left to go wrong.
        removed = {_entry_of(piece): piece for piece in self.old_pieces if piece in self._removed}
        settled |= {removed[piece] for piece in removed.keys() - self._old.missed(removed, entries.removed)}
        for pieces in (self.old_pieces, self.new_pieces):
            pieces[:] = [piece for piece in pieces if piece not in settled]

    def unaffected(self, entries: Entries) -> list[tuple[Subject, Subject]]:
        """The entries that run changed code which alters no entry's instructions."""
        altered = [*entries.added, *(new for old, new in entries.compared if differ(old, new))]
        idle = self._touched.difference(*map(self._entered, altered))
        return [(old, new) for old, new in entries.compared if not idle.isdisjoint(self._entered(new))]

    def results(self, name_of_old: Callable[[Path], str], advice: str) -> list[Result]:
        old = [(piece, self._old.wish(piece)) for piece in self.old_pieces]
        new = [(piece, self._new.wish(piece)) for piece in self.new_pieces]
        return uncovered(self._files, old, new, name_of_old, advice)

    def _users_of_changed_values(self, found: Changes, entries: Entries) -> Iterator[Piece]:
        paths = dict.fromkeys(path for _, new in entries.compared for path in files_of(new))
        paths |= dict.fromkeys(self._includers)
        names = Names(map(self._sources.__getitem__, paths))
        receivers = Receivers([self._sources[path] for path in paths])
        readers = list(receivers.of_edits(found.old.edited, found.new.edited))
        yield from readers
        entered = {piece: None for _, new in entries.compared for piece in self._entered(new)}
        yield from dependents([*found.new.edited, *readers], names, receivers, self._sources, entered)
        for unit in rebound(found, self._sources):
            yield from names.users(declared, unit.pieces[0]) if (declared := unit.pieces[0].place.function) else ()
        for unit in reordered_types(found):
            users = [user for own in unit.pieces[0].place.declares for user in names.users(own, unit.pieces[0])]
            yield from users
            yield from (
                call for user in users if user.place.function for call in names.users(user.place.function, user)
            )
        retuned = list(reading_other_parameters(found, self._sources))
        for old, new in entries.compared:
            is_disturbing = differ(old, new) and disturbs_callers(old, new)
            if suspects := [after for _, after in found.pairs] if is_disturbing else retuned:
                own = set(self._entered(new))
                run = [unit for unit in suspects if not own.isdisjoint(unit.pieces)]
                yield from callers(run, names, set(self._near(new, found)))
            branches = [piece for piece in self._entered(new) if piece.guards and not piece.is_assertion]
            if isinstance(new.program, ComputeProgram):  # The library's routines set up what they need themselves.
                branches = [piece for piece in branches if not _is_of_library(piece.path, new.program)]
            if differ(old, new):
                near = list(self._near(new, found))
                if sets_up_otherwise(old, new):
                    yield from (*branches, *readers_of_lost_state(old, new, near))
                if drops_idle_set_up(old, new) and not (new.spec and new.spec.name == _ERROR_BOUND):
                    yield from (p for p in near if p.place.function and not p.guards and not p.is_assertion)
        # One `using` in place of another may give any name of the file a new meaning.
        if any(map(_is_using, found.old.whole)):
            for path in {unit.path for unit in found.new.whole if _is_using(unit)}:
                yield from (piece for piece in self._sources[path].pieces if piece.place.function)

    def _near(self, entry: Subject, found: Changes) -> Iterator[Piece]:
        """The code in its main file, and in the edited files that it reads."""
        paths = {main_file(entry), *(unit.path for _, unit in found.pairs)}
        return (piece for path in files_of(entry) if path in paths for piece in self._sources[path].pieces)

    def _entered(self, entry: Subject) -> Iterator[Piece]:
        """All of each function that issues some of the entry's instructions."""
        frames = {frame for word in words_in(entry.program) for frame in word.stack} if entry.program else set()
        functions = {(Path(frame.file).resolve(), frame.function.partition("<")[0]) for frame in frames}
        for path in {path for path, _ in functions}.intersection(files_of(entry)):
            pieces = self._sources[path].pieces
            yield from (p for p in pieces if p.place.function and (path, p.place.function.name) in functions)


def _is_of_library(path: Path, program: ComputeProgram) -> bool:
    return path != Path(program.source) and bool(_LIBRARY.search(path.as_posix()))


def _is_using(unit: Unit) -> bool:
    return not unit.name and unit.pieces[0].tokens[0].text == "using"


def _entry_of(piece: Piece) -> Piece:
    if not piece.place.function:
        return replace(piece, place=piece.place._replace(sites=()))
    return replace(piece, place=piece.place._replace(sites=piece.place.sites[:1], declares=()))


def uncovered(
    files: Iterable[TwoFiles], old: Missed, new: Missed, name_of_old: Callable[[Path], str], advice: str
) -> list[Result]:
    """A result for each file. The old version's lines are named only where the new one's do not ask the same."""
    successors = dict(files)
    asked = {(piece.path, piece.place.function, wish) for piece, wish in new}
    old = [
        (piece, wish) for piece, wish in old if (successors.get(piece.path), piece.place.function, wish) not in asked
    ]
    lines = [(path, f"{shorten(str(path))}:{text}") for path, text in _lines(new)]
    lines += [(successors.get(path) or path, f"{name_of_old(path)}:{text}") for path, text in _lines(old)]
    results = []
    for path, own in grouped(lines, lambda line: line[0]).items():
        texts = [text for _, text in own]
        more = [f"and {len(texts) - _MOST_LINES} more"] if len(texts) > _MOST_LINES else []
        name = shorten(str(path)) if path not in successors or successors[path] else name_of_old(path)
        reason = "\n".join(["no entry reaches this changed code:", *texts[:_MOST_LINES], *more, advice])
        results.append(
            Job(kernel=name, chip="any chip", format="any format").result(PROPERTY, "unknown", reason=reason)
        )
    return results


def _lines(missed: Missed) -> Iterator[tuple[Path, str]]:
    for (path, wish), own in grouped(missed, lambda pair: (pair[0].path, pair[1])).items():
        numbers = sorted({token.line for piece, _ in own for token in piece.tokens})
        runs = ([line for _, line in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
        yield path, f"{','.join(f'{run[0]}-{run[-1]}' if run[1:] else str(run[0]) for run in runs)}: {wish}"


def versions_of(path: Path, then: Snapshot) -> TwoFiles:
    return then.then(path) if then.then(path).is_file() else None, path if path.is_file() else None


def is_waived(path: Path, folder: Path, patterns: Iterable[str]) -> bool:
    """A pattern is a file, a folder or a glob, and starts from the folder."""
    wanted = [(folder / pattern).resolve() for pattern in patterns]
    return any(path.is_relative_to(pattern) or fnmatchcase(str(path), str(pattern)) for pattern in wanted)
