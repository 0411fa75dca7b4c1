"""Loads and stores, with the conversion that each mode makes."""

from collections.abc import Callable, Sequence

from verifier.machine import addressing
from verifier.machine.context import Context
from verifier.machine.dst import Position, raw, unraw
from verifier.machine.operation import Instructions, Operation, lanewise
from verifier.machine.sfpu import operands as lane
from verifier.machine.state import Vector
from verifier.terms import FALSE, Term, concat, const, ite
from verifier.terms.floats.fields import INFINITY, exponent, flip_representation, flush, magnitude, widen_fp16

INSTRUCTIONS = Instructions()

FP16, BF16, FP32, INT32, INT8, UINT16, HIGH, INT16, LOW, INT32_ALL, ZERO = range(1, 12)
INT32_TWOS, INT8_TWOS, LOW_ONLY, HIGH_ONLY = range(12, 16)
WIDE_LOADS = (FP32, INT32, INT32_ALL, INT32_TWOS)


def _mode(op: Context) -> int:
    """Mode 0 follows the format of Dst."""
    return op.mode or (FP32 if op.machine.dst.bits == 32 else BF16)


def address(op: Context) -> int:
    if _mode(op) != INT32_ALL:
        return addressing.address(op)
    if op.has("dst_stack"):
        raise op.unsupported(f"{op.name} in mode {INT32_ALL} uses the Dst stack pointer, which is not modelled")
    return addressing.address(op, counter_mask=3)


