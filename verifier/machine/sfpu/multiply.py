"""The instructions of the multiply-add unit."""

from collections.abc import Callable

from verifier.machine.operation import Instructions, Operation, lanewise
from verifier.machine.schedule import MACRO_REGISTER
from verifier.machine.state import Vector, register
from verifier.terms import Term, concat, const, function, ite
from verifier.terms.floats.fields import ONE, magnitude, mantissa, negated, widen_fp16, with_sign
from verifier.terms.floats.fma import multiply_add, multiply_add_ieee

INSTRUCTIONS = Instructions()

_NEGATE_PRODUCT, _NEGATE_ADDEND, _INDIRECT_VA, _INDIRECT_VD = 1, 2, 4, 8
_KEEP_SIGN = 4  # For the table look-ups.
_HALF, _ONE_AND_A_HALF, _TWO, _THREE, _FOUR = 0x3F000000, 0x3FC00000, 0x40000000, 0x40400000, 0x40800000


def _fused(op: Operation, a: Vector, b: Vector, c: Vector) -> Vector:
    formula = multiply_add_ieee if op.has("ieee_specials") else multiply_add
    # The factors commute. With a constant always second, more kernels share their graphs.
    return op.map(lambda a, b, c: formula(a, b, c) if a.value is None else formula(b, a, c), a, b, c)


def _negated_if(chosen: int, values: Vector) -> Vector:
    return lanewise(negated, values) if chosen else values


def _named_by_l7(op: Operation, count: int) -> dict[int, Vector]:
    """Each register that the low bits of L7 may name, with the enabled lanes in which they do."""
    op.stalls_needlessly = op.has("interlock")
    if any(lane.value is None for lane in op.read(7)):
        op.unfold()
    choices = {
        number: lanewise(lambda on, l7, n: on & l7.bits(3, 0).eq(n), op.enabled, op.read(7), [number] * op.chip.lanes)
        for number in range(count)
    }
    return {number: lanes for number, lanes in choices.items() if any(lane.value != 0 for lane in lanes)}


def _first_factor(op: Operation) -> Vector:
    if not op.mode & _INDIRECT_VA:
        return op.read(op.narrow("va", 4))
    values = op.broadcast(0)
    for number, lanes in _named_by_l7(op, 16).items():
        values = lanewise(ite, lanes, op.read(number), values)
    return values


def _write_result(op: Operation, values: Vector) -> None:
    if op.mode & _INDIRECT_VD and op["vd"] != MACRO_REGISTER:
        for number, lanes in _named_by_l7(op, op.chip.registers).items():
            op.write(number, values, lanes)
    else:
        op.write(op["vd"], values)


@INSTRUCTIONS("SFPMAD", "SFPADD", "SFPMUL")
def multiply_and_add(op: Operation) -> None:
    a = _negated_if(op.mode & _NEGATE_PRODUCT, _first_factor(op))
    _write_result(op, _fused(op, a, op.read(op["vb"]), _negated_if(op.mode & _NEGATE_ADDEND, op.read(op["vc"]))))


@INSTRUCTIONS("SFPMULI", "SFPADDI")
def with_immediate(op: Operation) -> None:
    value = _negated_if(op.mode & _NEGATE_ADDEND, op.read(op.fields.get("vc", op["vd"])))
    rest = (value, op.broadcast(0)) if op.name == "SFPMULI" else (op.broadcast(ONE), value)
    _write_result(op, _fused(op, op.broadcast(op["imm"] << 16), *rest))


@INSTRUCTIONS("SFPMUL24")
def multiply_integers(op: Operation) -> None:
    def product(a: Term, b: Term) -> Term:
        if op.mode & 1:
            return (mantissa(a).zext(46) * mantissa(b).zext(46)).bits(45, 23).zext(32)
        return (mantissa(a) * mantissa(b)).zext(32)

    a, b, c = _first_factor(op), op.read(op["vb"]), op.read(op["vc"])
    values, misused = op.map(product, a, b), lanewise(lambda on, c: on & c.ne(0), op.enabled, c)
    if any(lane.value != 0 for lane in misused):
        op.hazard("undefined-mode", "SFPMUL24's result is defined only where VC is zero", op.in_any_lane(misused))
        values = lanewise(ite, misused, op.undefined_result(*a, *b, *c), values)
    _write_result(op, values)


@function(8)
def widen_table_byte(byte: Term) -> Term:
    return ite(byte.eq(0xFF), 0, concat(byte.sign, 127 - byte.bits(6, 4).zext(8), byte.bits(3, 0), const(0, 19)))


@function(16)
def widen_table_half(half: Term) -> Term:
    return widen_fp16(half.sign, half.bits(14, 10), half.bits(9, 0), half.bits(14, 10).eq(31))


def _fields(op: Operation, first: int, *spans: tuple[int, int]) -> list[Vector]:
    """Those bits of each of three registers."""
    return [tuple([value.bits(*span) for value in op.read(first + offset)]) for offset in range(3) for span in spans]


def _piecewise(
    op: Operation, limits: list[int], slopes: list[Vector], offsets: list[Vector], widen: Callable[[Term], Term]
) -> None:
    """A line in |L3|, with one slope and offset up to each limit and a last pair for the rest."""

    def choose(size: Term, *entries: Term) -> Term:
        chosen = entries[-1]
        for limit, entry in reversed(list(zip(limits, entries, strict=False))):
            chosen = ite(size.ult(limit), entry, chosen)
        return widen(chosen)

    inputs = op.read(3)
    sizes = op.map(magnitude, inputs)
    values = _fused(op, op.map(choose, sizes, *slopes), sizes, op.map(choose, sizes, *offsets))
    if op.mode & _KEEP_SIGN:
        values = op.map(lambda value, source: with_sign(source.sign, value), values, inputs)
    _write_result(op, values)


@INSTRUCTIONS("SFPLUT")
def look_up(op: Operation) -> None:
    _piecewise(op, [ONE, _TWO], _fields(op, 0, (15, 8)), _fields(op, 0, (7, 0)), widen_table_byte)


@INSTRUCTIONS("SFPLUTFP32")
def look_up_wide(op: Operation) -> None:
    """The interlock does not look at the mode, but at a copy of it, which kernels pass in the high bits of VD."""
    mirror = op["vd"] >> 12 & 15 if op.has("interlock") else 0
    op.fields = op.fields | {"vd": op["vd"] ^ mirror << 12}
    if not op.scheduled:
        op.fields["vd"] = op.narrow("vd", 4)
    if op.mode & _INDIRECT_VD and not mirror & _INDIRECT_VD:
        op.unseen_reads, op.unseen_writes = {register(7)}, op.state.scratch - {register(op["vd"])}
    low, high, whole = (15, 0), (31, 16), (31, 0)
    if not op.mode & 2:
        _piecewise(op, [ONE, _TWO], _fields(op, 0, whole), _fields(op, 4, whole), lambda entry: entry)
    elif op.mode & _INDIRECT_VD:  # The same bit chooses this table.
        _piecewise(op, [ONE, _TWO], _fields(op, 0, high), _fields(op, 0, low), widen_table_half)
    else:
        limits = [_HALF, ONE, _ONE_AND_A_HALF, _TWO, _FOUR if op.mode & 1 else _THREE]
        _piecewise(op, limits, _fields(op, 0, low, high), _fields(op, 4, low, high), widen_table_half)
