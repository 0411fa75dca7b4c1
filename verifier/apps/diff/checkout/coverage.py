"""Which changed code lies in instantiations that were found to be the same, by marks that the compiler keeps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from verifier.apps.building import each
from verifier.apps.cpp.pieces import Kind, Piece, Unit
from verifier.apps.cpp.syntax import undecorated
from verifier.apps.diff.checkout.review import Review, can_matter
from verifier.apps.diff.checkout.sameness import Defines, Instance, Sorted
from verifier.apps.diff.checkout.versions import AGES, Target
from verifier.apps.diff.probes import AS_MARKS, Probe, Probes
from verifier.apps.scaffold.lenient import lenient_build
from verifier.base.grouping import grouped
from verifier.frontend.survey.compiling import Wrapper, marks, survey
from verifier.frontend.survey.objects import Code
from verifier.run.manifest import defines_of
from verifier.run.runner import Runner

_Groups = Iterable[Iterable[Instance]]


def open_pieces(review: Review, runner: Runner) -> list[Piece]:
    """The changed code that equal machine code has not settled, which a compared kernel must therefore run.

    Marks take a second build, so the functions that hold the code are asked first, and the others only if need be.
    """
    versions = review.versions
    edited = _as_marks_show_them(review)
    running = [pair for target in review.runnable for pair in review.sorted[target].different]
    whole = list(filter(can_matter, review.whole)) if running else []
    if not (edited or whole):
        return []
    found = _Marks(review, [*edited.values(), *whole], runner)
    found.compile(running)
    doubted = found.hits(running)
    left = [piece for piece, seen in edited.items() if not _is_in(seen, doubted)]
    compared = {target: own for target, own in review.sorted.items() if own.same or own.different}
    homes = set(versions.units_of(left))
    for is_home in (True, False):
        asked = [own for t, own in compared.items() if left and _holds(t, homes) == is_home]
        found.compile(group for own in asked for group in (*_harmless(own), *own.different))
        for own in asked:
            same, other = found.hits(_harmless(own)), found.hits(own.different)
            left = [piece for piece in left if _is_in(edited[piece], other) or not _is_in(edited[piece], same)]
    pieces = [piece for piece in whole if _is_in(piece, doubted)]
    pieces += [piece for piece, seen in edited.items() if _is_in(seen, doubted)] + left
    return [replace(piece, place=piece.place._replace(declares=())) for piece in pieces]


class _Marks:
    def __init__(self, review: Review, pieces: list[Piece], runner: Runner) -> None:
        self._versions, self._runner = review.versions, runner
        by_age = grouped(pieces, lambda piece: review.versions.age_of(piece.path))
        self._probes = {age: Probes(by_age.get(age, ()), review.versions.sources) for age in AGES}
        self._hits: dict[Instance, set[Probe]] = {}

    def hits(self, groups: _Groups) -> set[Probe]:
        return {hit for group in groups for instance in group for hit in self._hits[instance]}

    def compile(self, groups: _Groups) -> None:
        wanted = dict.fromkeys(instance for group in groups for instance in group if instance not in self._hits)
        self._hits |= {instance: set() for instance in wanted}
        by_unit = grouped(wanted, lambda instance: (instance.variant.function.path, instance.defines))
        units = [unit for unit in by_unit if self._probes_for(unit[0]).insertions]
        tasks = [self._task(*unit, by_unit[unit]) for unit in units]
        for unit, codes in zip(units, each(survey, tasks, self._runner), strict=True):
            if not isinstance(codes, list):
                continue
            for instance, code in zip(by_unit[unit], codes[:-1], strict=True):
                numbers = (mark for own in (code, codes[-1]) if isinstance(own, Code) for mark in marks(own))
                self._hits[instance] = self._probes_for(unit[0]).numbered(numbers)

    def _probes_for(self, header: Path) -> Probes:
        return self._probes[self._versions.age_of(header)]

    def _task(self, header: Path, defines: Defines, instances: list[Instance]) -> tuple[object, ...]:
        probes, library = self._probes_for(header), self._versions.libraries[self._versions.age_of(header)]
        build = lenient_build(header, library, defines_of(defines) | AS_MARKS, probes.insertions)
        wrappers = [*(instance.wrapper for instance in instances), Wrapper((), "", probes.roll_call)]
        return build, self._versions.chip, wrappers


def _as_marks_show_them(review: Review) -> dict[Piece, Piece]:
    """Each edited piece that can matter, and the same with only the sites whose marks must show."""
    versions, found = review.versions, {}
    asserting = {own.unit for target in review.for_assertions for own in (target.old, target.new) if own}
    tried_fully = {
        own.unit
        for target, result in review.sorted.items()
        if result.signatures and result.signatures.are_all_combined and result.same and not result.different
        for own in filter(None, (target.old, target.new))
    }
    edited = [piece for piece in review.edited if asserting.isdisjoint(versions.units_of([piece]))]
    for piece in filter(can_matter, _but_for_decoration(edited)):
        # The compiler evaluates constants out of sight, but with every combination tried it has met them all.
        is_seen = not tried_fully.isdisjoint(versions.units_of([piece]))
        sites = [site for site in piece.place.sites if site.kind not in (Kind.OPERAND, Kind.VALUE) or not is_seen]
        found[piece] = replace(piece, place=piece.place._replace(sites=tuple(sites)))
    return found


def _holds(target: Target, units: set[Unit]) -> bool:
    return any(own and own.unit in units for own in (target.old, target.new))


def _harmless(found: Sorted) -> list[Iterable[Instance]]:
    """A mode that only one version has is compared with nothing."""
    return [*found.same, *([] if found.unmatched else found.only.values())]


def _but_for_decoration(pieces: list[Piece]) -> Iterator[Piece]:
    """An attribute that comes or goes gives a function no new behaviour that a call would have to reach."""
    for alike in grouped(
        pieces, lambda piece: (piece.place.function, piece.guards, undecorated(piece.tokens))
    ).values():
        is_function_head = all(len(piece.place.sites) == 1 for piece in alike)
        yield from () if is_function_head and len({piece.meaning for piece in alike}) > 1 else alike


def _is_in(piece: Piece, hits: set[Probe]) -> bool:
    return (piece.path, piece.block) in hits and all((piece.path, site) in hits for site in piece.place.sites)
