"""Instructions that move whole values between registers and between lanes."""

from collections.abc import Sequence

from verifier.machine.operation import Instructions, Operation, lanewise
from verifier.machine.schedule import MACRO_REGISTER
from verifier.machine.sfpu import config
from verifier.machine.sfpu.bitwise import shifted
from verifier.machine.sfpu.operands import INDEX_TRACKING, REVERSE_SWAPS, named_vb, old_vd
from verifier.machine.state import register
from verifier.terms import FALSE, Term, const
from verifier.terms.floats.fields import negated, sorts_first
from verifier.terms.operators import signed

INSTRUCTIONS = Instructions()

# No chip has this: ttsim 1.10.0 leaves identical negative values in place. It serves to replay that release's runs.
SIMULATOR_TIES = "ttsim-1.10-ties"

LAST_ROTATED = "last rotated vector"
# SFPSWAP's mode -> the rows of lanes in which VD takes the minimum.
_MINIMUM_ROWS = {1: (0, 1, 2, 3), 2: (0, 1), 3: (0, 2), 4: (0, 3), 5: (0,), 6: (1,), 7: (2,), 8: (3,), 9: ()}
# Without an interlock, these cannot run in the cycle after a move between lanes.
_NOT_AFTER_LANE_MOVES = {
    *("SFPABS", "SFPAND", "SFPCAST", "SFPDIVP2", "SFPEXEXP", "SFPEXMAN", "SFPIADD", "SFPLZ", "SFPMOV", "SFPNOT"),
    *("SFPOR", "SFPSETEXP", "SFPSETMAN", "SFPSETSGN", "SFPSHFT", "SFP_STOCH_RND", "SFPXOR"),
}
_LANE_MOVES = (2, 3, 4)  # Modes of SFPSHFT2.


@INSTRUCTIONS("SFPMOV")
def move(op: Operation) -> None:
    if op.mode & 8:
        op.write(op["vd"], config.read_back(op, op["vc"]))
    elif op.mode == 2:
        op.write(op["vd"], op.read(op["vc"]), op.state.all_lanes)
    else:
        op.write(op["vd"], op.map(negated if op.mode & 1 else lambda value: value, op.read(op["vc"])))


def _sorts_strictly_first(c: Term, d: Term) -> Term:
    return sorts_first(c, d) & c.ne(d)


