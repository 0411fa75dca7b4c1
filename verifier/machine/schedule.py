"""The work that load macros have scheduled, and the rules for instructions that start in one cycle."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.state import State

if TYPE_CHECKING:
    from verifier.machine.operation import Operation

MACRO_REGISTER = 16  # Only scheduled instructions reach it.
MACRO_UNITS = ("simple", "mad", "round", "store")
MACRO_OPTIONS = "macro options"
_DELAY_KINDS = 8  # The first of the options' bits, one for each unit, that make its delays count instructions.


class Scheduled(NamedTuple):
    """A load macro's claim on one unit's future cycle. With no instruction, it only cancels an earlier claim."""

    unit: str
    instruction: Instruction | None
    word: Word
    serial: int  # That of its macro.
    delay: int
    template: str = ""  # The setting that the instruction comes from.


def units_counting_instructions(state: State) -> list[str]:
    """The units whose delays are counted in vector instructions issued, not in cycles."""
    kinds = state.settings.get(MACRO_OPTIONS, 0) >> _DELAY_KINDS
    return [unit for position, unit in enumerate(MACRO_UNITS) if kinds >> position & 1]


def lands_late(op: Operation) -> bool:
    """A multiply-add's result overwrites that of anything else that starts in its cycle."""
    return op.unit == "mad"


def check_sharing(started: list[Operation]) -> None:
    busy = {op.unit: op for op in started if op.occupies_unit}
    simple = busy.get("simple")
    if simple and "round" in busy and (simple["vd"] == MACRO_REGISTER) == (busy["round"]["vd"] == MACRO_REGISTER):
        message = f"{simple.name} and {busy['round'].name} share a cycle, so just one of them must write L16"
        simple.hazard("unit-conflict", message)
    if simple and simple.second_cycle and "mad" in busy:
        simple.hazard("unit-conflict", f"{simple.name} needs the unit that runs {busy['mad'].name} in this cycle")
    for one, other in combinations(started, 2):
        for name in sorted(one.writes.keys() & other.writes.keys()) if lands_late(one) == lands_late(other) else ():
            other.hazard("unit-conflict", f"{one.name} ({one.word.where}) and {other.name} write {name} in one cycle")
