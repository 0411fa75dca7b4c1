"""Says of a comparison where and when the two sides differ."""

from itertools import groupby
from typing import Any

from verifier.base.results import Part
from verifier.checking.ties import Ties
from verifier.decide.decider import Decider
from verifier.decide.evidence import SCRATCH
from verifier.machine.dst import PACKED
from verifier.spec.layouts import TILE_ROWS

Writers = dict[str, set[str]]  # For each Dst row, the kernels that write to it.


def breakdown(decider: Decider, property: str, writers: Writers) -> dict[str, Any]:
    """The verdict on each output, and the most telling counterexample, as arguments for `Job.result`."""
    parts = _parts(decider, property, writers)
    differing = sorted(
        (part for part in parts if part.counterexample), key=lambda p: (not p.only_on_ties, bool(p.note))
    )
    if property == "equivalent" and SCRATCH in decider.evidence:
        parts += _parts(decider, SCRATCH, writers)
    return {"parts": parts} | ({"counterexample": differing[0].counterexample} if differing else {})


def _parts(decider: Decider, property: str, writers: Writers) -> list[Part]:
    by_part = decider.evidence[property]
    rows = sorted(int(name) for name in by_part if name in writers)
    spans = [(name, [name]) for name in by_part if name not in writers]

    def likeness(numbered: tuple[int, int]) -> object:
        """Equal along a run of neighbouring rows that fare alike."""
        position, row = numbered
        return row - position, row // TILE_ROWS, by_part[str(row)].verdict, writers[str(row)], on_ties[str(row)]

    counted = property != SCRATCH and decider.options.only in (None, "prove")
    ties = Ties(decider.options.timeout / 4)
    on_ties = {
        name: counted and evidence.has_all_goals and ties.explain(evidence) for name, evidence in by_part.items()
    }
    for _, run in groupby(enumerate(rows), likeness):
        members = [row for _, row in run]
        if members[0] >= PACKED:
            place, first, last = "packed", members[0] - PACKED, members[-1] - PACKED
        else:
            place, first, last = f"tile {members[0] // TILE_ROWS}, Dst", members[0] % TILE_ROWS, members[-1] % TILE_ROWS
        span = f"row {first}" if first == last else f"rows {first}-{last}"
        spans.append((f"{place} {span}", [str(row) for row in members]))
    parts = []
    for name, (first_member, *_) in spans:
        evidence, written_by = by_part[first_member], writers.get(first_member, ())
        parts.append(
            Part(
                name,
                evidence.verdict,
                scratch=property == SCRATCH,
                note=f"probably scratch: only {min(written_by)} writes here" if len(written_by) == 1 else "",
                only_on_ties=on_ties[first_member],
                counterexample=evidence.failure.counterexample if evidence.failure and property != SCRATCH else None,
            )
        )
    return parts
