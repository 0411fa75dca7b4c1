"""The two unpackers: from L1 to SrcA or SrcB, and for the first also to Dst."""

from collections.abc import Sequence

from verifier.machine.context import Meanings
from verifier.machine.core import handover
from verifier.machine.core.thread_issue import ThreadIssue
from verifier.machine.units import conversions, counters
from verifier.machine.units.formats import BLOCK, BLOCK_FORMATS, SOURCE_BITS, DataFormat
from verifier.machine.units.shapes import COLUMNS, LINE, ROWS, A, B, chosen
from verifier.terms import Term, const, var
from verifier.terms.origin import Origin

INSTRUCTIONS = Meanings[ThreadIssue]()

CONTEXTS = 2  # Of each unpacker, that are modelled.
_HALO = 4 * COLUMNS  # The first unpacker's positions start so far before the first row.
_LONGEST_BURST = 8  # Rows.
AIMED_AT_DST = "first unpacker's aim at Dst"
_DUMMY = (
    "the UNPACR of zeros that ends an unpacking to Dst changes nothing but its bank of SrcA: "
    "the vendor's routines rely on this, and the ISA documents leave it undefined"
)


@INSTRUCTIONS("UNPACR")
def unpack(issue: ThreadIssue) -> None:
    issue.admit(multi_context=1)
    unpacker = issue["unpacker"]
    handover.enter_unpacker(issue, issue.shared.sources[unpacker].unpacker_bank)
    context = issue["context"] + issue.own_field("unpack_context", unpacker)
    if _is_dummy(issue, context):
        issue.assume(_DUMMY)
        issue.unpacker_bank(A).spoil(_name_of_spoiled(issue))
    else:
        _move(issue, context)
    counters.step_unpacker(issue, unpacker)
    if issue["give"]:
        handover.give(issue, unpacker)


def _is_dummy(issue: ThreadIssue, context: int) -> bool:
    """An erratum: the unpacker stays aimed at Dst until it next writes SrcA. So the vendor then writes zeros there."""
    if not (issue["unpacker"] == A and issue["zeros"] and not issue["give"] and issue.recall(AIMED_AT_DST)):
        return False
    if context > CONTEXTS or issue.field("unpack_to_dst", context):
        return False
    issue.remember(AIMED_AT_DST, 0)
    return True


def _name_of_spoiled(issue: ThreadIssue) -> str:
    return f"{issue.shared.prefix}result {issue.moment.tick} of unpacker {issue['unpacker']}, from {issue.moment.site}"


def _move(issue: ThreadIssue, context: int) -> None:
    unpacker = issue["unpacker"]
    if context >= CONTEXTS:
        raise issue.refuse(f"in context {context}")
    if not issue.field("unpack_uncompressed", CONTEXTS * unpacker + context):
        raise issue.refuse("for compressed data")
    given, wanted = issue.format("unpack_in_format", unpacker), issue.format("unpack_out_format", unpacker)
    to_dst = unpacker == A and bool(issue.field("unpack_to_dst", context))
    if issue["zeros"]:
        cells = [const(0, max(wanted.bits, 16) if to_dst else SOURCE_BITS)] * counters.span_of_x(issue, unpacker)[1]
    elif (given, wanted) in (conversions.TO_DST if to_dst else conversions.TO_SOURCE):
        cells = conversions.unpacked(*_fetch(issue, context, given), given=given, wanted=wanted, to_dst=to_dst)
    else:
        raise issue.refuse(f"from {given.name} to {wanted.name} in {'Dst' if to_dst else 'a source register'}")
    (_write_dst if to_dst else _write_source)(issue, _first_row(issue, context, wanted, to_dst=to_dst), cells)
    if unpacker == A and issue.has("dst_target_lingers"):
        issue.remember(AIMED_AT_DST, int(to_dst))


