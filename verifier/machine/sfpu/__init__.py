"""The 32-lane, 32-bit vector unit of Wormhole and Blackhole."""

from verifier.chip.description import Chip
from verifier.machine import predication
from verifier.machine.operation import Meaning, Operation
from verifier.machine.schedule import MACRO_REGISTER
from verifier.machine.sfpu import approximate, bitwise, config, macro, movement, multiply, rounding, transfer
from verifier.machine.sfpu.operands import INDEX_TRACKING
from verifier.machine.state import State, register
from verifier.terms import const

_INDEX_REGISTERS = [register(number) for number in range(4, 8)]
_MAY_WRITE_INDICES = ("SFPLOAD", "SFPLOADI", "SFPLOADMACRO", "SFPSWAP", "SFPTRANSP")


def enter(chip: Chip, state: State) -> None:
    state.fixed[register(15)] = tuple([const(2 * lane, 32) for lane in range(chip.lanes)])
    state.vectors[register(11)] = (const(config.DEFAULT_CONSTANTS[11], 32),) * chip.lanes
    for number in (12, 13, 14):
        # SFPCONFIG, their only writer, gives every row of lanes the same values.
        state.vectors[register(number)] = state.arbitrary(register(number), 32)[:8] * (chip.lanes // 8)
    state.scratch.add(register(MACRO_REGISTER))
    state.vectors[register(MACRO_REGISTER)] = state.arbitrary(register(MACRO_REGISTER), 32)
    if "lane-shift-leftover" in chip.errata:
        state.vectors[movement.LAST_ROTATED] = state.arbitrary(movement.LAST_ROTATED, 32)


def _check_index_writes(op: Operation) -> None:
    if op.name in _MAY_WRITE_INDICES or "TEN-2932" not in op.chip.errata:
        return
    for name in _INDEX_REGISTERS:
        if name in op.writes:
            lanes = zip(op.writes[name][1] or op.state.all_lanes, op.lane_bit(INDEX_TRACKING), strict=True)
            message = f"{op.name} writes {name} while index tracking is on; only loads, swaps and transposes may"
            op.hazard("TEN-2932", message, op.in_any_lane([written for written, tracking in lanes if tracking]))


def _with_common_rules(meaning: Meaning) -> Meaning:
    def run(op: Operation) -> None:
        if macro.is_template(op):
            macro.store_template(op)
        else:
            meaning(op)
            _check_index_writes(op)

    return run


INSTRUCTIONS = {
    name: _with_common_rules(meaning)
    for module in (approximate, bitwise, config, macro, movement, multiply, predication, rounding, transfer)
    for name, meaning in module.INSTRUCTIONS.items()
}
