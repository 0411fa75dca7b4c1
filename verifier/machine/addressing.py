"""Where loads and stores meet Dst: the counter, the offset and the address modifiers."""

from verifier.chip.description import Chip
from verifier.machine.context import Context, Meanings
from verifier.machine.operation import Operation
from verifier.machine.records import Hazard

INSTRUCTIONS = Meanings[Context]()

COUNTER = "Dst counter"
SAVED = "saved Dst counter"
OFFSET = "Dst offset"
BANK = "modifier bank"
BIAS = "modifier bias bit"
OTHER_STEPS = "steps of the source and packer counters"  # Only whether any has been set is modelled.
_ADDRESSES = 1 << 10  # However few rows a chip has.
_STEP_SAVED, _CLEAR, _SAVE = 1 << 10, 1 << 11, 1 << 12  # The flags of a modifier.


def modifier(number: int) -> str:
    return f"address modifier {number}"


def bias(number: int) -> str:
    return f"bias of {modifier(number)}"


def _banked(chip: Chip) -> bool:
    """Whether the operand is too narrow to name every modifier."""
    high, low = chip.instructions["SFPLOAD"].fields.get("modifier", (23, 0))
    return 2 << high - low < chip.modifiers


def call_settings(chip: Chip, base: int = 0) -> dict[str, int]:
    """What the launch code sets before each call."""
    return {OFFSET: base} | ({BANK: 1} if _banked(chip) else {})


def idle_settings(chip: Chip) -> dict[str, int]:
    """What the launch code sets after each call."""
    return {COUNTER: 0, SAVED: 0} | ({BANK: 0} if _banked(chip) else {})


def kernel_settings(chip: Chip) -> dict[str, int]:
    """What the launch code sets for a kernel, as its call finds it."""
    modifiers = {name(number): 0 for number in chip.zero_modifiers for name in (modifier, bias)}
    return idle_settings(chip) | call_settings(chip) | modifiers


def address(op: Context, *, counter_mask: int = -1) -> int:
    """The address that the instruction asks for: a sum that wraps."""
    total: int = op["address"] + op.needed(OFFSET) + (op.setting(COUNTER) & counter_mask)
    return total % max(_ADDRESSES, op.chip.dst_rows)


def first_row(op: Operation, address: int, bits: int) -> int:
    """The first of the four rows that an address selects in the view of that width, counted from the kernel's half."""
    machine, dst = op.machine, op.machine.dst
    if bits == 32:
        op.require("dst32")
    elif dst.bits == 32:
        op.assume(f"debug bit 11 is {'set' if dst.debug_bit_11 else 'clear'}, which steers 16-bit loads and stores")
    if address >= op.chip.dst_rows:
        op.hazard("dst-range", f"{op.name} addresses row {address & ~3}, but Dst has {op.chip.dst_rows} rows")
    bits = 32 if dst.debug_bit_11 else bits
    machine.movable &= bits == dst.bits  # The offset moves the two views by different distances.
    rows, row = op.chip.dst_rows * 16 // bits, address % op.chip.dst_rows & ~3
    if row >= rows:  # The 32-bit rows past the end all fall on the upper half of Dst.
        row = rows // 2 + row % (rows // 2)
    if machine.half:
        row = (row + rows // 2) % rows
    dst.visited.setdefault(row * bits // dst.bits, op.word)
    return row


def modifier_number(op: Context) -> int:
    is_upper = _banked(op.chip) and (op.setting(BANK) or op.setting(BIAS))
    return op["modifier"] + op.chip.modifiers // 2 * bool(is_upper)


def apply_modifier(op: Context) -> None:
    number = modifier_number(op)
    if _banked(op.chip):
        step = op.setting(bias(number)) or 0
        if step & 0x13:
            op.settings[BIAS] = int(bool(step & 3) and not op.setting(BIAS))
    value = op.setting(modifier(number))
    if value is None:
        usual_step = dict(op.chip.usual_steps).get(number, 0)
        setter = f"addr_mod_t{{.dest = {{.incr = {usual_step}}}}}.set(ADDR_MOD_{number});"
        advice = f"if its launcher does, start `init` with, say, {setter}"
        message = f"{op.name} uses {modifier(number)}, which nothing has set; {advice}"
        op.hazards.append(Hazard("unset-state", message, op.word, blinding=True))
        return
    if value & _CLEAR:
        op.settings |= {COUNTER: 0, SAVED: 0}
    elif value:
        step = value % 1024 if value % 1024 <= 512 else value % 1024 - 1024
        base = SAVED if value & _STEP_SAVED and not value & _SAVE else COUNTER
        _move(op, op.setting(base) + step, save=bool(value & (_STEP_SAVED | _SAVE)))


def _move(op: Context, position: int, *, save: bool) -> None:
    op.settings |= {COUNTER: position, SAVED: position} if save else {COUNTER: position}


def _note_other_steps(op: Context, operands: int) -> None:
    if operands:
        op.settings[OTHER_STEPS] = True


@INSTRUCTIONS("SETRWC")
def set_counter_alone(op: Context) -> None:
    if op["release"]:
        raise op.unsupported("SETRWC hands a bank of SrcA or SrcB to the unpacker, which needs a [compute] table")
    set_counter(op)


def set_counter(op: Context) -> None:
    if op["mask"] & 0x30 and op.has("dst_stack"):
        raise op.unsupported("SETRWC sets the Dst stack pointer, which is not modelled")
    _note_other_steps(op, op["a"] | op["b"])
    if op["saved"] & 8:
        _move(op, op.setting(COUNTER) + op["d"], save=True)
    elif op["mask"] & 4:
        _move(op, op["d"] + (op.setting(SAVED) if op["saved"] & 4 else 0), save=True)


@INSTRUCTIONS("INCRWC")
def step_counter(op: Context) -> None:
    _note_other_steps(op, op["a"] | op["b"])
    from_saved = bool(op.narrow("saved", 3) & 4)
    _move(op, op.setting(SAVED if from_saved else COUNTER) + op["d"], save=from_saved)


@INSTRUCTIONS("SETC16")
def configure(op: Context) -> None:
    config, number, value = op.chip.config, op["register"], op["value"]
    if number == config.dst_offset:
        op.settings[OFFSET] = op.narrow("value", 12)
        op.machine.movable = False
    elif number == config.modifier_bank and _banked(op.chip):
        op.settings[BANK] = value & 1
    elif 0 <= number - config.modifier_dst < op.chip.modifiers:
        op.settings[modifier(number - config.modifier_dst)] = value % (_SAVE << 1)
    elif config.modifier_bias is not None and 0 <= number - config.modifier_bias < op.chip.modifiers:
        op.settings[bias(number - config.modifier_bias)] = value
    elif any(first <= number <= last for first, last in config.ignored):
        _note_other_steps(op, value)
    else:
        raise op.unsupported(f"SETC16 writes configuration register {number}, which is not modelled")


@INSTRUCTIONS("STALLWAIT")
def wait_alone(op: Context) -> None:
    if op["wait"] & op.chip.timing.wait_for_banks:
        raise op.unsupported("STALLWAIT waits for a bank of SrcA or SrcB, which needs a [compute] table")


@INSTRUCTIONS("NOP", "DMANOP", "SFPNOP")
def pass_time(_: Context) -> None:
    """Only the pipeline notices these."""
