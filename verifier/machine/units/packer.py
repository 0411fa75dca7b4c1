"""The packers: from Dst to L1, through the edge masks and two conversions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verifier.machine.context import Meanings
from verifier.machine.units import conversions, counters
from verifier.machine.units.conversions import Packing
from verifier.machine.units.counters import PACKER
from verifier.machine.units.formats import BLOCK, BLOCK_FORMATS, DataFormat
from verifier.machine.units.issue import Issue
from verifier.machine.units.shapes import COLUMNS, LINE, LINE_BITS
from verifier.terms import Term, const

INSTRUCTIONS = Meanings[Issue]()

_GROUPS = (0b0000, 0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1100, 0b1111)  # The packers that can start together.
_INTERFACES, _STRIDE = 4, 16  # A lone packer reads up to four rows, side by side or so far apart.
_ADDRESS_SPAN = 1 << 17  # In lines.
_RELATIVE = 1 << 31  # In the first packer's address: the others count from it.
_ROW_SPAN = 256  # Of the position counter.


class Stream(NamedTuple):
    """An open output. It reaches L1 one whole line at a time."""

    address: int
    waiting: tuple[Term, ...] = ()


def _name(packer: int) -> str:
    return f"packer {packer}" if packer else "packer"


def position_name(packer: int) -> str:
    """It counts rows, and chooses the edge mask. No instruction sets it: it only steps and wraps."""
    return f"{_name(packer)} position counter"


def column_name(packer: int) -> str:
    """It counts the datums towards the next row."""
    return f"{_name(packer)} column counter"


def stream_names(packer: int) -> tuple[str, str]:
    return f"{_name(packer)} output", f"{_name(packer)} output of exponents"


@INSTRUCTIONS("PACR")
def pack(issue: Issue) -> None:
    """Without compression, `concat` has no effect."""
    issue.admit(other_thread=0, flush=(0, 1), zeros=(0, 1), context=0, pad=0, counter_context=0, context_control=0)
    packers = [0]
    if not issue.has("read_interfaces"):
        issue.admit(packers=_GROUPS)
        packers = [packer for packer in range(issue.packers) if issue["packers"] >> packer & 1] or [0]
    for packer in packers:
        issue.enter(f"packer {packer}")
        if not issue["flush"]:
            _pack(issue, packer)
        if issue["last"] or issue["flush"]:
            for name in stream_names(packer):
                _close(issue, name)
    counters.step_packer(issue)


def _pack(issue: Issue, packer: int) -> None:
    how = _packing(issue, packer)
    values = conversions.packed(_masked(issue, packer, how), how=how)
    data, exponents = stream_names(packer)
    if not issue.recall(data):
        address = _address(issue, packer)
        if how.output in BLOCK_FORMATS:
            issue.remember(exponents, Stream(LINE * (address % _ADDRESS_SPAN)))
            address += issue.field("pack_exponent_section", packer)
        issue.remember(data, Stream(LINE * (address % _ADDRESS_SPAN)))
    if how.output in BLOCK_FORMATS:
        if len(values) % BLOCK or not issue.recall(exponents):
            raise issue.refuse(f"for a part of a block of {how.output.name}")
        shared = conversions.shared_exponent(*[values[position::BLOCK] for position in range(BLOCK)])
        _append(issue, exponents, shared)
        values = conversions.block_element(
            values, [each for each in shared for _ in range(BLOCK)], bits=how.output.bits
        )
    _append(issue, data, _accumulated(issue, packer, how, values))


def _packing(issue: Issue, packer: int) -> Packing:
    intermediate, output = issue.format("intermediate_format"), issue.format("pack_out_format", packer)
    relu = issue.field("relu_mode")
    how = Packing(
        wide=bool(issue.field("pack_wide")),
        intermediate=intermediate,
        output=output,
        raw=bool(issue.field("pack_raw")),
        through_tf32=bool(issue.field("pack_rounds_to_tf32")),
        relu=relu,
        threshold=issue.field("relu_threshold") if relu > 1 else 0,
    )
    if not issue.field("pack_uncompressed", packer):
        raise issue.refuse("for compressed data")
    if (given := issue.format("pack_in_format", packer)) != intermediate:
        raise issue.refuse(f"when its first conversion gives {intermediate.name} and its second takes {given.name}")
    if not how.is_modelled:
        modes = {"without rounding": how.raw, "rounding to TF32": how.through_tf32, f"with ReLU mode {relu}": relu}
        named = "".join(f", {mode}" for mode, chosen in modes.items() if chosen)
        raise issue.refuse(f"from {32 if how.wide else 16} bits through {intermediate.name} to {output.name}{named}")
    return how


def _rows(issue: Issue, packer: int, how: Packing) -> list[tuple[int, int]]:
    """Each row of Dst to read, and how many of its columns."""
    first_column, count = counters.span_of_x(issue, PACKER)
    offset = counters.offset(issue, PACKER, 0, lambda axis: issue.field(f"pack_{axis}_stride"))
    first, rest = divmod(offset, COLUMNS * how.intermediate.bytes)
    if first_column or rest:
        raise issue.refuse("for a source that is not the start of a row")
    first += issue.field("pack_row_offset", packer)
    if not issue.has("read_interfaces"):
        return [(first + at // COLUMNS, min(COLUMNS, count - at)) for at in range(0, count, COLUMNS)]
    chosen = [each for each in range(_INTERFACES) if issue["packers"] >> each & 1 or not issue["packers"]]
    if count > COLUMNS:
        raise issue.refuse(f"for {count} datums from each row")
    if not issue["strided"]:
        if first % _INTERFACES + chosen[-1] >= _INTERFACES:
            raise issue.refuse("for rows that lie in two groups of four")
        return [(first + each, count) for each in chosen]
    if len(chosen) != chosen[-1] + 1 or not (issue.field("remap_dst") and issue.field("swizzle_dst")):
        raise issue.refuse("for strided rows with gaps, or in a Dst that is not remapped")
    return [(first + _STRIDE * each, count) for each in chosen]


def _masked(issue: Issue, packer: int, how: Packing) -> list[Term]:
    bits, rows = 32 if how.wide else 16, _rows(issue, packer, how)
    steps = [COLUMNS if issue.has("read_interfaces") else count for _, count in rows]
    masks = [0 if issue["zeros"] else mask for mask in _edge_masks(issue, packer, steps)]
    read, zero = issue.read_dst(bits, [] if issue["zeros"] else [row for row, _ in rows]), const(0, bits)
    return [
        read[number * COLUMNS + column] if mask >> column & 1 else zero
        for number, ((_, count), mask) in enumerate(zip(rows, masks, strict=True))
        for column in range(count)
    ]


def _edge_masks(issue: Issue, packer: int, counts: Sequence[int]) -> Iterator[int]:
    """For each row that is read, the columns that pass. The position counter moves on by the datums of each."""
    mapping = issue.field("row_mapping", issue.field("row_mapping_choice", packer))
    limit = issue.field("position_limit", packer)
    row, column = issue.recall(position_name(packer)), issue.recall(column_name(packer))
    for count in counts:
        mask, done = 0, 0
        while done < count:
            run = min(count - done, COLUMNS - column)
            mask |= issue.field("edge_mask", mapping >> 2 * (row % 16) & 3) & ((1 << run) - 1) << done
            done, column = done + run, (column + run) % COLUMNS
            if not column:
                row = 0 if row + 1 == limit else (row + 1) % _ROW_SPAN
        yield mask
    issue.remember(position_name(packer), row)
    issue.remember(column_name(packer), column)


def _address(issue: Issue, packer: int) -> int:
    """In lines. The configuration gives that of a header of one line."""
    first, own = issue.field("pack_address", 0) + 1, issue.field("pack_address", packer) + 1
    skipped = counters.offset(issue, PACKER, 1, lambda axis: issue.field(f"output_{axis}_stride"))
    return own + (first if packer and first & _RELATIVE else 0) + skipped // LINE


def _accumulated(issue: Issue, packer: int, how: Packing, values: list[Term]) -> list[Term]:
    accumulates = issue.field("pack_accumulates", packer)
    if issue.field("pack_without_zero_flags", packer) and not accumulates:
        raise issue.refuse("without zero flags, unless it accumulates")
    if not accumulates:
        return values
    if how.output not in (DataFormat.BF16, DataFormat.FP32):
        raise issue.refuse(f"for accumulating {how.output.name}")
    stream, width = issue.recall(stream_names(packer)[0]), values[0].width
    return conversions.accumulated(
        issue.read_l1(8 * stream.address + width * len(stream.waiting), width, len(values)), values
    )


def _append(issue: Issue, name: str, values: Sequence[Term]) -> None:
    address, waiting = issue.recall(name)
    if waiting and waiting[0].width != values[0].width:
        raise issue.refuse("for a change of format within a line of L1")
    values, in_line = [*waiting, *values], LINE_BITS // values[0].width
    lines = len(values) // in_line
    if lines:
        issue.write_l1(address, values[: lines * in_line])
    issue.remember(name, Stream(address + LINE * lines, tuple(values[lines * in_line :])))


def _close(issue: Issue, name: str) -> None:
    """A line that is not full is padded with zeros."""
    stream = issue.recall(name)
    if stream and stream.waiting:
        width = stream.waiting[0].width
        _append(issue, name, [const(0, width)] * (LINE_BITS // width - len(stream.waiting)))
    issue.remember(name, 0)
