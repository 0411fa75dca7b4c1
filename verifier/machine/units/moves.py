"""The matrix unit's moves among SrcA, SrcB and Dst."""

from verifier.machine.context import Meanings
from verifier.machine.dst import raw, unraw
from verifier.machine.units import counters
from verifier.machine.units.arithmetic import as_operand
from verifier.machine.units.elementwise import elementwise
from verifier.machine.units.formats import (
    SOURCE_BITS,
    DataFormat,
    fp16_of_dst,
    fp16_of_source,
    fp16_to_dst,
    fp16_to_source,
    top,
    zeroed,
)
from verifier.machine.units.issue import Issue
from verifier.machine.units.matrix import dst_bits, dst_rows, source_rows, style
from verifier.machine.units.shapes import COLUMNS, A, B
from verifier.terms import Term, concat

INSTRUCTIONS = Meanings[Issue]()

MANY_ROWS = 2  # A mode of all moves but MOVB2D, which has these:
_ONE_COLUMN, _ONE_ROW_TO_EIGHT, _FOUR_ROWS = 1, 2, 4
_BLOCKS_MOVES = 0x600  # In the lane configuration.
_TRANSPOSED_ROWS = range(16, 32)


@elementwise
def _into_dst(cell: Term, *, own: DataFormat, wanted: DataFormat, flushes: bool) -> Term:
    width = 16 if DataFormat.BF16 in (own, wanted) and DataFormat.FP16 not in (own, wanted) else SOURCE_BITS
    cell = top(zeroed(top(cell, width)) if flushes else cell, SOURCE_BITS)
    if wanted == DataFormat.FP16:
        return fp16_to_dst(fp16_of_source(as_operand(cell, own)))
    return top(as_operand(cell, own), 32 if wanted == DataFormat.TF32 else 16)


@elementwise
def _into_lower_half(old: Term, half: Term) -> Term:
    return concat(top(old, 16), raw(half))


@elementwise
def _out_of_dst(cell: Term, *, wanted: DataFormat, lower_half: bool) -> Term:
    if wanted == DataFormat.FP16:
        return fp16_to_source(fp16_of_dst(cell))
    return as_operand(top(unraw(cell.bits(15, 0)) if lower_half else cell, SOURCE_BITS), wanted)


@elementwise
def _flushed(cell: Term) -> Term:
    return zeroed(cell)


def _require_free_lanes(issue: Issue) -> None:
    if any(bits & _BLOCKS_MOVES for bits in issue.lane_configuration()):
        raise issue.refuse("while the lane configuration blocks moves")


def _style(issue: Issue, source: int) -> DataFormat:
    """Every move goes by the format of SrcA."""
    _require_free_lanes(issue)
    wanted = style(issue, A, implied_by=source)
    if issue.fields.get("low_half") and wanted != DataFormat.BF16:
        raise issue.refuse(f"for the lower halves of Dst with {wanted.name}")
    return wanted


def _move_in(issue: Issue, source: int, cells: list[Term]) -> None:
    rows, wanted = dst_rows(issue, len(cells) // COLUMNS), _style(issue, source)
    own = wanted if source == A else style(issue, B)
    is_narrow = wanted != DataFormat.TF32 and not issue["low_half"]
    if is_narrow and issue.has("moves_follow_dst_width") and dst_bits(issue) == 32:
        # The vendor's simulator writes 16 bits, and reports from silicon say otherwise.
        raise issue.refuse(f"for {wanted.name} into a Dst of 32 bits")
    moved = _into_dst(cells, own=own, wanted=wanted, flushes=not issue.field("keep_subnormals"))
    issue.write_dst(rows[0], _into_lower_half(issue.read_dst(32, rows), moved) if issue["low_half"] else moved)
    counters.apply_modifier(issue)


@INSTRUCTIONS("MOVA2D")
def move_a_to_dst(issue: Issue) -> None:
    issue.admit(mode=(0, MANY_ROWS))
    bank, rows = issue.matrix_bank(A), source_rows(issue, A, 8 if issue.mode else 1, issue["source"])
    _move_in(issue, A, [cell for row in rows for cell in bank.row(row)])


@INSTRUCTIONS("MOVB2D")
def move_b_to_dst(issue: Issue) -> None:
    repeats = 8 if issue.mode & _ONE_ROW_TO_EIGHT else 1
    count = 4 if issue.mode & _FOUR_ROWS and repeats == 1 else 1
    bank = issue.matrix_bank(B)
    rows = [bank.row(row) for row in source_rows(issue, B, count, issue["source"])] * repeats
    _move_in(issue, B, [cell for row in rows for cell in ([row[0]] * COLUMNS if issue.mode & _ONE_COLUMN else row)])


def _fill_rows(issue: Issue, source: int, offset: int, cells: list[Term]) -> None:
    bank = issue.matrix_bank(source, changing=True)
    for number, row in enumerate(source_rows(issue, source, len(cells) // COLUMNS, offset)):
        bank.set_row(row, cells[number * COLUMNS :][:COLUMNS])
    counters.apply_modifier(issue)


@INSTRUCTIONS("MOVD2A", "MOVD2B")
def move_from_dst(issue: Issue) -> None:
    issue.admit(mode=(0, MANY_ROWS))
    source, bits = A if issue.name == "MOVD2A" else B, dst_bits(issue)
    wanted, lower_half = _style(issue, source), bool(issue.fields.get("low_half"))
    if wanted == (DataFormat.FP16 if bits == 32 else DataFormat.TF32) or (lower_half and bits == 16):
        raise issue.refuse(f"for {'lower halves' if lower_half else wanted.name} from a Dst of {bits} bits")
    cells = issue.read_dst(bits, dst_rows(issue, 4 if issue.mode else 1))
    offset = issue["source"] - (issue.chip.source_halo_rows if source == A else 0)
    _fill_rows(issue, source, offset, _out_of_dst(cells, wanted=wanted, lower_half=lower_half))


@INSTRUCTIONS("MOVB2A")
def move_b_to_a(issue: Issue) -> None:
    issue.admit(mode=(0, MANY_ROWS))
    _require_free_lanes(issue)
    bank, rows = issue.matrix_bank(B), source_rows(issue, B, 4 if issue.mode else 1, issue["source"])
    cells = [cell for row in rows for cell in bank.row(row)]
    _fill_rows(issue, A, issue["target"], cells if issue.field("keep_subnormals") else _flushed(cells))


@INSTRUCTIONS("TRNSPSRCB")
def transpose_b(issue: Issue) -> None:
    bank = issue.matrix_bank(B, changing=True)
    columns = list(zip(*map(bank.row, _TRANSPOSED_ROWS), strict=True))
    for row, cells in zip(_TRANSPOSED_ROWS, columns, strict=True):
        bank.set_row(row, cells)
