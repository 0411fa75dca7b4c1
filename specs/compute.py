"""Compute kernels, from buffer to buffer: moves, reductions, element-wise arithmetic and matrix products."""

from collections.abc import Callable, Iterable
from itertools import product

from verifier.spec import FP32, Format, Grid, InputError, Term, choose, const, formula, is_finite, spec
from verifier.spec.buffers import ComputeKernel
from verifier.spec.judgements import bound_errors, claim_maximum, claim_sum
from verifier.spec.tolerances import as_fp32, cut_short, is_moderate, is_rounding, is_tight, is_within_a_step

At = tuple[int, int]
TILE, FACE = 32, 16
_FP16_POWERS, _BLOCK_POWERS = 14, 100


@formula
def _copied(result: Term, to: Format, value: Term, format: Format, mantissa_bits: int) -> tuple[Term, Term]:
    if not to.is_float:
        return result.eq(value), value
    return is_rounding(result, to, value, format, mantissa_bits), cut_short(as_fp32(value, format), to)


@formula
def _copied_in_block(result: Term, value: Term, format: Format, shared: Term, bits: int) -> tuple[Term, Term]:
    return is_within_a_step(result, value, format, shared, bits), as_fp32(value, format).bits(31, 16)


def _claim_moved(
    k: ComputeKernel, property: str, x: Grid, y: Grid, target: int, origin: Callable[[int, int], At], kept: int | None
) -> None:
    """Each element of `y` is that of `x` at its origin, rounded either way if it must be."""
    if (len(x.rows) * len(x.channels)) != (len(y.rows) * len(y.channels)):
        raise InputError(f"the input has {len(x.rows)} rows and the output {len(y.rows)}: give both as many pages")
    if not (x.format.is_float and y.format.is_float) and x.format != y.format:
        raise InputError(f"a move does not turn {x.format.name} into {y.format.name}")
    storage = k.buffer(target).storage
    if storage.shares_exponents or (y.format.name == "fp16" and x.format != y.format):
        powers = _BLOCK_POWERS if storage.shares_exponents and x.format.name != "fp16" else _FP16_POWERS
        for at in x:
            k.assume(
                is_moderate(x[at], x.format, powers), f"each input is 0, or of a size from 2^-{powers} to 2^{powers}"
            )
    elif x.format.name == "fp16" and x.format != y.format:
        for at in x:
            k.assume(is_finite(x[at], x.format), "each input is finite")
    bits = min(x.format.mantissa_bits, y.format.mantissa_bits, FP32.mantissa_bits if kept is None else kept)
    for row, channel in y:
        result, value = y[row, channel], x[origin(row, channel)]
        if storage.shares_exponents:
            shared = k.shared_exponents[y.name, row, channel - channel % FACE]
            holds, expected = _copied_in_block(result, value, x.format, shared, storage.bits)
            if channel % FACE == 0:
                block = [x[origin(row, each)] for each in range(channel, channel + FACE)]
                y.claim(property, (row, channel), is_tight(shared, block, x.format))
        else:
            holds, expected = _copied(result, y.format, value, x.format, bits)
        y.claim(property, (row, channel), holds, expected=expected)


def _same_place(row: int, channel: int) -> At:
    return row, channel


@spec
def copy_tiles(k: ComputeKernel, source: int = 0, target: int = 16, mantissa_bits: int | None = None) -> None:
    """Each tile, in the target's format. `mantissa_bits` allows rounding to fewer bits than both formats have."""
    x, y = k.input("x", source), k.output("y", target)
    _claim_moved(k, "copied", x, y, target, _same_place, mantissa_bits)


@spec
def transpose_tiles(k: ComputeKernel, source: int = 0, target: int = 16, mantissa_bits: int | None = None) -> None:
    """Each tile is transposed, and keeps its page."""
    x, y = k.input("x", source), k.output("y", target)
    _claim_moved(k, "transposed", x, y, target, lambda r, c: (r - r % TILE + c, r % TILE), mantissa_bits)


@spec
def tilize(
    k: ComputeKernel, channels: int, source: int = 0, target: int = 16, mantissa_bits: int | None = None
) -> None:
    """Rows of so many channels become tiles."""
    x, y = k.input("x", source, channels=channels, layout="row_major"), k.output("y", target, channels=channels)
    _claim_moved(k, "tilized", x, y, target, _same_place, mantissa_bits)


