"""The state that later kernels rely on without setting it, which a new version must leave as the old one does.

Replay slots, load macros, the last two address modifiers and the other constants belong to whichever kernel runs.
"""

from collections.abc import Iterator

from verifier.base.program import Word
from verifier.checking.execution import Execution
from verifier.machine import addressing
from verifier.machine.machine import Machine
from verifier.machine.state import LANE_CONFIG, LASTING_VECTORS
from verifier.machine.units import lone
from verifier.spec.claims import Claim
from verifier.terms import FALSE, Term, all_of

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


def _configured(machine: Machine) -> set[str]:
    """The settings in configuration registers that it has written, such as the packer's edge masks."""
    return {name for step in machine.steps if step.mnemonic == "WRCFG" for name in step.settings}


def _other_steps(machine: Machine) -> list[int]:
    """The model does not follow these counters, so only the same words are known to leave them alike."""
    return [step.word.bits for step in machine.steps if addressing.OTHER_STEPS in step.settings]


def _last_writer(machine: Machine, name: str) -> Word | None:
    return next((step.word for step in reversed(machine.steps) if name in step.writes or name in step.settings), None)
