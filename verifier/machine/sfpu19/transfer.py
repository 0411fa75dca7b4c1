"""Loads and stores. A register is a bf16 value with three more mantissa bits."""

from verifier.machine import addressing
from verifier.machine.dst import Position
from verifier.machine.operation import Instructions, Operation
from verifier.terms import FALSE, Term, concat, const
from verifier.terms.floats.fields import widen_fp16

INSTRUCTIONS = Instructions()

WIDTH = 19
_INTEGER = 2  # SFPSTORE's mode.


def widen_bf16(value: Term) -> Term:
    return concat(value, const(0, WIDTH - 16))


def narrow_fp32(value: Term) -> Term:
    return value.bits(31, 32 - WIDTH)


def _positions(op: Operation) -> list[Position]:
    address, columns = addressing.address(op), op.chip.dst_columns
    if address % 4:
        raise op.unsupported(f"no public source defines {op.name} at address {address}, which is no multiple of 4")
    row = addressing.first_row(op, address, 16)
    return [(row + lane // columns, lane % columns) for lane in range(op.chip.lanes)]


@INSTRUCTIONS("SFPLOAD")
def load(op: Operation) -> None:
    """The modes differ only for a Dst of fp16."""
    op.write(op["vd"], [widen_bf16(cell) for cell in op.load(16, _positions(op))])


@INSTRUCTIONS("SFPSTORE")
def store(op: Operation) -> None:
    low = 0 if op.mode == _INTEGER else WIDTH - 16
    op.store(_positions(op), op.map(lambda value: value.bits(low + 15, low), op.read(op["vd"])), op.enabled)
    op.forbids = lambda other: "a load may not directly follow a store" if other.name == "SFPLOAD" else ""


@INSTRUCTIONS("SFPLOADI")
def load_immediate(op: Operation) -> None:
    half = const(op["imm"], 16)
    values = {
        0: widen_bf16(half),
        1: narrow_fp32(widen_fp16(half.sign, half.bits(14, 10), half.bits(9, 0), FALSE)),
        2: half.zext(WIDTH),
        4: half.sext(WIDTH),
    }
    op.write(op["vd"], [values[op.mode]] * op.chip.lanes)
