"""Results that combine the elements of a column or of a row."""

from collections.abc import Sequence
from functools import reduce as fold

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
    if not all(isinstance(count, int) and count > 0 for count in (down, across)):
        raise InputError(f"`down` and `across` count tiles, so they cannot be {down!r} and {across!r}")
    block = k.input("a", a, rows=32 * down * across, format=format)
    if op == "sum" and block.format.is_float:
        raise InputError("a float sum depends on the order of its additions: check it with `equivalent_to` instead")
    k.scratch(*range(a, a + down * across))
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


def add(k: Kernel, a: Term, b: Term) -> Term:
    """Of two registers. Floats use the chip's fp32 adder."""
    return k.multiply_add(a, FP32.encode(1), b) if k.format.is_float else a + b


def loaded(value: Term, format: Format) -> Term:
    return convert(value, format, FP32) if format.is_float else value


def stored(total: Term, format: Format) -> Term:
    """A store cuts a float short."""
    return total.bits(total.width - 1, total.width - format.width)


@spec
def cumsum(k: Kernel, a: int = 0, rows: int = 32) -> None:
    """Each element becomes the sum of its column down to it, added from the top."""
    source, result = k.input("a", a, rows=rows), k.output("out", a, rows=rows)
    for channel in result.channels:
        total = loaded(const(0, k.format.width), k.format)
        for row in result.rows:
            total = add(k, total, loaded(source[row, channel], k.format))
            result.expect("value", (row, channel), stored(total, k.format), order="torch")


@spec
def scatter_add(k: Kernel, targets: Sequence[int], a: int = 0, out: int = 1) -> None:
    """Row r of `a` is added to row targets[r] of `out`, from the top. A target outside the tile skips the row."""
    if not isinstance(targets, list) or len(targets) > 32 or not all(isinstance(row, int) for row in targets):
        raise InputError("`targets` must be a list of up to 32 row numbers")
    source, before = k.input("a", a), k.input("before", out)
    result = k.output("out", out, rows=32)
    for row, channel in result:
        total = before[row, channel]
        for value in (source[r, channel] for r, target in enumerate(targets) if target == row):
            total = stored(add(k, loaded(value, k.format), loaded(total, k.format)), k.format)
        result.expect("value", (row, channel), total, order="torch")
