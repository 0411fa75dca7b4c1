"""Lets a lone math thread take a column maximum and pack rows, on any chip. The rest counts as set up for bf16."""

from collections.abc import Hashable, Sequence
from typing import Any

from verifier.chip.description import Packer
from verifier.machine import addressing
from verifier.machine.dst import PACKED
from verifier.machine.operation import Instructions, Operation
from verifier.machine.state import LANE_CONFIG
from verifier.machine.units import counters, matrix, moves, packer, scalar
from verifier.machine.units.formats import SOURCE_BITS, DataFormat, top
from verifier.machine.units.issue import Issue, Rows
from verifier.machine.units.shapes import ALL, COLUMNS, A, Bits, Field
from verifier.terms import Term, const, var

INSTRUCTIONS = Instructions()

POSITION = packer.position_name(0)
SOURCE = "SrcA"  # Its first face only.
_FACE = 16  # Rows.
_ONE = 0x3F80
_ROW_BYTES = 2 * COLUMNS
_MATRIX_SET_UP = "the matrix unit is set up for bf16, its source registers are valid, and SrcB holds a scale of 1"
_PACKER_SET_UP = (
    "the packer is set up to copy bf16 unchanged, with a stride of one Dst row, to a new buffer for each call"
)
_FORMATS = ("source_format", "intermediate_format", "pack_in_format", "pack_out_format")
# Any field that is neither here nor among the kernel's own is 0. The output starts at address 0.
_PRESETS = {"pack_raw": 1, "pack_uncompressed": 1, "pack_y_stride": _ROW_BYTES, "pack_address": -1}
_PRESETS |= dict.fromkeys(_FORMATS, DataFormat.BF16)
_OWN_FIELDS = {
    "position_limit": "packer position limit",
    "row_mapping": "packer row mapping",
    "edge_mask": "packer edge mask {}",
}
_READING, _WRITING = counters.ADDRESS_COUNTERS[counters.PACKER]
# The counters that no admitted instruction sets.
_AT_ZERO = {*_READING[counters.Z :], *_WRITING[counters.Y :], *counters.SOURCE_COUNTERS}
AFTER_RESET = dict.fromkeys([POSITION, packer.stream_names(0)[0]], 0)
_PACKER_COUNTERS = 1 << counters.PACKER
# The operands that need nothing more of the core.
_ADMITTED: dict[str, dict[str, int]] = {
    "SETDMAREG": {},
    "WRCFG": {"wide": 0},
    "SETADC": {"counters": _PACKER_COUNTERS, "channel": 0, "dimension": counters.Y},
    "SETADCXX": {"counters": _PACKER_COUNTERS, "first": 0, "last": COLUMNS - 1},
    "PACR": {"packers": 1, "zeros": 0, "flush": 0, "strided": 0},
    "MOVD2A": {"mode": moves.MANY_ROWS, "low_half": 0},
    "GMPOOL": {"release": 0},
}
_MEANINGS = counters.INSTRUCTIONS | matrix.INSTRUCTIONS | moves.INSTRUCTIONS | packer.INSTRUCTIONS | scalar.INSTRUCTIONS


@INSTRUCTIONS(*_ADMITTED)
def run_alone(op: Operation) -> None:
    op.unfold()
    issue = LoneIssue(op)
    issue.admit(**_ADMITTED[op.name])
    if op.machine.dst.bits != 16:
        raise op.unsupported(f"{op.name} is modelled only for a Dst of 16 bits")
    if op.setting(addressing.OTHER_STEPS):
        raise issue.refuse(f"once the {addressing.OTHER_STEPS} are set")
    if "address" in op.fields:
        issue.enter("matrix")
    _MEANINGS[op.name](issue)
    if op.settings.keys() & {addressing.COUNTER, addressing.BIAS}:
        raise op.unsupported(f"{op.name} is modelled only with an address modifier that does not step")
    if op.name == "PACR" and op["last"] and issue.packer.last_rewinds:
        issue.remember(POSITION, 0)


def _half(number: int, half: str) -> str:
    return f"scalar register {number}, {half} half"


class _Face:
    """SrcA, which is made on first use, since few kernels have any."""

    def __init__(self, issue: "LoneIssue", op: Operation, *, changing: bool) -> None:
        self._issue, self._op = issue, op
        if SOURCE not in op.state.vectors:
            op.state.vectors[SOURCE] = tuple([var(f"{SOURCE}[{at}]", 16) for at in range(_FACE * COLUMNS)])
        self._cells = list(op.state.vectors[SOURCE] if changing else op.vector(SOURCE))

    def row(self, row: int) -> Sequence[Term]:
        return [top(cell, SOURCE_BITS) for cell in self._cells[row * COLUMNS :][:COLUMNS]]

    def set_row(self, row: int, cells: Sequence[Term]) -> None:
        if row >= _FACE or (self._op["source"] - self._op.chip.source_halo_rows) % 4:
            raise self._issue.refuse(f"for row {self._op['source']} of {SOURCE}, but only for its first face")
        self._cells[row * COLUMNS : (row + 1) * COLUMNS] = [top(cell, 16) for cell in cells]
        self._op.write_vector(SOURCE, self._cells)


