"""Follows a change on one chip from the functions that it touches to the kernels that call them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.names import Names
from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.diff.checkout.assertions import is_idle_assertion_macro, only_asserts
from verifier.apps.diff.checkout.outsiders import Outsiders
from verifier.apps.diff.checkout.routines.proving import prove_same_effects
from verifier.apps.diff.checkout.sameness import Sorted, Surveyor
from verifier.apps.diff.checkout.sampling import Sampling, Switches
from verifier.apps.diff.checkout.versions import AGES, Target, Versions
from verifier.apps.diff.checkout.visibility import headers_that_see_otherwise
from verifier.apps.scaffold.kernels import has_guessed_init, init_for, is_elementwise, is_init, kernels
from verifier.base.grouping import grouped
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.run.runner import Runner

_REPLACED = ("INSTRUCTION_WORD", "TRISC_OP_SWIZZLE")  # Our build has its own definitions of these macros.
_DATA_REGISTERS, _REGISTERS = 8, 17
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
        self.unfinished: list[Target] = []  # Those that were not compiled in time, and so may differ.
        self.outsiders, self._runner = Outsiders(versions), runner
        self.unused: list[Piece] = []  # Edited declarations that no function of the tree uses.
        self._optional: set[Target] = set()  # Those whose own text has not changed, but for assertions.
        found = versions.changes
        self.whole = [piece for unit in (*found.old.whole, *found.new.whole) for piece in unit.pieces]
        self.edited = self._with_users(found.old.edited + found.new.edited)
        self.sampling = Sampling(versions, self.edited)
        self._surveyor = Surveyor(versions, self._configuring_pieces(), self.sampling, runner)
        self._follow()

    @property
    def broken(self) -> dict[tuple[str, Path], str]:
        """The headers that do not compile, but for those that never did and that only changed assertions reach."""
        versions, errors = self.versions, self._surveyor.broken
        needed = {own.path for t in self.sorted if t not in self._optional for own in (t.old, t.new) if own}
        always = {path for age, path in errors if age == "new" and ("old", versions.then.then(path)) in errors}
        excused = always - set(map(versions.today, needed | versions.changed_paths))
        return {(age, path): error for (age, path), error in errors.items() if versions.today(path) not in excused}

    @property
    def late(self) -> list[Path]:
        """The headers that were not compared in time."""
        return sorted({self.versions.today(path) for path in self._surveyor.late})

    @cached_property
    def digests(self) -> dict[object, str]:
        """By function, template arguments and macros."""
        groups = (
            group for found in self.sorted.values() for group in (*found.same, *found.different, *found.only.values())
        )
        return {(i.variant.function, i.variant.values, i.defines): i.digest for group in groups for i in group}

    @cached_property
    def switches(self) -> dict[Function, Switches]:
        sides = (
            (target.of(age), found, side) for target, found in self.sorted.items() for side, age in enumerate(AGES)
        )
        return {function: found.switches(side) for function, found, side in sides if function}

    def lendable_registers(self, kernel: Target) -> range:
        """Those that a function which differs, and which neither it nor its init calls, may be meant to set for it."""
        library = self.versions.libraries["new"]
        init = init_for(kernel.latest, library)
        own = {word for function in (kernel.latest, init) if function for word in (function.name, *function.words)}
        others = [t.latest for t, found in self.sorted.items() if found.different and t.latest.name not in own]
        # A kernel and the init that is named after it keep their constants to themselves.
        inits = {f: init_for(f, library) for f in kernels(kernel.latest.path, library) if "calculate" in f.name}
        private = {*inits, *(theirs for f, theirs in inits.items() if not has_guessed_init(f, library))}
        return range(0 if not others else _DATA_REGISTERS if private.issuperset(others) else _REGISTERS)

    def _configuring_pieces(self) -> list[Piece]:
        """Those whose macros are tried. New functions matter only if some old one has changed."""
        edited = [piece for piece in self.edited if not only_asserts(piece)]
        has_altered_function = any(map(can_matter, edited))
        return edited + [piece for piece in self.whole if has_altered_function or piece.block.conditions]

    def _with_users(self, pieces: list[Piece]) -> list[Piece]:
        """A declaration outside functions has changed wherever it is used."""
        found, seen = list(pieces), {*pieces, *self.whole}
        for piece in found:
            if only_asserts(piece):
                continue
            if piece.place.declares and not piece.place.function:
                users = self.versions.users(piece)
                self.unused += [piece] if piece in pieces and self._is_for_outsiders(piece) else []
                found += [user for user in users if user not in seen]
                seen.update(users)
            elif piece.place.declares:  # Equal code says nothing of a reader that no configuration compiles.
                names = Names([self.versions.sources[piece.path]])
                readers = (user for name in piece.place.declares for user in names.users(name, piece))
                hidden = [user for user in readers if user.block != piece.block and user not in seen]
                found += hidden
                seen.update(hidden)
        return found

    def _is_for_outsiders(self, declaration: Piece) -> bool:
        """Whether code outside the tree may get another meaning from it, while none inside shows that."""
        (unit, *_) = self.versions.units_of([declaration])
        if is_idle_assertion_macro(unit) or _words([declaration]) in ([";"], [","]):
            return False
        return not (self._is_new_member(declaration, unit) or self._leads_to_code(declaration))

    def _is_new_member(self, declaration: Piece, unit: Unit) -> bool:
        """A constant of a class, or an enumerator, under a new name. Enumerators that it moves count as edited."""
        partner = self.versions.partner(unit)
        if self.versions.age_of(unit.path) == "old" or not partner:
            return False
        head = next(piece for piece in unit.pieces if piece.place.declares == declaration.place.declares)
        takes_no_room = {"static", "constexpr"} <= set(_words([head])) or unit.words[0] == "enum"
        names = {declared.name for declared in declaration.place.declares}
        return takes_no_room and names.isdisjoint(partner.words)

    def _leads_to_code(self, declaration: Piece) -> bool:
        """A macro or constant that only other declarations use is for callers outside the tree."""
        found = [declaration] if declaration.place.declares[0].name not in _REPLACED else []
        for piece in found:
            if piece.place.function or not piece.place.declares:
                return True
            found += [user for user in self.versions.users(piece) if user not in found]
        return False

    def _follow(self) -> None:
        versions, pieces = self.versions, self.edited + self.whole
        # A directive, or a `using`, may alter any function of its header.
        headers = list(dict.fromkeys(p.path for p in pieces if not (p.place.function or p.place.declares)))
        headers += [path for path in dict.fromkeys(headers_that_see_otherwise(versions)) if path not in headers]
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
            self.unfinished += [target for target in targets if target not in found]
            affected = [unit for target in found for unit in self._affected_by(target)]
            self._optional -= set(self._targets(affected)).intersection(self._uncompiled())
            done = {*self.sorted, *self.unfinished}
            targets, headers = [target for target in self._targets(affected) if target not in done], []

    def _uncompiled(self) -> Iterator[Target]:
        broken = {path for _, path in self._surveyor.broken}
        return (t for t in self.sorted if any(own and own.path in broken for own in (t.old, t.new)))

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
        # What a proof allows a routine may not hold where it is called.
        concerns_callers = found.different or found.lopsided or found.allowances
        if (is_settled or target in self._optional) and not concerns_callers:
            return
        if target.old and self._is_for_assertions(target):
            self.for_assertions.append(target)
            return
        functions = [function for age in AGES if (function := target.of(age))]
        callers = list(versions.units_of(user for f in functions for user in versions.users(f.unit.pieces[0])))
        prepared = [kernel for function in functions for kernel in self._kernels_prepared_by(function)]
        if found.different or found.allowances:
            self.exposed |= set(self._targets(callers))
        if found.different and versions.has_model:
            self.prepared_anew |= set(self._targets(prepared))
        is_in_sfpu = versions.has_model and bool(KERNEL_HEADER.fullmatch(target.latest.path.name))
        callers_in_sfpu = [unit for unit in callers if KERNEL_HEADER.fullmatch(unit.path.name)]
        is_lent = is_in_sfpu and bool(found.different) and self.outsiders.use_from_afar(target.latest.name)
        stands_alone = (is_lent or not callers_in_sfpu) and is_elementwise(target.latest)
        if is_in_sfpu and (self._is_kernel(target.latest) or stands_alone):
            self.runnable[target] = None
            yield from callers_in_sfpu
            return
        if found.different and not prepared and (is_lent or not callers):
            self.stranded.append(target)
            self.callable.add(target)
        elif found.different and not is_in_sfpu and (not versions.has_model or self.outsiders.may_call(target.latest)):
            self.stranded.append(target)
            self.callable |= {target} if self.outsiders.do_call(target.latest) else set()
        yield from (*callers, *prepared)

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


def _words(pieces: Iterable[Piece]) -> list[str]:
    return [token.text for piece in pieces for token in piece.tokens]


def can_matter(piece: Piece) -> bool:
    return bool(piece.place.function) and not _PUNCTUATION.issuperset(_words([piece])) and not only_asserts(piece)
