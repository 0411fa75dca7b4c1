"""Constants and settings that a kernel puts into the chip, where a branch that no entry takes may read them."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.tokens import spelled
from verifier.base.errors import UnsupportedError
from verifier.base.events import Event, without_lines
from verifier.base.program import Word
from verifier.checking.job import Subject
from verifier.frontend.compute.build import ComputeProgram

_ACCESSES = r"SFP(LOAD|LOADMACRO|STORE)\b"
_DATA = re.compile(r"L[0-7]")
_FIRST_CONSTANT, _MODIFIERS_IN_A_BANK = 12, 4


class _SetUp(NamedTuple):
    by_init: set[tuple[str, Hashable]]  # Constants and settings.
    by_calls: set[Hashable]
    written: set[str]  # Registers.
    read: set[str]  # What the calls take from `init` or from before it.
    counters: set[Hashable]  # Where the kernel leaves the Dst counter, before the launcher sets it.


def sets_up_otherwise(old: Subject, new: Subject) -> bool:
    """Whether the new version leaves out, or changes, something that the old one has set up."""
    if not (old.program and new.program):
        return False
    if isinstance(old.program, ComputeProgram) and isinstance(new.program, ComputeProgram):
        return not _effects(old.program) <= _effects(new.program)
    try:
        before, after = _set_up(old), _set_up(new)
    except UnsupportedError:  # The comparison reports it.
        return False
    return not (before.by_init <= after.by_init and before.by_calls <= after.by_calls) or after.written < before.written


def disturbs_callers(old: Subject, new: Subject) -> bool:
    """Whether the new version changes what the launcher does not mind, and a function that calls it may."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return False
    try:
        before, after = (_set_up(replace(each, faces=1)) for each in (old, new))
    except UnsupportedError:
        return False
    return before.counters != after.counters or not after.written <= before.written


def drops_idle_set_up(old: Subject, new: Subject) -> bool:
    """Whether the same calls follow an init that lacks an instruction, which may have been for other code."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return False
    before, after = ([[word.effect for word in call] for call in own.calls] for own in (old.program, new.program))
    return before == after and not {w.effect for w in old.program.init} <= {w.effect for w in new.program.init}


def readers_of_lost_state(old: Subject, new: Subject, pieces: Sequence[Piece]) -> list[Piece]:
    """Those that may read what the old init has set, and the new one sets otherwise."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return []
    try:
        before, after = _set_up(old), _set_up(new)
    except UnsupportedError:
        return []
    # An init passes values through data registers on their way to the constants.
    lost = {name for name, _ in before.by_init - after.by_init if name in before.read or not _DATA.fullmatch(name)}
    return [piece for name in sorted(lost) for piece in _readers(name, pieces)]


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


def _set_up(subject: Subject) -> _SetUp:
    from verifier.checking.execution import with_faces  # A cached run needs none of the engine.
    from verifier.checking.launcher import Launcher, entry_machine
    from verifier.machine.addressing import COUNTER

    launcher, machine = Launcher(with_faces(subject)), entry_machine(subject)

    def constants() -> dict[str, Hashable]:
        vectors = {name: tuple(term.value for term in terms) for name, terms in machine.data().items()}
        return {name: values for name, values in vectors.items() if None not in values}

    entry = machine.data()
    launcher.prepare(machine, 0)
    by_init = {*constants().items(), *((name, _bare(value)) for name, value in machine.state.settings.items())}
    found: set[Hashable] = set()
    machine.forget_uses()
    schedule, written, counters = launcher.schedule(), set[str](), set[Hashable]()
    for number in sorted(map(schedule.index, set(schedule))):
        launcher.call(machine, number)
        is_lowered = any(step.word.lowered for step in machine.steps)
        counters.add(machine.state.settings[COUNTER])
        machine.end_call()
        # In lowered code the choice of registers is ours, and C++ names what they hold.
        ours = machine.state.scratch if is_lowered else set()
        found |= {each for each in constants().items() if each[0] not in ours} | {*machine.state.settings.items()}
        written |= {name for name, terms in machine.data().items() if terms != entry[name] and name not in ours}
    return _SetUp(by_init, found, written, set(machine.inherited), counters)


def _bare(setting: Hashable) -> Hashable:
    return setting.effect if isinstance(setting, Word) else setting
