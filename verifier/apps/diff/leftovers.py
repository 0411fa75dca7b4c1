"""Constants and settings that a kernel puts into the chip, where a branch that no entry takes may read them."""

from collections.abc import Hashable, Iterable
from itertools import chain

from verifier.apps.cpp.pieces import Piece
from verifier.base.errors import UnsupportedError
from verifier.base.events import Event, without_lines
from verifier.checking.job import Subject
from verifier.frontend.compute.build import ComputeProgram

_CONSTANTS = {
    f"L{12 + n}": (f"{12 + n}", f"LREG{12 + n}", f"vConstFloatPrgm{n}", f"vConstIntPrgm{n}") for n in range(3)
}


def sets_up_otherwise(old: Subject, new: Subject) -> bool:
    """Whether the new version leaves out, or changes, something that the old one has set up."""
    if not (old.program and new.program):
        return False
    if isinstance(old.program, ComputeProgram) and isinstance(new.program, ComputeProgram):
        return not _effects(old.program) <= _effects(new.program)
    try:
        (before, old_registers), (after, new_registers) = _set_up(old), _set_up(new)
    except UnsupportedError:  # The comparison reports it.
        return False
    return not before <= after or new_registers < old_registers


def drops_idle_set_up(old: Subject, new: Subject) -> bool:
    """Whether the same calls follow an init that lacks an instruction, which may have been for other code."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return False
    before, after = ([[word.effect for word in call] for call in own.calls] for own in (old.program, new.program))
    return before == after and not {w.effect for w in old.program.init} <= {w.effect for w in new.program.init}


def readers_of_lost_constants(old: Subject, new: Subject, pieces: Iterable[Piece]) -> list[Piece]:
    """Those that name a programmable constant which the old version has set, and the new one sets otherwise."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return []
    try:
        lost = {each[1] for each in _set_up(old)[0] - _set_up(new)[0] if isinstance(each, tuple) and each[0] == "init"}
    except UnsupportedError:
        return []
    names = {name for register, own in _CONSTANTS.items() if register in lost for name in own}
    return [piece for piece in pieces if any(token.text in names for token in piece.tokens)]


def _effects(program: ComputeProgram) -> set[Event]:
    """Nearly every event of a compute kernel leaves something behind in some unit."""
    return set(map(without_lines, chain(*program.threads)))


def _set_up(subject: Subject) -> tuple[set[Hashable], set[str]]:
    """Its constants and settings, and the registers that it writes."""
    from verifier.checking.launcher import Launcher, entry_machine  # A cached run needs none of the engine.

    launcher, machine = Launcher(subject), entry_machine(subject)

    def constants() -> dict[str, Hashable]:
        vectors = {name: tuple(term.value for term in terms) for name, terms in machine.data().items()}
        return {name: values for name, values in vectors.items() if None not in values}

    entry = machine.data()
    launcher.prepare(machine, 0)
    found: set[Hashable] = {("init", *each) for each in constants().items()}
    schedule, written = launcher.schedule(), set[str]()
    for number in sorted(map(schedule.index, set(schedule))):
        launcher.call(machine, number)
        is_lowered = any(step.word.lowered for step in machine.steps)
        machine.end_call()
        # In lowered code the choice of registers is ours, and C++ names what they hold.
        ours = machine.state.scratch if is_lowered else set()
        found |= {each for each in constants().items() if each[0] not in ours} | {*machine.state.settings.items()}
        written |= {name for name, terms in machine.data().items() if terms != entry[name] and name not in ours}
    return found, written
