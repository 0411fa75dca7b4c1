"""Constants and settings that a kernel puts into the chip, where a branch that no entry takes may read them."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import is_
from typing import NamedTuple

from msgspec.structs import replace

from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.tokens import spelled
from verifier.apps.diff.footprints import Footprint, Registers, Stage, State, footprints
from verifier.base.events import Event, without_lines
from verifier.base.grouping import grouped
from verifier.base.program import Word
from verifier.checking.job import Subject
from verifier.frontend.compute.build import ComputeProgram
from verifier.terms import Term
from verifier.terms.inlining import Inliner

_ACCESSES = r"SFP(LOAD|LOADMACRO|STORE)\b"
_DATA = re.compile(r"L[0-7]")
_SHARED = re.compile(r"L1[1-4]|address modifier|replay|macro")
_FIRST_CONSTANT, _MODIFIERS_IN_A_BANK = 12, 4


class _SetUp(NamedTuple):
    by_init: set[tuple[str, Hashable]]  # Constants and settings.
    by_calls: set[Hashable]
    written: set[str]  # Registers.
    read: set[str]  # What the calls take from `init` or from before it.
    counters: set[Hashable]  # Where the kernel leaves the Dst counter, before the launcher sets it.
    left: list[Registers]  # After each distinct call.
    settings: set[tuple[str, Hashable]]  # Those that the calls write.


def sets_up_otherwise(old: Subject, new: Subject) -> bool:
    """Whether the new version leaves out, or changes, something that the old one has set up."""
    if isinstance(old.program, ComputeProgram) and isinstance(new.program, ComputeProgram):
        return not _effects(old.program) <= _effects(new.program)
    if not (runs := footprints(old, new)):
        return False
    before, after = map(_set_up, runs)
    return not (before.by_init <= after.by_init and before.by_calls <= after.by_calls) or after.written < before.written


def disturbs_callers(old: Subject, new: Subject) -> bool:
    """Whether the new version changes what the launcher does not mind, and a function that calls it may."""
    if not (runs := footprints(replace(old, faces=1), replace(new, faces=1))):
        return False
    before, after = map(_set_up, runs)
    if before.counters != after.counters or before.settings != after.settings:
        return True
    return not after.written <= before.written or bool(left_otherwise(before.left, after.left))


def left_otherwise(old: Sequence[Registers], new: Sequence[Registers]) -> set[str]:
    """A version with fewer distinct calls repeats its last."""
    count = max(len(old), len(new)) if old and new else 0
    ends = [(old[min(at, len(old) - 1)], new[min(at, len(new) - 1)]) for at in range(count)]
    return {
        name for ours, theirs in ends for name in ours.keys() & theirs.keys() if not _are_same(ours[name], theirs[name])
    }


def _are_same(old: Sequence[Term], new: Sequence[Term]) -> bool:
    """Writing out a lane is slow, so it stops at the first that differs."""
    inline = Inliner()
    return all(ours is theirs or is_(*inline([ours, theirs])) for ours, theirs in zip(old, new, strict=False))


def drops_idle_set_up(old: Subject, new: Subject) -> bool:
    """Whether the same calls follow an init that lacks an instruction, which may have been for other code."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return False
    before, after = ([[word.effect for word in call] for call in own.calls] for own in (old.program, new.program))
    return before == after and not {w.effect for w in old.program.init} <= {w.effect for w in new.program.init}


def readers_of_lost_state(old: Subject, new: Subject, pieces: Sequence[Piece]) -> list[Piece]:
    """Those that may read what the old init has set, and the new one sets otherwise."""
    if not (runs := footprints(old, new)):
        return []
    before, after = map(_set_up, runs)
    # An init passes values through data registers on their way to the constants.
    lost = {name for name, _ in before.by_init - after.by_init if name in before.read or not _DATA.fullmatch(name)}
    return [piece for name in sorted(lost) for piece in _readers(name, pieces)]


def newly_left(old: Subject, new: Subject) -> set[str]:
    """The settings, constants and registers that the new version's calls leave otherwise."""
    if not (runs := footprints(old, new)):
        return set()
    before, after = map(_set_up, runs)
    return left_otherwise(before.left, after.left) | {name for name, _ in after.settings - before.settings}


def newly_claimed(old: Subject, new: Subject) -> set[str]:
    """The constants, replay slots and load macros that the new calls write, and the old version does not touch."""
    if not (runs := footprints(old, new)):
        return set()
    before, after = runs
    touched = _changes(before.before, [before.init, *before.calls])
    written = _changes(after.init.after, after.calls) - touched
    return {name for name in written if _SHARED.search(name) and "modifier" not in name}