class _Scales:
    def row(self, row: int) -> Sequence[Term]:
        return [top(const(_ONE, 16), SOURCE_BITS)] * COLUMNS

    def set_row(self, row: int, cells: Sequence[Term]) -> None:
        raise AssertionError("no admitted instruction writes SrcB")


class LoneIssue(Issue):
    """All its state is the machine's, so sequences and proofs over calls see it. Its L1 is the area `packed`."""

    def __init__(self, op: Operation) -> None:
        super().__init__(op.machine, op.instruction, op.word)
        self._op, self.settings, self.hazards = op, op.settings, op.hazards

    @property
    def packer(self) -> Packer:
        if self.chip.packer is None:
            raise self.unsupported(f"{self.name} needs a [packer] table in the description of {self.chip.name}")
        return self.chip.packer

    def setting(self, name: str) -> Any:
        if name in _AT_ZERO:
            return 0
        return self.settings[name] if name in self.settings else self._op.setting(name)

    def enter(self, unit: str) -> None:
        self._op.backend = "matrix" if unit == "matrix" else "packer"
        self._op.assume(*[_MATRIX_SET_UP] if unit == "matrix" else [_PACKER_SET_UP, *self.packer.assumptions])

    def field(self, name: str, index: int = 0) -> int:
        return self.needed(_OWN_FIELDS[name].format(index)) if name in _OWN_FIELDS else _PRESETS.get(name, 0)

    def own_field(self, name: str, index: int = 0) -> int:
        return 0

    def configure(self, register: int, new: Bits, mask: int = ALL) -> None:
        fields = {
            ("position_limit", 0): Field(self.packer.counters, 15, 8),
            ("row_mapping", 0): Field(self.packer.row_mapping, 31, 0),
        }
        fields |= {("edge_mask", number): Field(self.packer.edge_masks + number, 15, 0) for number in range(4)}
        for (name, index), field in fields.items():
            if field.register == register and not new.value & ~field.mask:
                self._op.backend, self.settings[_OWN_FIELDS[name].format(index)] = "packer setup", field.of(new.value)
                return
        raise self.refuse(f"for the value {new.value:#x} in configuration register {register}")

    def scalar(self, number: int) -> Bits:
        return Bits(self.needed(_half(number, "low")) | self.needed(_half(number, "high")) << 16)

    def set_scalar(self, number: int, new: Bits, mask: int = ALL) -> None:
        for half, shift in (("low", 0), ("high", 16)):
            if mask >> shift & 0xFFFF:
                self.settings[_half(number, half)] = new.value >> shift & 0xFFFF

    def recall(self, name: str) -> Any:
        return self.setting(name) if name in AFTER_RESET else 0

    def remember(self, name: str, value: Hashable) -> None:
        """Whole rows of bf16 leave the packer's other registers at 0."""
        if name in AFTER_RESET:
            self.settings[name] = value

    def matrix_bank(self, source: int, *, changing: bool = False) -> Rows:
        return _Face(self, self._op, changing=changing) if source == A else _Scales()

    def implied_format(self, operand: int, source: int) -> DataFormat | None:
        return None

    def lane_configuration(self) -> Sequence[int]:
        lanes: Sequence[int] = self.setting(LANE_CONFIG)
        return lanes

    def is_cleared(self, bits: int, row: int) -> bool:
        return False

    def _place(self, row: int) -> int:
        """The matrix unit's rows count from the kernel's half of Dst, as the vector unit's do."""
        if self._op.backend == "matrix":
            return addressing.first_row(self._op, row, 16) + row % 4
        if row >= self.chip.dst_rows:
            self.hazard("dst-range", f"{self.name} reads row {row}, but Dst has {self.chip.dst_rows} rows")
        return row % self.chip.dst_rows

    def read_dst(self, bits: int, rows: Sequence[int]) -> list[Term]:
        return self._op.load(bits, [(place, column) for place in map(self._place, rows) for column in range(COLUMNS)])

    def write_dst(self, first_row: int, cells: Sequence[Term]) -> None:
        first = self._place(first_row)
        self._op.cells |= {(first + at // COLUMNS, at % COLUMNS): cell for at, cell in enumerate(cells)}

    def read_l1(self, first_bit: int, width: int, count: int) -> list[Term]:
        raise AssertionError("no admitted instruction reads L1")

    def write_l1(self, address: int, terms: Sequence[Term]) -> None:
        self._op.cells |= {(PACKED + at // COLUMNS, at % COLUMNS): term for at, term in enumerate(terms, address // 2)}