@spec
def untilize(
    k: ComputeKernel, channels: int, source: int = 0, target: int = 16, mantissa_bits: int | None = None
) -> None:
    """Tiles become rows of so many channels."""
    x, y = k.input("x", source, channels=channels), k.output("y", target, channels=channels, layout="row_major")
    _claim_moved(k, "untilized", x, y, target, _same_place, mantissa_bits)


@spec
def reduce_tiles(
    k: ComputeKernel,
    operation: str,
    over: str,
    tiles: int = 1,
    source: int = 0,
    target: int = 16,
    scale: float = 1.0,
    tolerance: float = 2**-5,
) -> None:
    """The "max" or scaled "sum" of each "row", each "column" or the whole "tile", over `tiles` pages at a time."""
    is_sum = choose("operation", operation, {"max": False, "sum": True})
    keeps_row, keeps_column = choose("reduction", over, {"row": (1, 0), "column": (0, 1), "tile": (0, 0)})
    x, y = k.input("x", source), k.output("y", target)
    if len(x.rows) != tiles * len(y.rows):
        raise InputError(f"the input must have {tiles} times the output's pages")
    if is_sum:
        bound_errors(k, [x], y)
    for row, channel in y:
        page, row_in_tile = divmod(row, TILE)
        if (row_in_tile and not keeps_row) or (channel and not keeps_column):
            y.expect("rest-is-zero", (row, channel), 0)
            continue
        rows, channels = [row_in_tile] if keeps_row else range(TILE), [channel] if keeps_column else x.channels
        values = [x[(page * tiles + tile) * TILE + r, c] for tile, r, c in product(range(tiles), rows, channels)]
        if is_sum:
            claim_sum(y, (row, channel), _scaled(values, x.format, scale), tolerance)
        else:
            claim_maximum(y, (row, channel), values, x.format)


def _scaled(values: Iterable[Term], format: Format, scale: float) -> list[tuple[Term, Term]]:
    return [(as_fp32(value, format), const(FP32.encode(scale), FP32.width)) for value in values]


@spec
def binary_tiles(
    k: ComputeKernel,
    operation: str,
    broadcast: str = "none",
    a: int = 0,
    b: int = 1,
    target: int = 16,
    tolerance: float = 2**-6,
) -> None:
    """ "add", "sub" or "mul". `b` may "row"-, "column"- or "scalar"-broadcast its first; its pages repeat if fewer."""
    sign = choose("operation", operation, {"add": 1, "sub": -1, "mul": 0})
    kinds = {"none": (1, 1), "row": (0, 1), "column": (1, 0), "scalar": (0, 0)}
    own_row, own_column = choose("broadcast", broadcast, kinds)
    left, right, y = k.input("a", a), k.input("b", b), k.output("y", target)
    if left.rows != y.rows:
        raise InputError("`a` and the output must have as many pages")
    bound_errors(k, [left, right], y)
    for row, channel in y:
        other = right[(row - row % TILE + row % TILE * own_row) % len(right.rows), channel * own_column]
        factors = _scaled([left[row, channel]], left.format, 1) + _scaled([other], right.format, sign)
        claim_sum(y, (row, channel), factors if sign else [(factors[0][0], factors[1][0])], tolerance)


@spec
def matmul(
    k: ComputeKernel,
    rows: int = 1,
    inner: int = 1,
    columns: int = 1,
    a: int = 0,
    b: int = 1,
    target: int = 16,
    tolerance: float = 2**-5,
) -> None:
    """The product of a matrix of `rows` by `inner` tiles and one of `inner` by `columns` tiles."""
    left = k.input("a", a, rows=rows * TILE, channels=inner * TILE)
    right = k.input("b", b, rows=inner * TILE, channels=columns * TILE)
    y = k.output("y", target, rows=rows * TILE, channels=columns * TILE)
    bound_errors(k, [left, right], y)
    wide_rows = [[as_fp32(value, left.format) for value in left.row(row)] for row in y.rows]
    wide_columns = [[as_fp32(value, right.format) for value in right.column(channel)] for channel in y.channels]
    for row, channel in y:
        claim_sum(y, (row, channel), list(zip(wide_rows[row], wide_columns[channel], strict=True)), tolerance)