@INSTRUCTIONS("SFPSWAP")
def swap(op: Operation) -> None:
    """Compares in its first cycle and moves in its second."""
    if op["vd"] == MACRO_REGISTER:
        raise op.unsupported("a load macro schedules SFPSWAP into L16, which is not modelled")
    c, d = (op.read(number, watched=not op.mode) for number in (op["vc"], old_vd(op)))
    exchange = op.enabled
    if op.mode:
        if op.mode not in _MINIMUM_ROWS:
            op.undefined()
        rows = _MINIMUM_ROWS.get(op.mode, ())
        wanted = [(at // 8 in rows) != reverse for at, reverse in enumerate(op.lane_bit(REVERSE_SWAPS))]
        below = op.map(_sorts_strictly_first if SIMULATOR_TIES in op.chip.errata else sorts_first, c, d)
        exchange = lanewise(lambda on, below, wanted: on & (below if wanted else ~below), exchange, below, wanted)
    op.exclusive, op.second_cycle, op.latched = True, _exchange, exchange
    op.forbids = lambda other: "the swap still holds that unit" if other.unit in ("simple", "round") else ""


def _exchange(op: Operation) -> None:
    vc, vd, tracking = op["vc"], op["vd"], op.lane_bit(INDEX_TRACKING)
    # Register -> where it takes its value from, in lanes without index tracking and in lanes with it.
    plain = {vd: vc, vc: old_vd(op)}  # A load macro can make the two targets one; then the second stands.
    tracked = {target: source for target, source in plain.items() if target < 4}
    tracked |= {4 + vc % 4: 4 + vd % 4}
    if vd < op.chip.registers:  # VD's index is written only along with VD.
        tracked |= {4 + vd % 4: 4 + vc % 4}
    routes = [tracked if on else plain for on in tracking]
    in_use = [(plain, tracked)[on] for on in sorted(set(tracking))]
    old = {source: op.read(source) for route in in_use for source in route.values()}
    for target in sorted({target for route in in_use for target in route}):
        sources = [route.get(target) for route in routes]
        values = [old[source][at] if source is not None else const(0, 32) for at, source in enumerate(sources)]
        where = [FALSE if source is None else on for source, on in zip(sources, op.latched, strict=True)]
        op.write(target, values, tuple(where))


@INSTRUCTIONS("SFPTRANSP")
def transpose(op: Operation) -> None:
    """In each group of four registers, row j of register i and row i of register j change places."""
    old = [op.read(number) for number in range(8)]
    for number in range(8):
        group, row = number // 4 * 4, number % 4
        op.write(number, [value for source in old[group : group + 4] for value in source[8 * row : 8 * row + 8]])


@INSTRUCTIONS("SFPSHFT2")
def shuffle(op: Operation) -> None:
    if op.mode in _LANE_MOVES:
        _move_lanes(op)
        return
    op.latency = 1
    if op.mode == 0:
        _shift_registers(op, op.broadcast(0))
    elif op.mode == 1:
        _shift_registers(op, op.read(0)[8:] + op.broadcast(0)[:8])
    else:
        if op.mode > 6:
            op.undefined()
        if op.mode == 6 and not op.scheduled and "scheduled-shift-only" in op.chip.errata:
            _not_guaranteed(op, "outside a load macro: use SFPSHFT")
        op.stall_for(op["vd"])  # In place of VB.
        amounts = op.broadcast(signed(op["imm"], 12)) if op.mode == 6 else op.read(op["vc"])
        # In mode 6 the immediate is the amount, and its low bits name the register as well.
        source = op.fields.get("vb", op["imm"] & 15) if op.mode == 6 else named_vb(op)
        op.write(op["vd"], op.map(shifted, op.read(source, watched=False), amounts))


def _not_guaranteed(op: Operation, detail: str) -> None:
    op.hazard("unguaranteed-mode", f"on {op.chip.name}, mode {op.mode} of {op.name} is not guaranteed {detail}")


def _shift_registers(op: Operation, last: Sequence[Term], *, watched: bool = True) -> None:
    for number, values in enumerate([*(op.read(source, watched=watched) for source in (1, 2, 3)), last]):
        op.write(number, values)


def _move_lanes(op: Operation) -> None:
    """Each row of eight lanes moves right by one."""
    op.unfold()
    source = wrapped = op.read(op["vc"], watched=False)
    leftover = "lane-shift-leftover" in op.chip.errata
    if op.mode == 4 and leftover:
        _not_guaranteed(op, "to shift in any particular value: rotate with mode 3, and clear the first lanes")
        wrapped = op.vector(LAST_ROTATED)
    elif op.mode == 4:
        wrapped = op.broadcast(0)
    elif leftover:
        op.write_vector(LAST_ROTATED, source)
    moved = [source[at - 1] if at % 8 else wrapped[at + 7] for at in range(op.chip.lanes)]
    if op.mode == 2:
        _shift_registers(op, moved, watched=False)
    else:
        op.write(op["vd"], moved)
    op.exclusive = op.has("interlock")
    op.forbids = lambda other: _clash_with_lane_move(op, other)


def _clash_with_lane_move(op: Operation, other: Operation) -> str:
    if op.has("interlock"):
        return "a scheduled move between lanes needs an idle cycle"
    if other.name in _NOT_AFTER_LANE_MOVES or (other.name == "SFPSHFT2" and other.mode not in _LANE_MOVES):
        return "a move between lanes needs a gap before this instruction"
    if op.mode == 2 and any(register(number) in other.writes for number in (1, 2, 3)):
        return "L1 to L3 are still being moved"
    return ""