def _fetch(issue: ThreadIssue, context: int, given: DataFormat) -> tuple[list[Term], list[Term]]:
    """The datums, and the shared exponent of each."""
    unpacker = issue["unpacker"]
    row_size = issue.field("tile_x_size", context) if unpacker == A else issue.field("described_x_size", B)
    face_size = row_size * issue.field("tile_y_size", unpacker)
    tile_size = face_size * max(issue.field("tile_z_size", unpacker), 1)
    first, count = counters.span_of_x(issue, unpacker)
    first += counters.offset(issue, unpacker, 0, {"y": row_size, "z": face_size, "w": tile_size}.__getitem__)
    instance = CONTEXTS * unpacker + context
    if issue.is_landing("unpack_offset", instance):
        # The vendor's untilize ends each face with such a row, and never uses it.
        unknown = [var(f"{_name_of_spoiled(issue)}[{at}]", given.bits, Origin.UNSPECIFIED) for at in range(count)]
        return unknown, [var(f"{_name_of_spoiled(issue)} exponent {at}", 8, Origin.UNSPECIFIED) for at in range(count)]
    # The address is that of a header of one line.
    address = LINE * (issue.field("unpack_address", instance) + issue.field("unpack_offset", instance) + 1)
    exponents = [const(0, 8)] * count
    if given in BLOCK_FORMATS:
        blocks = issue.read_l1(8 * (address + first // BLOCK), 8, (first % BLOCK + count + BLOCK - 1) // BLOCK)
        exponents = [blocks[position // BLOCK] for position in range(first % BLOCK, first % BLOCK + count)]
        address += LINE * -(-tile_size // (BLOCK * LINE))
    start = 8 * address + first * given.bits
    tilizes, shift = issue.field("unpack_tilizes", unpacker), issue.field("unpack_shift", unpacker)
    if start % (8 * LINE) and (tilizes or issue.field("unpack_transposes", unpacker)):
        raise issue.refuse("for tilizing or transposing from an address inside a line")
    if not tilizes:
        if unpacker == A and shift >> 4 * context & 0xF:
            raise issue.refuse("with a shift of columns")
        return issue.read_l1(start, given.bits, count), exponents
    if given.bits < 8:
        raise issue.refuse(f"for tilizing {given.name}")
    run = 2 * COLUMNS if given.bits > 8 and issue.has("double_tilize_rows") else COLUMNS
    stride = 8 * LINE * (shift & 0xFFF)
    runs = [issue.read_l1(start + at // run * stride, given.bits, min(run, count - at)) for at in range(0, count, run)]
    return [datum for each in runs for datum in each], exponents


def _first_row(issue: ThreadIssue, context: int, wanted: DataFormat, *, to_dst: bool) -> int:
    unpacker, position = issue["unpacker"], 0
    if unpacker == B or to_dst or issue.field("add_source_position"):
        position = counters.offset(issue, unpacker, 1, lambda axis: issue.field(f"source_{axis}_stride", unpacker))
    if unpacker == A:
        position += (issue.field("source_position", context) - _HALO) * wanted.bytes
    if position < 0 or position % (COLUMNS * wanted.bytes):
        raise issue.refuse("for a target that is not the start of a row")
    return position // (COLUMNS * wanted.bytes)


def _write_dst(issue: ThreadIssue, first_row: int, cells: Sequence[Term]) -> None:
    if issue.field("unpack_transposes", A) or issue.own_field("whole_bank_addresses"):
        raise issue.refuse("for Dst while it transposes, or takes its addresses as those of SrcA")
    issue.write_dst(first_row, cells)


def _write_source(issue: ThreadIssue, first_row: int, cells: Sequence[Term]) -> None:
    unpacker, rows = issue["unpacker"], -(-len(cells) // COLUMNS)
    transposes = issue.field("unpack_transposes", unpacker)
    if unpacker == B and transposes:
        raise issue.refuse("for transposing SrcB")
    if unpacker == A and not issue.own_field("whole_bank_addresses"):
        raise issue.refuse("with addresses within a face of SrcA")
    if first_row + rows > ROWS and not (unpacker == A and issue.has("source_rows_wrap")):
        raise issue.refuse("for rows past the end of a bank")
    row_bytes = 2 * issue.format("unpack_in_format", unpacker).bits
    burst = max(min(issue.description.burst_bytes // row_bytes, _LONGEST_BURST), 1)
    if unpacker == A and first_row % burst and first_row % 16 + rows > 16:
        raise issue.refuse("for a burst that spans two faces of SrcA, where the chip drops rows")
    bank = issue.unpacker_bank(unpacker)
    for row, start in enumerate(range(0, len(cells), COLUMNS), first_row):
        part = cells[start : start + COLUMNS]
        if transposes:
            for column, cell in enumerate(part):
                bank.set_cell(row % ROWS & ~15 | column, row % 16, cell)
        else:
            bank.set_row(row % ROWS, part)


@INSTRUCTIONS("UNPACR_NOP")
def fill_or_give(issue: ThreadIssue) -> None:
    unpacker, (filling, gives) = issue["unpacker"], handover.side_job(issue.fields)
    if issue.has("combined_unpacker_nop"):
        issue.admit(mode=handover.FILLS, filling=(0, 1) if unpacker == A else 0)
    else:
        issue.admit(mode=(handover.FILLS, handover.IDLES, handover.GIVES, handover.FILLS_LOWEST))
    source = issue.shared.sources[unpacker]
    if filling is None:
        handover.enter_unpacker(issue)
    elif issue["own_bank"]:
        handover.enter_unpacker(issue, source.unpacker_bank)
    else:
        # The matrix unit points at a bank that it has been given, until it has handed back all of them.
        handover.enter_unpacker(issue, *[bank for bank in source.banks if not bank.is_given])
        source.matrix_choice.read(issue.moment)
    if unpacker == A and issue.recall(AIMED_AT_DST):
        raise issue.refuse("while the unpacker is still aimed at Dst: unpack to SrcA first")
    if filling is not None:
        issue.unpacker_bank(unpacker).fill(filling if unpacker == A else 0)
    if gives:
        handover.give(issue, unpacker)


@INSTRUCTIONS("SETDVALID")
def give_at_once(issue: ThreadIssue) -> None:
    for source in chosen(issue["sources"]):
        handover.give(issue, source)
