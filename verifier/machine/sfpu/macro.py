"""SFPLOADMACRO: a load that schedules one instruction on each of four other units."""

from verifier.chip.decode import Instruction
from verifier.machine import addressing
from verifier.machine.operation import Instructions, Operation
from verifier.machine.schedule import MACRO_OPTIONS, MACRO_REGISTER, MACRO_UNITS, Scheduled
from verifier.machine.sfpu import transfer
from verifier.machine.sfpu.config import SEQUENCES, TEMPLATES, names_template
from verifier.machine.sfpu.operands import NO_TEMPLATE_WRITES

INSTRUCTIONS = Instructions()

# A sequence has a byte for each unit: bits 2..0 choose the instruction, 5..3 are its delay, then come two flags.
_USE_L16, _OTHER_OPERAND = 0x40, 0x80
_NEEDS_OPTIONS = 0x3F383838  # Only stores and delays depend on the options.


def is_template(op: Operation) -> bool:
    if not names_template(op):
        return False
    turned_off = set(op.lane_bit(NO_TEMPLATE_WRITES))
    if len(turned_off) > 1:
        raise op.unsupported(f"{op.name} becomes a template in some lanes only, which is not modelled")
    return not turned_off.pop()


def store_template(op: Operation) -> None:
    op.settings[TEMPLATES[op["vd"] % 16 - 12]] = op.word.bits
    op.sets_up = True
    if "modifier" in op.fields:
        addressing.apply_modifier(op)
    if op.name == "SFPSWAP" and "swap-template" in op.chip.errata:
        op.repeats_next = True
        op.forbids_next = lambda other: "" if _repeatable(other) else "after a swap template it runs twice"


def _repeatable(op: Operation) -> bool:
    if op.name in ("SFPLOADI", "SFPSETCC") or names_template(op):
        return True
    if op.name == "SFPCONFIG":
        return op.mode & 6 != 6  # An exclusive or.
    return not (op.reads & op.writes.keys() or op.second_cycle or op.schedules or addressing.COUNTER in op.settings)


@INSTRUCTIONS("SFPLOADMACRO")
def load_macro(op: Operation) -> None:
    """The address's lowest bit is the register's highest."""
    macro, address = op["vd"] >> 2, transfer.address(op)
    vd = (address & 1) << 2 | op["vd"] & 3
    transfer.load_into(op, vd)
    op.starts_macro = True
    op.reloads = op.has("macro_reload") and transfer.load_bits(op) == 32
    sequence = op.needed(SEQUENCES[macro])
    options = op.needed(MACRO_OPTIONS) if sequence & _NEEDS_OPTIONS else 0
    for position, unit in enumerate(MACRO_UNITS):
        byte = sequence >> 8 * position & 0xFF
        instruction = _choose(op, unit, byte & 7)
        if instruction and instruction.name == "SFPSTORE":
            source = MACRO_REGISTER if byte & _USE_L16 else instruction.fields["vd"] if byte & _OTHER_OPERAND else vd
            mode = op.mode if options >> 4 + macro & 1 else options & 15
            instruction = Instruction("SFPSTORE", unit, {"vd": source, "mode": mode, "address": address})
        elif instruction and instruction.name != "SFPNOP":
            instruction = _redirect(instruction, byte, vd)
        if byte & 0x3F:
            template = TEMPLATES[byte & 3] if byte & 4 else ""
            op.schedules.append(Scheduled(unit, instruction, op.word, op.serial, byte >> 3 & 7, template))


def _choose(op: Operation, unit: str, choice: int) -> Instruction | None:
    """An instruction that the unit cannot run does nothing there, but the store unit must be given a store."""
    instruction = None
    if choice == 3:
        instruction = Instruction("SFPSTORE", "store", {"vd": 0})
    elif choice >= 4:
        instruction = op.machine.decoder(op.needed(TEMPLATES[choice - 4]))
    if choice == 0 or (instruction and instruction.unit == unit):
        return instruction
    if choice == 1 or unit == "store":
        op.undefined(f"choice {choice} for the {unit} unit")
        return None
    return Instruction("SFPNOP", unit, {})


def _redirect(template: Instruction, byte: int, vd: int) -> Instruction:
    """The loaded register replaces one source and, unless L16 does, the destination."""
    own = template.fields["vd"] % 16
    sources = {"vb": vd, "vc": template.fields.get("vc", own)} if byte & _OTHER_OPERAND else {"vc": vd}
    return template.changed(vd=MACRO_REGISTER if byte & _USE_L16 else vd, template_vd=own, **sources)
