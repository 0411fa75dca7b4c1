"""The maximum of each channel's window, with its index."""

from itertools import pairwise
from typing import NamedTuple

from verifier.spec import Format, Grid, Kernel, Term, all_of, any_of, chunked_spec, formula, ite, rank, spec


class Verdicts(NamedTuple):
    best_value: Term
    best_index: Term
    is_maximum: Term
    index_matches: Term
    index_is_lowest: Term


@formula
def judge(values: list[Term], indices: list[Term], value: Term, index: Term, format: Format, order: str) -> Verdicts:
    """Holds one channel's result against its window."""
    window = [(rank(v, format, order), v, i) for v, i in zip(values, indices, strict=True)]
    best, best_value, best_index = window[0]
    for ranked, v, i in window[1:]:
        wins = ranked.ugt(best)
        best, best_value, best_index = ite(wins, ranked, best), ite(wins, v, best_value), ite(wins, i, best_index)
    return Verdicts(
        best_value,
        best_index,
        is_maximum=rank(value, format, order).eq(best),
        index_matches=any_of(ranked.eq(best) & i.eq(index) for ranked, _, i in window),
        index_is_lowest=all_of(a.ule(b) for a, b in pairwise(indices)).implies(index.eq(best_index)),
    )


def claim_maximum(window: list[tuple[Grid, Grid]], value: Grid, index: Grid, order: str, name: str = "") -> None:
    for channel in value.channels:
        at = 0, channel
        values = [term for part, _ in window for term in part.column(channel)]
        indices = [term for _, part in window for term in part.column(channel)]
        result = Verdicts(*judge(values, indices, value[at], index[at], value.format, order))
        value.claim(name or "max-value", at, result.is_maximum, expected=result.best_value)
        index.claim(name or "matching-index", at, result.index_matches, expected=result.best_index)
        index.claim("lowest-index", at, result.index_is_lowest, expected=result.best_index)


@spec
def max_with_index(
    k: Kernel, rows: int, layout: str = "tile", values: int = 0, indices: int = 2, order: str = "hardware"
) -> None:
    """Row 0 of each channel gets the maximum of its first `rows` rows, and the index that came with it."""
    value = k.input("value", values, rows=rows, layout=layout)
    index = k.input("index", indices, rows=rows, layout=layout, format=k.index_format, counts_from=0)
    best_value = k.output("values", values, rows=1, layout=layout)
    best_index = k.output("indices", indices, rows=1, layout=layout, format=k.index_format)
    k.scratch(values, indices)
    claim_maximum([(value, index)], best_value, best_index, order)


@chunked_spec
def chunked_max_with_index(
    k: Kernel,
    rows: int,
    layout: str = "tile",
    values: int = 0,
    indices: int = 2,
    running_values: int = 1,
    running_indices: int = 3,
    order: str = "hardware",
) -> None:
    """As `max_with_index`, over this chunk and all before it. Row 0 of the running tiles carries the result on."""
    window = []
    if not k.first_chunk:
        # By the invariant, all earlier chunks count as one element that comes before this chunk's rows.
        past_value = k.input("past_value", running_values, rows=1, layout=layout)
        past_index = k.input("past_index", running_indices, rows=1, layout=layout, format=k.index_format, counts_from=0)
        window.append((past_value, past_index))
    value = k.input("value", values, rows=rows, layout=layout)
    index = k.input("index", indices, rows=rows, layout=layout, format=k.index_format, counts_from=len(window) * rows)
    window.append((value, index))

    best_value = k.output("values", values, rows=1, layout=layout)
    best_index = k.output("indices", indices, rows=1, layout=layout, format=k.index_format)
    k.scratch(values, indices)
    claim_maximum(window, best_value, best_index, order)
    kept_value = k.output("running_values", running_values, rows=1, layout=layout)
    kept_index = k.output("running_indices", running_indices, rows=1, layout=layout, format=k.index_format)
    claim_maximum(window, kept_value, kept_index, order, "chunk-invariant")
