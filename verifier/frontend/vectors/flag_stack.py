"""Gives each `v_if` an entry on the flag stack only if it needs one, as the vendor's compiler does."""

from dataclasses import dataclass
from itertools import groupby

from verifier.base.errors import UnsupportedError
from verifier.chip.description import Chip
from verifier.frontend.vectors.operations import Operation
from verifier.frontend.vectors.refusals import place

_REPLACE = 1  # SFPPUSHC's mode.
_ENABLE_ALL = {"imm": 3, "mode": 10}  # SFPENCC's operands.


@dataclass
class _Level:
    push: Operation
    complements: bool = False


def with_flag_stack(operations: list[Operation], chip: Chip) -> list[Operation]:
    """Turns `push` and `pop` into instructions, or drops them."""
    levels: list[_Level] = []
    for is_pop, run in groupby(operations, lambda op: op.name == "pop"):
        if is_pop:
            ended = [(levels.pop(), pop) for pop in run]
            _close(ended[::-1], is_outermost=not levels, can_replace="stack_logic" in chip.features)
            continue
        for op in run:
            if op.name == "push":
                levels.append(_Level(op))
            elif op.name == "SFPCOMPC":
                levels[-1].complements = True
    depth = 0
    for op in operations:
        depth += (op.name == "SFPPUSHC" and not op.mode) - (op.name == "SFPPOPC")
        if depth > chip.stack_depth:
            raise UnsupportedError(
                f"{place(op.stack)}the conditions need more than the flag stack's {chip.stack_depth} entries"
            )
    return [op for op in operations if op.name not in ("push", "pop")]


def _close(ended: list[tuple[_Level, Operation]], is_outermost: bool, can_replace: bool) -> None:
    """The levels that end together, outermost first. The flags of the others are never restored."""
    (first, last_pop), *inner = ended
    if is_outermost:
        last_pop.name, last_pop.fields = "SFPENCC", dict(_ENABLE_ALL)
    else:
        first.push.name, last_pop.name = "SFPPUSHC", "SFPPOPC"
    for number, (level, pop) in enumerate(pair for pair in inner if pair[0].complements):
        level.push.name = "SFPPUSHC"
        if number and can_replace:
            level.push.fields = {"mode": _REPLACE}
        else:
            pop.name = "SFPPOPC"
