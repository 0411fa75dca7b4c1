"""Sorting and top-k down each channel, with an index that travels with each value."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from verifier.spec import (
    TRUE,
    Format,
    Grid,
    InputError,
    Kernel,
    Term,
    all_of,
    concat,
    drawn_from,
    formula,
    largest_of,
    rank,
    spec,
)


@formula
def sort_key(value: Term, index: list[Term], format: Format, order: str, descending: bool) -> Term:
    """The element with the larger key comes first. Given an index, the lower one breaks a tie."""
    ranked = rank(value, format, order)
    return concat(ranked if descending else ~ranked, *[~term for term in index])


def cut(rows: range, length: int, alternating: bool) -> list[range]:
    """The rows of each run, from its first element to its last."""
    if length < 1 or len(rows) % length:
        raise InputError(f"{len(rows)} rows do not divide into runs of {length}")
    runs = [rows[start : start + length] for start in range(0, len(rows), length)]
    return [run[::-1] if alternating and number % 2 else run for number, run in enumerate(runs)]


def declare(
    kernel: Kernel, rows: int, kept: int, tiles: tuple[int, int | None], layout: str, formats: tuple[str | None, ...]
) -> tuple[list[Grid], list[Grid]]:
    """The values and any indices, before the call and after it."""
    (values, indices), format, index = tiles, formats[0], formats[1] or kernel.index_format
    before = [kernel.input("value", values, rows=rows, layout=layout, format=format)]
    if indices is not None:
        before.append(kernel.input("index", indices, rows=rows, layout=layout, format=index, counts_from=0))
    after = [kernel.output("values", values, rows=kept, layout=layout, format=format)]
    if indices is not None:
        after.append(kernel.output("indices", indices, rows=kept, layout=layout, format=index))
    if kept < rows:  # The rows that lose are of no further use.
        kernel.scratch(*kernel.tiles)
    return before, after


class Sorting(NamedTuple):
    """The claims on tiles that a kernel sorts in place."""

    kernel: Kernel
    before: list[Grid]
    after: list[Grid]
    order: str
    descending: bool
    stable: bool
    presorted: int
    alternating: bool

    def keys(self, grids: list[Grid], rows: Iterable[int], channel: int) -> list[Term]:
        """Of the values alone, or of the values and their indices."""
        value, *index = grids
        how = value.format, self.order, self.descending
        return [sort_key(value[row, channel], [grid[row, channel] for grid in index], *how) for row in rows]

    def is_presorted(self, grids: list[Grid], channel: int) -> Term:
        runs = cut(grids[0].rows, self.presorted, self.alternating)
        return all_of(a.uge(b) for run in runs for a, b in pairwise(self.keys(grids, run, channel)))

    def indices_give_input_order(self, rows: range, channel: int) -> Term:
        if self.presorted > 1:
            return self.is_presorted(self.before, channel)
        return all_of(a.ult(b) for a, b in pairwise(self.before[1][row, channel] for row in sorted(rows)))

    def claim(self, source: range, result: range, *, ordered: bool = True) -> None:
        """The `result` rows get those elements of the `source` rows that come first."""
        if self.stable and len(self.before) < 2:
            raise InputError("`stable` needs `indices`, by which to tell tied values apart")
        for channel in self.before[0].channels:
            self.claim_channel(source, result, channel, ordered)

    def claim_channel(self, source: range, result: range, channel: int, ordered: bool) -> None:
        k, rows = self.kernel, f"rows {min(result)} to {max(result)} of channel {channel}"

        def claim_first(grid: Grid, in_order: str, largest: str, given: Term) -> None:
            if len(new) < len(old):
                k.claim(largest, given.implies(largest_of(new, old)), f"{rows} lack an element that comes first")
            for row, (earlier, later) in zip(result[1:], pairwise(new), strict=True) if ordered else ():
                grid.claim(in_order, (row, channel), given.implies(earlier.uge(later)))

        if self.presorted != 1:
            given = self.is_presorted(self.before[:1], channel)
            k.assume(given, f"the values come in sorted runs of {self.presorted}")
        old, new = self.keys(self.before[:1], source, channel), self.keys(self.after[:1], result, channel)
        claim_first(self.after[0], "ordered", "largest", TRUE)
        k.claim("permutation", drawn_from(new, old), f"{rows} invent or repeat a value")
        if len(self.before) > 1:
            old, new = self.keys(self.before, source, channel), self.keys(self.after, result, channel)
            k.claim("indices-follow", drawn_from(new, old), f"{rows} part a value from its index")
            if self.stable:
                claim_first(self.after[1], "stable", "stable", self.indices_give_input_order(source, channel))


@spec
def sort(
    kernel: Kernel,
    rows: int,
    values: int = 0,
    indices: int | None = None,
    layout: str = "tile",
    format: str | None = None,
    index_format: str | None = None,
    order: str = "hardware",
    descending: bool = True,
    stable: bool = False,
    presorted: int = 1,
    alternating: bool = True,
    run: int | None = None,
) -> None:
    """Sorts the first `rows` rows of each channel, or each `run` of them by itself."""
    grids = declare(kernel, rows, rows, (values, indices), layout, (format, index_format))
    sorting = Sorting(kernel, *grids, order, descending, stable, presorted, alternating)
    for part in cut(range(rows), rows if run is None else run, alternating):
        sorting.claim(part, part)


@spec
def top_k(
    kernel: Kernel,
    rows: int,
    k: int,
    values: int = 0,
    indices: int | None = None,
    layout: str = "tile",
    format: str | None = None,
    index_format: str | None = None,
    order: str = "hardware",
    descending: bool = True,
    stable: bool = False,
    presorted: int = 1,
    alternating: bool = True,
    ordered: bool = True,
) -> None:
    """The first `k` rows of each channel get the largest of its first `rows` rows, or the smallest."""
    if not 1 <= k <= rows:
        raise InputError(f"`k` must be from 1 to `rows`, not {k}")
    grids = declare(kernel, rows, k, (values, indices), layout, (format, index_format))
    sorting = Sorting(kernel, *grids, order, descending, stable, presorted, alternating)
    sorting.claim(range(rows), range(k), ordered=ordered)
