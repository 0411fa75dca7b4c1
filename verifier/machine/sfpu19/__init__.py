"""The 64-lane, 19-bit vector unit of Grayskull. docs/grayskull.md gives the evidence for each rule."""

from verifier.chip.description import Chip
from verifier.machine import predication
from verifier.machine.operation import Meaning, Operation
from verifier.machine.sfpu import bitwise
from verifier.machine.sfpu19 import arithmetic, fields, transfer
from verifier.machine.state import FLAGS, State, register
from verifier.terms import const

_OFFSETS = (0, 1, 3)
# The modes that the public sources define. Where this package has no meaning of its own, the 32-bit unit's holds.
MODES = {
    **dict.fromkeys(("SFPAND", "SFPOR", "SFPNOT", "SFPPUSHC", "SFPPOPC", "SFPCOMPC"), (0,)),
    **dict.fromkeys(("SFPMOV", "SFPABS", "SFPSHFT", "SFPDIVP2", "SFPEXMAN"), (0, 1)),
    **dict.fromkeys(("SFPSETEXP", "SFPSETMAN", "SFPSETSGN"), (0, 1)),
    **dict.fromkeys(("SFPMAD", "SFPADD", "SFPMUL", "SFPADDI", "SFPMULI"), _OFFSETS),
    "SFPLUT": (*_OFFSETS, 4, 5, 7),
    "SFPLOAD": (0, 1, 2),
    "SFPLOADI": (0, 1, 2, 4),
    "SFPSTORE": (0, 2),
    "SFPEXEXP": (0, 1, 2, 3, 10, 11),
    "SFPIADD": (0, 1, 2, 4, 5, 6, 8, 9, 10),
    "SFPLZ": (0, 2, 10),
    "SFPSETCC": (0, 1, 2, 4, 6, 8),
    "SFPENCC": (0, 1, 2, 8, 9, 10),
}
_WRITE_NO_REGISTER = ("SFPSTORE", "SFPSETCC", "SFPENCC", "SFPCOMPC", "SFPPUSHC", "SFPPOPC")
_LONGEST_GAP = 8


def enter(chip: Chip, state: State) -> None:
    state.fixed[register(15)] = tuple([const(lane, chip.register_bits) for lane in range(chip.lanes)])


def _latency(chip: Chip, name: str, sets_flags: bool) -> int:
    """Flags that come from a result are ready a cycle after it."""
    return chip.latencies.get(name, 1) + (sets_flags and name not in _WRITE_NO_REGISTER)


def _check_gap(op: Operation) -> None:
    """No source says that an unrelated vector instruction may fill a gap, so none may."""
    machine = op.machine
    earlier = next((step for step in reversed(machine.steps[-_LONGEST_GAP:]) if step.mnemonic in MODES), None)
    if earlier and not any(hazard.rule == "early-read" for hazard in op.hazards):
        latency = _latency(op.chip, earlier.mnemonic, FLAGS in earlier.writes)
        if machine.cycle < earlier.cycle + latency:
            message = f"{op.name} comes too soon after {earlier.mnemonic} ({earlier.word.where})"
            op.hazard("missing-gap", f"{message}, which needs {latency - 1} NOP(s) before any vector instruction")


def _with_common_rules(meaning: Meaning) -> Meaning:
    def run(op: Operation) -> None:
        if op.mode not in MODES[op.name]:
            raise op.unsupported(f"no public source defines mode {op.mode} of {op.name} on {op.chip.name}")
        if op["vd"] >= op.chip.registers and op.name not in _WRITE_NO_REGISTER:
            raise op.unsupported(f"no public source says what {op.name} does to the constant register {op['vd']}")
        meaning(op)
        op.latency = _latency(op.chip, op.name, FLAGS in op.writes)
        _check_gap(op)

    return run


_MEANINGS = {
    name: meaning
    for module in (bitwise, predication, arithmetic, fields, transfer)
    for name, meaning in module.INSTRUCTIONS.items()
}
INSTRUCTIONS = {name: _with_common_rules(_MEANINGS[name]) for name in MODES}
