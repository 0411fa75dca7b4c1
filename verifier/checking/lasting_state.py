"""The state that later kernels rely on without setting it, which a new version must leave as the old one does.

The lower replay slots, load macros, the last two address modifiers and the other constants are for any kernel to use.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import dropwhile
from operator import or_
from typing import NamedTuple

from verifier.base.program import Word
from verifier.checking.execution import Execution
from verifier.machine import addressing, replay
from verifier.machine.machine import Machine
from verifier.machine.records import Step
from verifier.machine.schedule import MACRO_OPTIONS, units_counting_instructions
from verifier.machine.state import LANE_CONFIG, LASTING_VECTORS
from verifier.machine.units import lone
from verifier.spec.claims import Claim
from verifier.terms import FALSE, Term, all_of

_ACCESSING = ("SFPLOAD", "SFPLOADMACRO", "MOVD2A", "WRCFG")  # Beside those that write cells.
_DST_COUNTER = 4  # In SETRWC's mask.
_FROM_A_DST_COUNTER = 12  # In its operand `saved`.
_MATRIX_MODIFIERS = range(6)  # The copy that fills Dst sets them once, for all the tiles that follow.


def same_lasting_state(property: str, new: Execution, old: Execution) -> Iterator[Claim]:
    def claim(name: str, holds: Term) -> Claim:
        word = _last_writer(new.machine, name) or _last_writer(old.machine, name) or Word(0)
        message = f"{name} is not left as the old version leaves it, and later kernels rely on it"
        return Claim(property, holds, message=message, word=word, part=f"{name}, for later kernels")

    ours, theirs = new.machine.state, old.machine.state
    for name in LASTING_VECTORS:
        if ours.vectors.get(name) != theirs.vectors.get(name):
            lanes = zip(ours.vectors[name], theirs.vectors[name], strict=True)
            yield claim(name, all_of(a.eq(b) for a, b in lanes))
    settings = [LANE_CONFIG, addressing.BIAS, lone.POSITION]
    settings += [name(number) for number in _MATRIX_MODIFIERS for name in (addressing.modifier, addressing.bias)]
    settings += sorted(_configured(new.machine) | _configured(old.machine))
    if new.keeps_to_first_faces:  # The launcher would step from there to the next face.
        settings.append(addressing.SAVED)
    for name in settings:
        if ours.settings.get(name) != theirs.settings.get(name):
            yield claim(name, FALSE)
    if _other_steps(new.machine) != _other_steps(old.machine):
        yield claim(addressing.OTHER_STEPS, FALSE)
    if _matrix_modifiers(new.machine) != _matrix_modifiers(old.machine):
        yield claim("an address modifier's steps for the matrix unit", FALSE)
    is_newly_armed = units_counting_instructions(ours) and not units_counting_instructions(theirs)
    if is_newly_armed and "counting-hang" in new.machine.chip.errata:
        yield claim(MACRO_OPTIONS, FALSE)
    if slot := _newly_recorded(new.machine, old.machine):
        yield claim(slot, FALSE)


def way_to_next_face(machine: Machine) -> object:
    """The saved Dst counter, and whether it was set outright, before any access or after one. Face 0 hides that."""
    has_accessed = False
    for step in machine.steps:
        has_accessed |= _is_access(step)
        fields = _fields(machine, step) if step.mnemonic == "SETRWC" else {}
        if fields and fields["mask"] & _DST_COUNTER and not fields["saved"] & _FROM_A_DST_COUNTER:
            return machine.state.settings[addressing.SAVED], has_accessed
    return machine.state.settings[addressing.SAVED], None


def uses_own_offset(machine: Machine) -> bool:
    """Whether it gets at Dst through an offset of its own, in place of the one by which the launcher passes a tile."""
    return any(map(_is_access, dropwhile(lambda step: addressing.OFFSET not in step.settings, machine.steps)))


def _is_access(step: Step) -> bool:
    return bool(step.cells) or step.mnemonic in _ACCESSING


def lost_wait(new: Machine, old: Machine) -> Word | None:
    """A wait of the old version for a unit that other threads drive, and that the model therefore finds idle."""
    chip = new.chip
    modelled = chip.config.wait_for_sfpu | chip.timing.wait_for_matrix  # The launcher waits for the matrix unit.
    ours = list(_waits(new))
    for wait in _waits(old):
        as_good = (own for own in ours if own.accesses <= wait.accesses and not wait.blocks & ~own.blocks)
        if wait.conditions & ~reduce(or_, (own.conditions for own in as_good), modelled):
            return wait.word
    return None


class _Wait(NamedTuple):
    word: Word
    blocks: int
    conditions: int
    accesses: int  # The instructions before it that use Dst or the configuration.


def _waits(machine: Machine) -> Iterator[_Wait]:
    timing, accesses = machine.chip.timing, 0
    for step in machine.steps:
        accesses += _is_access(step)
        if step.mnemonic == "STALLWAIT":
            fields = _fields(machine, step)
            blocks, conditions = fields["block"] or timing.default_block, fields["wait"] or timing.default_wait
            yield _Wait(step.word, blocks, conditions, accesses)


def _newly_recorded(new: Machine, old: Machine) -> str:
    """The matrix unit's routines record once, from the middle of the buffer on, and play that for many tiles."""
    slots = new.chip.replay_slots
    for slot in map(replay.slot_name, range(slots // 2, slots)):
        if slot in old.state.settings:
            break
        if slot in new.state.settings:
            return slot
    return ""


def _configured(machine: Machine) -> set[str]:
    """The settings in configuration registers that it has written, such as the packer's edge masks."""
    return {name for step in machine.steps if step.mnemonic == "WRCFG" for name in step.settings}


def _other_steps(machine: Machine) -> list[object]:
    """The model does not follow these counters. Once they can move, only the same operands leave them alike."""
    if not machine.state.settings.get(addressing.OTHER_STEPS):
        return []
    found: list[object] = []
    for step in (step for step in machine.steps if not step.scheduled):
        fields = _fields(machine, step)
        if addressing.OTHER_STEPS in step.settings:
            found.append(step.word.bits)
        elif step.mnemonic == "SETRWC" and fields["mask"] & ~_DST_COUNTER:
            found.append(("reset", fields["mask"] & ~_DST_COUNTER))
        elif "modifier" in fields:
            found.append(("step", fields["modifier"]))
    return found


def _matrix_modifiers(machine: Machine) -> dict[int, int]:
    """What it writes to the modifiers that are not its own, with the bits that the model leaves out."""
    config, written = machine.chip.config, {}
    lasting = {number for first, last in config.ignored for number in range(first, last + 1)} - {*config.kernels_own}
    lasting |= {config.modifier_dst + number for number in _MATRIX_MODIFIERS}
    for step in (step for step in machine.steps if step.mnemonic == "SETC16"):
        fields = _fields(machine, step)
        if fields["register"] in lasting:
            written[fields["register"]] = fields["value"]
    return written


def _last_writer(machine: Machine, name: str) -> Word | None:
    if isinstance(recorded := machine.state.settings.get(name), Word):
        return recorded
    return next((step.word for step in reversed(machine.steps) if name in step.writes or name in step.settings), None)


def _fields(machine: Machine, step: Step) -> Mapping[str, int]:
    instruction = machine.decoder(step.word.bits)
    return instruction.fields if instruction else {}
