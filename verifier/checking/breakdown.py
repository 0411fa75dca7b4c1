"""Says of a comparison where and when the two sides differ."""

from itertools import groupby
from typing import Any

from verifier.checking.ties import Ties
from verifier.deciding.accounts import SCRATCH
from verifier.deciding.ledger import Ledger
from verifier.machine.dst import PACKED
from verifier.results import Part
from verifier.spec.layouts import TILE_ROWS

Writers = dict[str, set[str]]  # For each Dst row, the kernels that write to it.


def breakdown(ledger: Ledger, property: str, writers: Writers) -> dict[str, Any]:
    """The verdict on each output, and the most telling counterexample, as arguments for `Job.result`."""
    parts = _parts(ledger, property, writers)
    differing = sorted(
        (part for part in parts if part.counterexample), key=lambda p: (not p.only_on_ties, bool(p.note))
    )
    if property == "equivalent" and SCRATCH in ledger.accounts:
        parts += _parts(ledger, SCRATCH, writers)
    return {"parts": parts} | ({"counterexample": differing[0].counterexample} if differing else {})


def _parts(ledger: Ledger, property: str, writers: Writers) -> list[Part]:
    accounts = ledger.accounts[property]
    rows = sorted(int(name) for name in accounts if name in writers)
    spans = [(name, [name]) for name in accounts if name not in writers]

    def likeness(numbered: tuple[int, int]) -> object:
        """Equal along a run of neighbouring rows that fare alike."""
        position, row = numbered
        return row - position, row // TILE_ROWS, accounts[str(row)].verdict, writers[str(row)], on_ties[str(row)]

    counted = property != SCRATCH and ledger.options.only in (None, "prove")
    ties = Ties(ledger.options.timeout / 4)
    on_ties = {name: counted and ties.explain(account) for name, account in accounts.items()}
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
        account, written_by = accounts[first_member], writers.get(first_member, ())
        parts.append(
            Part(
                name,
                account.verdict,
                scratch=property == SCRATCH,
                note=f"probably scratch: only {min(written_by)} writes here" if len(written_by) == 1 else "",
                only_on_ties=on_ties[first_member],
                counterexample=account.failure.counterexample if account.failure and property != SCRATCH else None,
            )
        )
    return parts
