"""Lane flags and their stack."""

from collections.abc import Callable

from verifier.machine.operation import Instructions, Operation, lanewise
from verifier.machine.state import FLAGS, PREDICATION, STACK, Vector
from verifier.terms import FALSE, TRUE, Term, const

INSTRUCTIONS = Instructions()

Level = tuple[Vector, Vector]  # Flags, and where predication is on.

# The modes of SFPPUSHC and SFPPOPC that merge two flags. The first operand is the one that is replaced.
_MERGES: dict[int, Callable[[Term, Term], Term]] = {
    1: lambda _, b: b,
    2: lambda _, b: ~b,
    3: lambda a, b: a & b,
    4: lambda a, b: a | b,
    5: lambda a, b: a & ~b,
    6: lambda a, b: a | ~b,
    7: lambda a, b: ~a & b,
    8: lambda a, b: ~a | b,
    9: lambda a, b: ~a & ~b,
    10: lambda a, b: ~a | ~b,
    11: lambda a, b: a ^ b,
    12: lambda a, b: a.eq(b),
}


def levels(op: Operation) -> list[Level]:
    stack, lanes = op.vector(STACK), op.chip.lanes
    return [(stack[at : at + lanes], stack[at + lanes : at + 2 * lanes]) for at in range(0, len(stack), 2 * lanes)]


def set_levels(op: Operation, stack: list[Level]) -> None:
    op.write_vector(STACK, [bit for flags, on in stack for bit in flags + on])


def _current(op: Operation) -> Level:
    return op.vector(FLAGS), op.vector(PREDICATION)


def _set_current(op: Operation, level: Level) -> None:
    op.write_vector(FLAGS, level[0])
    op.write_vector(PREDICATION, level[1])


def _uniform(op: Operation, flag: Term, on: Term) -> Level:
    return (flag,) * op.chip.lanes, (on,) * op.chip.lanes


def _merged(op: Operation, replaced: Level, other: Level) -> Level:
    if op.mode in _MERGES:
        return lanewise(_MERGES[op.mode], replaced[0], other[0]), other[1]
    return _uniform(op, TRUE if op.mode == 14 else FALSE, TRUE)


def _invert_flags(op: Operation) -> Vector:
    inverted = lanewise(Term.__invert__, op.vector(FLAGS))
    op.write_vector(FLAGS, inverted)
    return inverted


@INSTRUCTIONS("SFPPUSHC")
def push(op: Operation) -> None:
    stack, current = levels(op), _current(op)
    if not op.mode:
        if len(stack) == op.chip.stack_depth:
            op.hazard("stack-overflow", f"SFPPUSHC pushes onto a full flag stack ({op.chip.stack_depth} entries)")
        set_levels(op, [*stack, current][-op.chip.stack_depth :])
    elif not stack:
        op.hazard("stack-underflow", "SFPPUSHC changes the top of an empty flag stack")
    else:
        top = (_invert_flags(op), current[1]) if op.mode == 13 else _merged(op, stack[-1], current)
        set_levels(op, [*stack[:-1], top])


@INSTRUCTIONS("SFPPOPC")
def pop(op: Operation) -> None:
    stack = levels(op)
    top = stack[-1] if stack else _uniform(op, FALSE, FALSE)
    if not op.mode:
        if not stack:
            op.hazard("stack-underflow", "SFPPOPC pops from an empty flag stack")
        _set_current(op, top)
        set_levels(op, stack[:-1])
        return
    if op.mode == 13:
        _invert_flags(op)
    else:
        _set_current(op, _merged(op, _current(op), top))
    if len(stack) == op.chip.stack_depth and "full-stack-peek" in op.chip.errata:
        op.hazard("stack-overflow", f"SFPPOPC in mode {op.mode} overwrites the bottom entry of a full flag stack")
        set_levels(op, [top, *stack[1:]])


@INSTRUCTIONS("SFPCOMPC")
def complement(op: Operation) -> None:
    outer = (levels(op) or [_uniform(op, TRUE, TRUE)])[-1]
    flags = lanewise(lambda flag, on, outer, outer_on: outer & ~flag & on & outer_on, *_current(op), *outer)
    op.write_vector(FLAGS, flags)


@INSTRUCTIONS("SFPENCC")
def enable(op: Operation) -> None:
    immediate = const(op.narrow("imm", 2), 2)
    if op.mode & 2:
        op.write_vector(PREDICATION, (immediate.bit(0),) * op.chip.lanes)
    elif op.mode & 1:
        op.write_vector(PREDICATION, lanewise(Term.__invert__, op.vector(PREDICATION)))
    op.write_vector(FLAGS, (immediate.bit(1) if op.mode & 8 else TRUE,) * op.chip.lanes)