def _positions(op: Operation, address: int, bits: int, odd_columns: int) -> list[Position]:
    row, odd = addressing.first_row(op, address, bits), address >> 1 & 1
    return [(row + at // 8, at % 8 * 2 + (odd | forced)) for at, forced in enumerate(op.lane_bit(odd_columns))]


def _only(lanes: Vector, chosen: Sequence[bool]) -> Vector:
    return tuple([on if keep else FALSE for on, keep in zip(lanes, chosen, strict=True)])


def _active(op: Operation, blocking_bit: int) -> Vector:
    lanes = op.state.all_lanes if _mode(op) == INT32_ALL else op.enabled
    return _only(lanes, [not blocked for blocked in op.lane_bit(blocking_bit)])


def _signed(stored: Term, high: int, low: int) -> Term:
    return concat(stored.sign, stored.bits(high, low).zext(31))


def _to_twos_complement(value: Term) -> Term:
    return ite(value.sign, -magnitude(value), value)


def _load_fp16(cell: Term, has_infinity: bool) -> Term:
    stored = raw(cell)
    value = widen_fp16(stored.sign, stored.bits(4, 0), stored.bits(14, 5), stored.bits(4, 0).eq(0))
    infinity = concat(stored.sign, const(INFINITY, 31))
    return ite(stored.bits(14, 0).eq(0x7FFF), infinity, value) if has_infinity else value


def _loaded(op: Operation, mode: int, cells: list[Term], vd: int) -> Vector:
    if mode == FP16:
        return lanewise(_load_fp16, cells, op.lane_bit(lane.FP16_INFINITY))
    if mode == LOW_ONLY:
        return op.map(lambda cell, old: concat(old.bits(31, 16), raw(cell)), cells, op.read_disputed(vd))
    if mode == HIGH_ONLY:
        return op.map(lambda cell, old: concat(raw(cell), old.bits(15, 0)), cells, op.read_disputed(vd))
    converts = op.has("load_twos_complement")
    conversions: dict[int, Callable[[Term], Term]] = {
        BF16: lambda cell: concat(cell, const(0, 16)),
        INT8: lambda cell: _signed(raw(cell), 11 if converts else 12, 5),
        UINT16: lambda cell: raw(cell).zext(32),
        HIGH: lambda cell: concat(raw(cell), const(0, 16)),
        INT16: lambda cell: _signed(raw(cell), 14, 0),
        LOW: lambda cell: raw(cell).zext(32),
        ZERO: lambda _: const(0, 32),
        INT8_TWOS: lambda cell: _signed(raw(cell), 14, 5),
    }
    values = lanewise(conversions[mode], cells) if mode in conversions else tuple(cells)
    return lanewise(_to_twos_complement, values) if converts and mode in (INT32_TWOS, INT8_TWOS) else values


def load_bits(op: Operation) -> int:
    return 32 if _mode(op) in WIDE_LOADS else 16


def load_into(op: Operation, vd: int) -> None:
    if vd < op.chip.registers:
        mode, bits = _mode(op), load_bits(op)
        positions, where = _positions(op, address(op), bits, lane.LOAD_ODD_COLUMNS), _active(op, lane.BLOCK_LOADS)
        op.write(vd, _loaded(op, mode, op.load(bits, positions), vd), where)
        if vd < 4 and any(captures := op.lane_bit(lane.INDEX_TRACKING | lane.LOAD_POSITION)):
            op.machine.movable = False
            base = op.machine.half * op.chip.dst_rows // 2
            op.write(
                vd + 4, [const((base + row) << 4 | column, 32) for row, column in positions], _only(where, captures)
            )
    addressing.apply_modifier(op)


@INSTRUCTIONS("SFPLOAD")
def load(op: Operation) -> None:
    load_into(op, op["vd"])


def _store_fp16(value: Term) -> Term:
    fields = concat(value.bits(22, 13), (exponent(value) - 112).bits(4, 0))
    return unraw(concat(value.sign, ite(exponent(value).ule(112), 0, ite(exponent(value).ugt(143), 0x7FFF, fields))))


def _store_int8(value: Term) -> Term:
    return unraw(concat(value.sign, value.bits(9, 0), const(16, 5)))


_STORES: dict[int, Callable[[Term], Term]] = {
    FP16: _store_fp16,
    BF16: lambda value: flush(value.bits(31, 16)),
    FP32: flush,
    INT32: lambda value: value,
    INT8: _store_int8,
    UINT16: lambda value: unraw(value.bits(15, 0)),
    HIGH: unraw,
    INT16: lambda value: unraw(concat(value.sign, value.bits(14, 0))),
    LOW: lambda value: unraw(concat(value.bits(15, 0), value.bits(31, 16))),
    ZERO: lambda _: const(0, 16),
    INT32_TWOS: lambda value: value,
    INT8_TWOS: _store_int8,
    LOW_ONLY: lambda value: unraw(value.bits(15, 0)),
    HIGH_ONLY: lambda value: unraw(value.bits(31, 16)),
}


@INSTRUCTIONS("SFPSTORE")
def store(op: Operation) -> None:
    """A scheduled store has its macro's finished address, and steps no counter."""
    mode, values = _mode(op), op.read(op["vd"])
    if mode in (INT32_TWOS, INT8_TWOS) and op.has("load_twos_complement"):
        values = op.map(flip_representation, values)
    cells = values if mode == INT32_ALL else op.map(_STORES[mode], values)
    target = op["address"] if op.scheduled else address(op)
    positions = _positions(op, target, cells[0].width, lane.STORE_ODD_COLUMNS)
    op.store(positions, cells, _active(op, lane.BLOCK_STORES))
    if not op.scheduled:
        addressing.apply_modifier(op)


@INSTRUCTIONS("SFPLOADI")
def load_immediate(op: Operation) -> None:
    vd, half = op["vd"], const(op["imm"], 16)
    whole = {
        0: concat(half, const(0, 16)),
        1: widen_fp16(half.sign, half.bits(14, 10), half.bits(9, 0), FALSE),
        2: half.zext(32),
        4: half.sext(32),
    }
    if op.mode in whole:
        op.write(vd, [whole[op.mode]] * op.chip.lanes)
    elif op.mode == 8:
        op.write(vd, op.map(lambda old: concat(half, old.bits(15, 0)), op.read_disputed(vd)))
    elif op.mode == 10:
        op.write(vd, op.map(lambda old: concat(old.bits(31, 16), half), op.read_disputed(vd)))
    else:
        op.undefined()
        op.write(vd, op.undefined_result())
