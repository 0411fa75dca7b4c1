"""As much of packer 0 as its edge masks take: it copies one Dst row at a time, and counts the rows that it has seen."""

from verifier.chip.description import Packer
from verifier.machine.dst import PACKED
from verifier.machine.matrix import admit
from verifier.machine.operation import Instructions, Operation
from verifier.terms import const

INSTRUCTIONS = Instructions()

POSITION = "packer position counter"  # Chooses the edge mask. No instruction sets it: it only steps and wraps.
LIMIT = "packer position limit"
MAPPING = "packer row mapping"  # Two bits for each position: the number of its mask.
ROW = "packer Dst row"
COLUMNS = "packer column range"
WRITTEN = "packer rows in the open output"
AFTER_RESET = {POSITION: 0, WRITTEN: 0}
_PACKER_COUNTERS, _Y = 4, 1  # SETADC's operands.
_ASSUMED = "the packer is set up to copy bf16 unchanged, with a stride of one Dst row, to a new buffer for each call"


def edge_mask(number: int) -> str:
    return f"packer edge mask {number}"


def _half(number: int) -> str:
    return f"scalar register {number // 2}, {'high' if number % 2 else 'low'} half"


def _description(op: Operation) -> Packer:
    if op.chip.packer is None:
        raise op.unsupported(f"{op.name} needs a [packer] table in the description of {op.chip.name}")
    return op.chip.packer


@INSTRUCTIONS("SETDMAREG")
def set_scalar(op: Operation) -> None:
    admit(op, from_signals=0)
    op.settings[_half(op["half"])] = op["high"] << 14 | op["low"]


@INSTRUCTIONS("WRCFG")
def configure(op: Operation) -> None:
    admit(op, wide=0)
    packer, number = _description(op), op["register"]
    # Each register's name, and the bits of it that are modelled.
    registers = {packer.row_mapping: (MAPPING, 0xFFFFFFFF), packer.counters: (LIMIT, 0xFF00)}
    registers |= {packer.edge_masks + mask: (edge_mask(mask), 0xFFFF) for mask in range(4)}
    if number not in registers:
        raise op.unsupported(f"WRCFG writes configuration register {number}, which is not modelled")
    name, modelled = registers[number]
    value = op.needed(_half(2 * op["scalar"])) | op.needed(_half(2 * op["scalar"] + 1)) << 16
    if value & ~modelled:
        raise op.unsupported(f"WRCFG sets bits {value & ~modelled:#x} of register {number}, which are not modelled")
    op.backend = "packer setup"
    op.settings[name] = value >> 8 if name == LIMIT else value


@INSTRUCTIONS("SETADC")
def set_row(op: Operation) -> None:
    admit(op, counters=_PACKER_COUNTERS, channel=0, dimension=_Y)
    if op["value"] >= op.chip.dst_rows:
        op.hazard("dst-range", f"SETADC points the packer at row {op['value']}, but Dst has {op.chip.dst_rows} rows")
    op.settings[ROW] = op["value"] % op.chip.dst_rows


@INSTRUCTIONS("SETADCXX")
def set_columns(op: Operation) -> None:
    admit(op, counters=_PACKER_COUNTERS, first=0, last=op.chip.dst_columns - 1)
    op.settings[COLUMNS] = op.chip.dst_columns


@INSTRUCTIONS("PACR")
def pack(op: Operation) -> None:
    """`last` closes the output, so a further row would overwrite its start."""
    # Without compression `concat` has no effect, and no packer address modifier steps.
    free = ("modifier", "concat", "last")
    admit(op, **{field: 0 for field in op.fields if field not in free} | {"packers": 1})
    packer = _description(op)
    op.backend = "packer"
    op.assume(_ASSUMED, *packer.assumptions)
    position, written, row = op.setting(POSITION), op.setting(WRITTEN), op.needed(ROW)
    mask = op.needed(edge_mask(op.needed(MAPPING) >> 2 * (position % 16) & 3))
    for column, cell in enumerate(op.load(16, [(row, column) for column in range(op.needed(COLUMNS))])):
        op.cells[PACKED + written, column] = cell if mask >> column & 1 else const(0, 16)
    wraps = position + 1 == op.needed(LIMIT) or (op["last"] and packer.last_rewinds)
    op.settings |= {POSITION: 0 if wraps else position + 1, WRITTEN: 0 if op["last"] else written + 1}
