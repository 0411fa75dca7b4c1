"""Follows a change on one chip from the functions that it touches to the kernels that call them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Kind, Piece, Unit
from verifier.apps.cpp.syntax import undecorated
from verifier.apps.diff.checkout.assertions import only_asserts
from verifier.apps.diff.checkout.outsiders import Outsiders
from verifier.apps.diff.checkout.routines.proving import prove_same_effects
from verifier.apps.diff.checkout.sameness import Instance, Sorted, Surveyor
from verifier.apps.diff.checkout.versions import AGES, Target, Versions
from verifier.apps.diff.probes import Probe
from verifier.apps.scaffold.kernels import init_for, is_elementwise, is_init, kernels
from verifier.base.grouping import grouped
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.run.runner import Runner

_REPLACED = ("INSTRUCTION_WORD", "TRISC_OP_SWIZZLE")  # Our build has its own definitions of these macros.
_PUNCTUATION = frozenset({"{", "}", ";", "else"})


class Review:
    def __init__(self, versions: Versions, runner: Runner) -> None:
        self.versions = versions
        self.sorted: dict[Target, Sorted] = {}
        self.runnable: dict[Target, None] = {}  # Those that the chip's model must compare or check.
        self.prepared_anew: set[Target] = set()  # Kernels whose init routine differs.
        self.stranded: list[Target] = []  # Those that differ, and that code outside the tree may call.
        self.callable: set[Target] = set()  # Of those, the ones that are not just a part of another.
        self.exposed: set[Target] = set()  # Those that call one which differs.
        self.for_assertions: list[Target] = []  # Those that differ, and that only assertions call.
        self.outsiders, self._runner = Outsiders(versions), runner
        self.unused: list[Piece] = []  # Edited declarations that no function of the tree uses.
        self._optional: set[Target] = set()  # Those whose own text has not changed, but for assertions.
        found = versions.changes
        self._whole = [piece for unit in (*found.old.whole, *found.new.whole) for piece in unit.pieces]
        self._edited = self._with_users(found.old.edited + found.new.edited)
        self._surveyor = Surveyor(versions, self._pieces_to_find(), runner)
        self._follow()

    @property
    def broken(self) -> dict[tuple[str, Path], str]:
        return {(age, path): error for (age, path), error in self._surveyor.broken.items()}

    @cached_property
    def digests(self) -> dict[object, str]:
        """By function, template arguments and macros."""
        groups = (
            group for found in self.sorted.values() for group in (*found.same, *found.different, *found.only.values())
        )
        return {(i.variant.function, i.variant.values, i.defines): i.digest for group in groups for i in group}

    def open_pieces(self) -> list[Piece]:
        """The changed code that equal machine code has not settled, which a compared kernel must therefore run."""
        doubted = self._hits(pair for target in self.runnable for pair in self.sorted[target].different)
        sides = [(self._harmless_hits(found), self._hits(found.different)) for found in self.sorted.values()]
        tried_fully = {
            own.unit
            for target, found in self.sorted.items()
            if found.signatures and found.signatures.are_all_combined and found.same and not found.different
            for own in filter(None, (target.old, target.new))
        }
        pieces = [piece for piece in self._whole if _is_in(piece, doubted)]
        asserting = {own.unit for target in self.for_assertions for own in (target.old, target.new) if own}
        edited = [piece for piece in self._edited if asserting.isdisjoint(self.versions.units_of([piece]))]
        for piece in filter(_can_matter, _but_for_decoration(edited)):
            # The compiler evaluates constants out of sight, but with every combination tried it has met them all.
            is_seen = not tried_fully.isdisjoint(self.versions.units_of([piece]))
            sites = [site for site in piece.place.sites if site.kind not in (Kind.OPERAND, Kind.VALUE) or not is_seen]
            seen = replace(piece, place=piece.place._replace(sites=tuple(sites)))
            if _is_in(seen, doubted) or not any(
                _is_in(seen, same) and not _is_in(seen, other) for same, other in sides
            ):
                pieces.append(piece)
        return [replace(piece, place=piece.place._replace(declares=())) for piece in filter(_can_matter, pieces)]

    def _pieces_to_find(self) -> list[Piece]:
        """Looking for them doubles the builds. New functions matter only if some old one has changed."""
        edited = [piece for piece in self._edited if not only_asserts(piece)]
        has_altered_function = any(map(_can_matter, edited))
        return edited + [piece for piece in self._whole if has_altered_function or piece.block.conditions]

    def _harmless_hits(self, found: Sorted) -> set[Probe]:
        """A mode that only one version has is compared with nothing."""
        is_in_both = bool(found.same or found.different) and not found.unmatched
        alone = [found.only[age] for age in AGES] if is_in_both else []
        return self._hits([*found.same, *alone])

    @staticmethod
    def _hits(groups: Iterable[Iterable[Instance]]) -> set[Probe]:
        return {hit for group in groups for instance in group for hit in instance.hits}

    def _with_users(self, pieces: list[Piece]) -> list[Piece]:
        """A declaration outside functions has changed wherever it is used."""
        found, seen = list(pieces), {*pieces, *self._whole}
        for piece in found:
            if only_asserts(piece):
                continue
            if piece.place.declares and not piece.place.function:
                users = self.versions.users(piece)
                self.unused += [piece] if piece in pieces and not self._leads_to_code(piece) else []
                found += [user for user in users if user not in seen]
                seen.update(users)
            elif piece.place.declares:  # Equal code says nothing of a reader that no configuration compiles.
                names = Names([self.versions.sources[piece.path]])
                readers = (user for name in piece.place.declares for user in names.users(name, piece))
                hidden = [user for user in readers if user.block != piece.block and user not in seen]
                found += hidden
                seen.update(hidden)
        return found

    def _leads_to_code(self, declaration: Piece) -> bool:
        """A macro or constant that only other declarations use is for callers outside the tree."""
        found = [declaration] if declaration.place.declares[0].name not in _REPLACED else []
        for piece in found:
            if piece.place.function or not piece.place.declares:
                return True
            found += [user for user in self.versions.users(piece) if user not in found]
        return False

    def _follow(self) -> None:
        versions, pieces = self.versions, self._edited + self._whole
        # A directive, or a `using`, may alter any function of its header.
        headers = list(dict.fromkeys(p.path for p in pieces if not (p.place.function or p.place.declares)))
        units = list(versions.units_of(pieces))
        altered = versions.units_of(piece for piece in pieces if not only_asserts(piece))
        near = [
            function.unit for path in headers for function in versions.libraries[versions.age_of(path)].functions(path)
        ]
        near += self._inits_of(self._targets(units))  # Their code tells which kernels' variants need a run each.
        self._optional = set(self._targets([*near, *units])) - set(self._targets(altered))
        targets = list(self._targets([*units, *near]))
        while targets or headers:
            found = self._surveyor.sort(targets, headers)
            wanted = {target: own for target, own in found.items() if not self._is_for_assertions(target)}
            prove_same_effects(wanted, versions, self._runner)
            self.sorted |= found
            affected = [unit for target in targets for unit in self._affected_by(target)]
            targets, headers = [target for target in self._targets(affected) if target not in self.sorted], []

    def _targets(self, units: Iterable[Unit]) -> Iterator[Target]:
        """What cannot be called by itself, such as a method or a new constant, leads on to its users."""
        pending, found = list(dict.fromkeys(units)), set()
        for unit in pending:
            if not (target := self.versions.target(unit)):
                users = (user for piece in _heads(unit) for user in self.versions.users(piece))
                pending += [user for user in dict.fromkeys(self.versions.units_of(users)) if user not in pending]
            elif target not in found:
                found.add(target)
                yield target

    def _affected_by(self, target: Target) -> Iterator[Unit]:
        found, versions = self.sorted[target], self.versions
        is_settled = found.same and not found.different and found.signatures and found.signatures.are_alike
        if (is_settled and not found.lopsided) or (
            target in self._optional and not (found.different or found.lopsided)
        ):
            return
        if target.old and self._is_for_assertions(target):
            self.for_assertions.append(target)
            return
        functions = [function for age in AGES if (function := target.of(age))]
        callers = list(versions.units_of(user for f in functions for user in versions.users(f.unit.pieces[0])))
        prepared = [kernel for function in functions for kernel in self._kernels_prepared_by(function)]
        if found.different:
            self.exposed |= set(self._targets(callers))
        if found.different and versions.has_model:
            self.prepared_anew |= set(self._targets(prepared))
        is_in_sfpu = versions.has_model and bool(KERNEL_HEADER.fullmatch(target.latest.path.name))
        callers_in_sfpu = [unit for unit in callers if KERNEL_HEADER.fullmatch(unit.path.name)]
        if is_in_sfpu and (self._is_kernel(target.latest) or (not callers_in_sfpu and is_elementwise(target.latest))):
            self.runnable[target] = None
            yield from callers_in_sfpu
            return
        if found.different and not (callers or prepared):
            self.stranded.append(target)
            self.callable.add(target)
        elif found.different and not is_in_sfpu and (not versions.has_model or self.outsiders.may_call(target.latest)):
            self.stranded.append(target)
            self.callable |= {target} if self.outsiders.do_call(target.latest) else set()
        yield from (*callers, *prepared) if found.different or not is_settled or found.lopsided else ()

    def _is_for_assertions(self, target: Target) -> bool:
        """The callers that used the old version for more than that have changed, and are compared."""
        return bool(target.new and self.outsiders.is_for_assertions(target.new))

    def _inits_of(self, targets: Iterable[Target]) -> Iterator[Unit]:
        for function in (function for target in targets for age in AGES if (function := target.of(age))):
            library = self.versions.libraries[self.versions.age_of(function.path)]
            if KERNEL_HEADER.fullmatch(function.path.name) and (init := init_for(function, library)):
                yield init.unit

    def _is_kernel(self, function: Function) -> bool:
        return function in kernels(function.path, self.versions.libraries[self.versions.age_of(function.path)])

    def _kernels_prepared_by(self, init: Function) -> list[Unit]:
        library = self.versions.libraries[self.versions.age_of(init.path)]
        is_wanted = is_init(init) and KERNEL_HEADER.fullmatch(init.path.name)
        return [k.unit for k in kernels(init.path, library) if init_for(k, library) is init] if is_wanted else []


def _heads(unit: Unit) -> Iterator[Piece]:
    """One piece for each function or name that the unit defines."""
    return (pieces[0] for pieces in grouped(unit.pieces, lambda p: p.place.function or p.place.declares).values())


def _but_for_decoration(pieces: list[Piece]) -> Iterator[Piece]:
    """An attribute that comes or goes gives a function no new behaviour that a call would have to reach."""
    for alike in grouped(
        pieces, lambda piece: (piece.place.function, piece.guards, undecorated(piece.tokens))
    ).values():
        is_function_head = all(len(piece.place.sites) == 1 for piece in alike)
        yield from () if is_function_head and len({piece.meaning for piece in alike}) > 1 else alike


def _can_matter(piece: Piece) -> bool:
    words = [token.text for token in piece.tokens]
    return bool(piece.place.function) and not _PUNCTUATION.issuperset(words) and not only_asserts(piece)


def _is_in(piece: Piece, hits: set[Probe]) -> bool:
    return (piece.path, piece.block) in hits and all((piece.path, site) in hits for site in piece.place.sites)
