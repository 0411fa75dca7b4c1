"""Results that combine the elements of a column or of a row."""

from collections.abc import Callable, Sequence
from functools import reduce as fold
from itertools import accumulate

from verifier.spec import (
    FP32,
    Format,
    InputError,
    Kernel,
    Term,
    choose,
    const,
    convert,
    extreme,
    formula,
    spec,
)


@formula
def combine(op: str, values: list[Term], source: Format, target: Format, order: str) -> Term:
    """An integer sum wraps around in the target format."""
    if op == "sum":
        return fold(Term.__add__, [convert(value, source, target, overflow="wrap") for value in values])
    return convert(extreme(op, values, source, order), source, target)


@spec
def reduce(
    k: Kernel,
    op: str,
    along: str = "column",
    a: int = 0,
    down: int = 1,
    across: int = 1,
    format: str | None = None,
    to: str | None = None,
    order: str = "hardware",
) -> None:
    """The max, min or integer sum of each column lands in its first row, or that of each row in its first column.

    The input is a block of `down` by `across` tiles, which follow each other row by row from tile `a`.
    """
    choose("op", op, dict.fromkeys(("max", "min", "sum")))
    by_column = choose("direction", along, {"column": True, "row": False})
    block = k.input("a", a, rows=32 * down * across, format=format)
    if op == "sum" and block.format.is_float:
        raise InputError("a float sum depends on the order of its additions: check it with `equivalent_to` instead")
    tiles = [range(first, down * across, across) for first in range(across)]
    if not by_column:
        tiles = [range(first, first + across) for first in range(0, down * across, across)]
    for line in tiles:
        name, (rows, channels) = f"out{line[0] or ''}", (1, 32) if by_column else (32, 1)
        result = k.output(name, a + line[0], rows=rows, channels=channels, format=to or format)
        for row, channel in result:
            places = [(i, channel) if by_column else (row, i) for i in range(32)]
            values = [block[32 * tile + r, c] for tile in line for r, c in places]
            expected = combine(op, values, block.format, result.format, order)
            result.expect("value", (row, channel), expected, order=order)


def adder(k: Kernel) -> tuple[Format, Callable[[Term, Term], Term]]:
    """The format in which sums are formed, and how. Floats use the chip's fp32 adder; a store cuts them short."""
    if k.format.is_float:
        return FP32, lambda a, b: k.multiply_add(a, FP32.encode(1), b)
    return k.format, Term.__add__


resize = formula(convert)


@spec
def cumsum(k: Kernel, a: int = 0, rows: int = 32) -> None:
    """Each element becomes the sum of its column down to it, added from the top."""
    wide, add = adder(k)
    source, result = k.input("a", a, rows=rows), k.output("out", a, rows=rows)
    for channel in result.channels:
        values = [resize(value, k.format, wide) for value in source.column(channel)]
        for row, total in enumerate(list(accumulate(values, add, initial=const(0, wide.width)))[1:]):
            result.expect("value", (row, channel), resize(total, wide, k.format, "toward_zero"), order="torch")


@spec
def scatter_add(k: Kernel, targets: Sequence[int], a: int = 0, out: int = 1) -> None:
    """Row r of `a` is added to row targets[r] of `out`, from the top. A target outside the tile skips the row."""
    if not isinstance(targets, list) or len(targets) > 32:
        raise InputError("`targets` must be a list of up to 32 row numbers")
    wide, add = adder(k)
    source, before = k.input("a", a), k.input("before", out)
    result = k.output("out", out, rows=32)
    for row, channel in result:
        total = before[row, channel]
        for value in (source[r, channel] for r, target in enumerate(targets) if target == row):
            total = add(resize(value, k.format, wide), resize(total, k.format, wide))
            total = resize(total, wide, k.format, "toward_zero")
        result.expect("value", (row, channel), total, order="torch")