def _changes(start: State, stages: Sequence[Stage]) -> set[str]:
    found = start.whole
    return {name for stage in stages for name, value in stage.after.whole.items() if value != found.get(name)}


def readers_of_shared(names: Iterable[str], pieces: Sequence[Piece]) -> list[Piece]:
    """Those that may read one of the settings and constants among the names."""
    return [piece for name in sorted(filter(_SHARED.search, names)) for piece in _readers(name, pieces)]


def takers_of_data(names: Iterable[str], pieces: Sequence[Piece]) -> list[Piece]:
    """Those that may read one of the data registers among the names, as their function finds it."""
    return [piece for name in sorted(filter(_DATA.fullmatch, names)) for piece in _takers(name, pieces)]


def _takers(register: str, pieces: Sequence[Piece]) -> Iterator[Piece]:
    """The first statement of each function that uses the register, also by another name, unless that loads it."""
    for own in grouped(pieces, lambda piece: piece.place.function).values():
        spellings = {f"LREG{register[1:]}", f"LReg{register[1:]}"}
        for piece in (piece for piece in own if any(token.text in spellings for token in piece.tokens)):
            if piece.place.declares and "l_reg" not in spelled(piece.tokens):
                spellings |= {declared.name for declared in piece.place.declares}
                continue
            yield from () if "SFPLOAD" in spelled(piece.tokens) else (piece,)
            break


def _readers(name: str, pieces: Sequence[Piece]) -> Iterator[Piece]:
    """By the spellings of a register or modifier, and the constants defined with those, or else by the instruction."""
    number = int(re.sub(r"\D", "", name) or 0)
    if re.fullmatch(r"L\d+", name):
        spellings, user = rf"{number}u?|L(REG|Reg){number}|vConst(Float|Int)Prgm{number - _FIRST_CONSTANT}", ""
    elif "address modifier" in name:
        spellings, user = rf"(ADDR_MOD_)?({number}|{number % _MODIFIERS_IN_A_BANK})", _ACCESSES
    elif "replay" in name:
        spellings, user = r"\w*(replay|REPLAY)\w*", ""
    else:
        spellings, user = r"\w*SFPLOADMACRO" if "macro" in name else r"\w+", ""
    aliases: set[str] = set()

    def names_it(piece: Piece) -> bool:
        return any(token.text in aliases or re.fullmatch(spellings, token.text) for token in piece.tokens)

    while more := {own.name for piece in pieces if names_it(piece) for own in piece.place.declares} - aliases:
        aliases |= more
    return (p for p in pieces if p.place.function and names_it(p) and re.search(user, spelled(p.tokens)))


def _effects(program: ComputeProgram) -> Counter[Event]:
    """Nearly every event of a compute kernel leaves something behind in some unit."""
    return Counter(map(without_lines, chain(*program.threads)))


def _set_up(run: Footprint) -> _SetUp:
    from verifier.machine.addressing import COUNTER  # A cached run needs none of the engine.

    by_init = {*_constants(run.init.after.registers), *((name, _bare(v)) for name, v in run.init.settings.items())}
    found = _SetUp(by_init, set(), set(), run.inherited, set(), [], set())
    for earlier, call in pairwise([run.init, *run.calls]):
        steps = chain(call.steps, run.init.steps if earlier is run.init else ())
        # In lowered code the choice of registers is ours, and C++ names what they hold.
        ours = call.scratch if any(step.word.lowered for step in steps) else set()
        left = {name: terms for name, terms in call.after.registers.items() if name not in ours}
        before, now = earlier.after.settings, call.after.settings
        found.counters.add(call.settings[COUNTER])
        found.by_calls.update(_constants(left), now.items())
        found.written.update(name for name, terms in left.items() if terms != run.before.registers[name])
        found.left.append(left)
        found.settings.update((name, _bare(now[name])) for name in now if _bare(now[name]) != _bare(before.get(name)))
    return found


def _constants(registers: Registers) -> Iterator[tuple[str, Hashable]]:
    vectors = ((name, tuple(term.value for term in terms)) for name, terms in registers.items())
    return ((name, values) for name, values in vectors if None not in values)


def _bare(setting: Hashable) -> Hashable:
    return setting.effect if isinstance(setting, Word) else setting
