"""The matrix unit's arithmetic instructions."""

from collections.abc import Sequence

from verifier.machine import addressing
from verifier.machine.context import Meanings
from verifier.machine.units import arithmetic, counters
from verifier.machine.units.arithmetic import UNIT_EXPONENT, Precision
from verifier.machine.units.formats import LIKE_BF16, DataFormat
from verifier.machine.units.issue import Issue
from verifier.machine.units.shapes import COLUMNS, NAMES, ROWS, A, B
from verifier.terms import Term, const
from verifier.terms.floats.fields import exponent

INSTRUCTIONS = Meanings[Issue]()

# No chip has this: ttsim adds a 0 in SrcB exactly, even where subnormals are kept. It serves to replay its runs.
SIMULATOR_ZEROS = "ttsim-zeros"

FACE = 16  # Rows.
_WHOLE_FACE = 1  # The mode of the pooling instructions.
_ONE_COLUMN, _ONE_ROW = 1, 2  # The broadcasts of the element-wise instructions.


def style(issue: Issue, operand: int, implied_by: int | None = None) -> DataFormat:
    """How the unit takes a source's cells: as BF16, TF32 or FP16."""
    named = issue.implied_format(operand, operand if implied_by is None else implied_by)
    if named is None:
        is_forced = operand == A and issue.field("force_a_format")
        named = issue.format("forced_a_format") if is_forced else issue.format("source_format", operand)
    if named not in (*LIKE_BF16, DataFormat.TF32, DataFormat.FP16):
        raise issue.refuse(f"for {named.name} in {NAMES[operand]}")
    return DataFormat.BF16 if named in LIKE_BF16 else named


def dst_bits(issue: Issue) -> int:
    return 32 if issue.field("wide_dst") or issue.field("integer_math") else 16


def dst_rows(issue: Issue, count: int) -> range:
    """Blocks of rows are aligned to their size."""
    first = addressing.address(issue) & -count
    return range(first, first + count)


def source_rows(issue: Issue, source: int, count: int, offset: int = 0) -> range:
    first = (issue.needed(counters.SOURCE_COUNTERS[source]) + offset) % ROWS & -count
    return range(first, first + count)


def _operand(issue: Issue, source: int, count: int) -> list[Sequence[Term]]:
    bank = issue.matrix_bank(source)
    return [bank.row(row) for row in source_rows(issue, source, count)]


def _precision(issue: Issue) -> Precision:
    a, b, wide = style(issue, A), style(issue, B), dst_bits(issue) == 32
    if issue.field("integer_math"):
        raise issue.refuse("for integers")
    if (a == DataFormat.FP16) != (b == DataFormat.FP16):
        raise issue.refuse(f"for {a.name} in SrcA with {b.name} in SrcB")
    # With a narrow Dst no sum is that small, so both chips get the very same operator.
    return Precision(a, b, wide, wide and issue.has("minus_one_misnormalised"))


def _phase(issue: Issue) -> int:
    return (issue.needed(counters.FIDELITY) + issue.own_field("fidelity_base")) % counters.PHASES


def _finish(issue: Issue, rows: range, cells: list[Term]) -> None:
    issue.write_dst(rows[0], cells)
    counters.apply_modifier(issue)


@INSTRUCTIONS("MVMUL", "GAPOOL")
def multiply_matrices(issue: Issue) -> None:
    pools = issue.name == "GAPOOL"
    issue.admit(mode=_WHOLE_FACE if pools else 0, with_index=0)
    if issue.field("keep_subnormals"):
        raise issue.refuse("while subnormals are kept")
    if issue.needed(counters.SOURCE_COUNTERS[A]) % FACE:
        raise issue.refuse("for rows of SrcA that span two faces")
    rows = dst_rows(issue, 4 if pools else 8)
    a, b = _operand(issue, A, FACE), _operand(issue, B, 8)[: len(rows)]
    a_factors = [list(row) * len(rows) for row in a]
    b_factors = [[row[position] for row in b for _ in range(COLUMNS)] for position in range(FACE)]
    old = issue.read_dst(dst_bits(issue), rows)
    _finish(
        issue, rows, arithmetic.dot_product(old, *a_factors, *b_factors, how=_precision(issue), phase=_phase(issue))
    )


@INSTRUCTIONS("ELWADD", "ELWSUB", "ELWMUL")
def combine_elements(issue: Issue) -> None:
    rows, bits, how, keep_b = (
        dst_rows(issue, 8),
        dst_bits(issue),
        _precision(issue),
        bool(issue.field("keep_subnormals")),
    )
    a = [cell for row in _operand(issue, A, 8) for cell in row]
    b_rows = _operand(issue, B, 1) * 8 if issue.mode & _ONE_ROW else _operand(issue, B, 8)
    b = [cell for row in b_rows for cell in ([row[0]] * COLUMNS if issue.mode & _ONE_COLUMN else row)]
    if issue.name == "ELWMUL":
        issue.admit(accumulate=0)  # It always does.
        cells = arithmetic.multiplied(issue.read_dst(bits, rows), a, b, how=how, phase=_phase(issue), keep_b=keep_b)
    elif _phase(issue):
        raise issue.refuse(f"in fidelity phase {_phase(issue)}")
    else:
        old = issue.read_dst(bits, rows) if issue["accumulate"] else [const(0, bits)] * len(a)
        exact_zero = not keep_b or how.is_half or SIMULATOR_ZEROS in issue.chip.errata
        cells = arithmetic.added(
            old, a, b, how=how, subtract=issue.name == "ELWSUB", keep_b=keep_b, exact_zero=exact_zero
        )
    _finish(issue, rows, cells)


@INSTRUCTIONS("GMPOOL")
def pool_columns(issue: Issue) -> None:
    issue.admit(mode=_WHOLE_FACE, with_index=0)
    how, rows, bits = _precision(issue), dst_rows(issue, 4), dst_bits(issue)
    if how.is_half:
        raise issue.refuse("for FP16")
    face, scales = _operand(issue, A, FACE), _operand(issue, B, 8)[0]
    old, cleared = issue.read_dst(bits, rows[:1]), issue.is_cleared(bits, rows[0])
    exponents = [exponent(scale).value for scale in scales]
    if UNIT_EXPONENT in exponents and set(exponents) <= {0, UNIT_EXPONENT}:
        counted = [row for row, scale in zip(face, exponents, strict=True) if scale]
        highest = arithmetic.maximum(old, *counted, style=how.a, cleared=cleared)
    else:
        old = [const(-1, bits)] * COLUMNS if cleared else old
        highest = arithmetic.scaled_maximum(old, *face, *[[scale] * COLUMNS for scale in scales], style=how.a)
    _finish(issue, rows, highest + [const(0, bits)] * (3 * COLUMNS))
