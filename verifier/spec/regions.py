"""The elements of one input or output. Every call of every job declares the same few, so each is worked out once."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from verifier.base.formats import Format
from verifier.chip.description import Chip
from verifier.machine.dst import Position
from verifier.spec.claims import Place
from verifier.spec.grid import At
from verifier.spec.layouts import COLUMNS, FACE_ROWS, LAYOUTS, to_cell
from verifier.terms import Origin, Term, var
from verifier.terms.term import memo

_REGIONS_KEPT = 64


class Region(NamedTuple):
    name: str
    first_row: int  # Of its tile, in Dst.
    face: int
    rows: int
    channels: int
    layout: str
    format: Format
    counts_from: int | None


class Fresh(NamedTuple):
    """An input of arbitrary values."""

    terms: dict[At, Term]
    inputs: dict[Term, Place]
    cells: dict[Position, Term]  # As a Dst of the input's own width holds them.


_fresh: dict[Hashable, Fresh] = memo()


@lru_cache(_REGIONS_KEPT)
def places_in(region: Region) -> dict[At, Place]:
    layout, first = LAYOUTS[region.layout], region.first_row + region.face * FACE_ROWS
    down, across = layout.face_origin(region.face)
    return {
        (row, channel): Place(
            region.name,
            row + down,
            channel + across,
            region.format,
            (first + layout.dst_row(row, channel // COLUMNS), channel % COLUMNS),
            None if region.counts_from is None else region.counts_from + row,
        )
        for row in range(region.rows)
        for channel in range(region.channels)
    }


def fresh_input(region: Region, chip: Chip) -> Fresh:
    if (key := (region, chip.features)) not in _fresh:
        places, format = places_in(region), region.format
        terms = {at: var(f"{p.name}[{p.row}][{p.channel}]", format.width, Origin.INPUT) for at, p in places.items()}
        inputs = {terms[at]: place for at, place in places.items()}
        cells = {place.cell: to_cell(value, format, value, chip) for value, place in inputs.items()}
        _fresh[key] = Fresh(terms, inputs, cells)
    return _fresh[key]
