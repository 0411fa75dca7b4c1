"""One-cycle work on integers, bits and the fields of floats, and the tests that set flags."""

from collections.abc import Callable

from verifier.machine import predication
from verifier.machine.operation import Instructions, Operation, lanewise
from verifier.machine.sfpu.operands import named_vb, old_vd
from verifier.machine.state import FLAGS, PREDICATION, Vector, register
from verifier.terms import FALSE, Term, concat, const, ite
from verifier.terms.floats.fields import INFINITY, absolute, exponent, magnitude, mantissa, sorts_first, with_sign
from verifier.terms.operators import signed

INSTRUCTIONS = Instructions()


def _unary(op: Operation, formula: Callable[[Term], Term]) -> Vector:
    result = op.map(formula, op.read(op["vc"]))
    op.write(op["vd"], result)
    return result


def _binary(op: Operation, formula: Callable[[Term, Term], Term], *, watched: bool = True) -> Vector:
    """The formula on VC and the old VD."""
    result = op.map(formula, op.read(op["vc"]), op.read(old_vd(op), watched=watched))
    op.write(op["vd"], result)
    return result


def _set_field(op: Operation, formula: Callable[[Term, Term], Term]) -> None:
    """The formula on VC and the old VD, which gives the field."""
    op.write(op["vd"], op.map(formula, op.read(op["vc"]), op.read_disputed(old_vd(op))))


def _update_flags(op: Operation, tested: bool, test: Callable[[Term], Term], values: Vector) -> None:
    """Mode bit 3 inverts the flags, whether or not they were just set."""
    if register(op["vd"]) in op.state.scratch and (tested or op.mode & 8):
        flags = op.map(test, values) if tested else op.vector(FLAGS)
        op.set_flags(lanewise(Term.__invert__, flags) if op.mode & 8 else flags)


@INSTRUCTIONS("SFPIADD")
def add(op: Operation) -> None:
    if op.mode & 1:
        result = _unary(op, lambda c: c + signed(op["imm"], 12))
    else:
        result = _binary(op, Term.__sub__ if op.mode & 2 else Term.__add__, watched=False)
    _update_flags(op, not op.mode & 4, lambda value: value.sign, result)


@INSTRUCTIONS("SFPAND", "SFPOR")
def and_or(op: Operation) -> None:
    formula = Term.__and__ if op.name == "SFPAND" else Term.__or__
    if op.mode & 1:
        op.stall_for(op["vd"])  # In place of VB.
        op.write(op["vd"], op.map(formula, op.read(op["vc"]), op.read(named_vb(op), watched=False)))
    else:
        _binary(op, formula)


@INSTRUCTIONS("SFPXOR")
def exclusive_or(op: Operation) -> None:
    _binary(op, Term.__xor__)


@INSTRUCTIONS("SFPNOT")
def invert(op: Operation) -> None:
    _unary(op, Term.__invert__)


def shifted(value: Term, amount: Term, *, arithmetic: bool = False) -> Term:
    """Left for a positive amount and right for a negative one, modulo 32."""
    right = (-amount).bits(4, 0)
    return ite(amount.sign, value.ashr(right) if arithmetic else value >> right, value << amount.bits(4, 0))


@INSTRUCTIONS("SFPSHFT")
def shift(op: Operation) -> None:
    if op.mode & 5 == 4:
        op.undefined()
    values = op.read(op["vc"]) if op.mode & 5 == 5 else op.read(old_vd(op), watched=False)
    amounts = op.broadcast(signed(op["imm"], 12)) if op.mode & 1 else op.read(op["vc"])
    op.write(op["vd"], op.map(lambda value, by: shifted(value, by, arithmetic=bool(op.mode & 2)), values, amounts))


@INSTRUCTIONS("SFPLZ")
def leading_zeros(op: Operation) -> None:
    values = lanewise(magnitude, op.read(op["vc"])) if op.mode & 4 else op.read(op["vc"])
    op.write(op["vd"], op.map(Term.leading_zeros, values))
    _update_flags(op, bool(op.mode & 2), lambda value: value.ne(0), values)


@INSTRUCTIONS("SFPABS")
def absolute_value(op: Operation) -> None:
    """A NaN keeps its sign."""
    _unary(op, (lambda c: with_sign(c.ugt(1 << 31 | INFINITY), c)) if op.mode else absolute)


@INSTRUCTIONS("SFPEXEXP")
def extract_exponent(op: Operation) -> None:
    result = _unary(op, lambda c: exponent(c).zext(c.width) - (0 if op.mode & 1 else 127))
    _update_flags(op, bool(op.mode & 2), lambda value: value.sign, result)


@INSTRUCTIONS("SFPEXMAN")
def extract_mantissa(op: Operation) -> None:
    _unary(op, lambda c: concat(const(not op.mode, 9), mantissa(c)))


def _with_exponent(value: Term, new: Term) -> Term:
    return concat(value.sign, new, mantissa(value))


@INSTRUCTIONS("SFPDIVP2")
def scale(op: Operation) -> None:
    # A negative step arrives as eight bits or as twelve.
    step = const(op["imm"] if op["imm"] >= 0xF80 else op.narrow("imm", 8), 8)
    if op.mode:
        _unary(op, lambda c: _with_exponent(c, ite(exponent(c).eq(255), 255, exponent(c) + step)))
    else:
        _unary(op, lambda c: _with_exponent(c, step))


@INSTRUCTIONS("SFPSETEXP")
def set_exponent(op: Operation) -> None:
    if op.mode & 1:
        new = const(op.narrow("imm", 8), 8)
        _unary(op, lambda c: _with_exponent(c, new))
    else:
        _set_field(op, lambda c, d: _with_exponent(c, exponent(d) if op.mode & 2 else d.bits(7, 0)))


@INSTRUCTIONS("SFPSETMAN")
def set_mantissa(op: Operation) -> None:
    if op.mode:
        _unary(op, lambda c: concat(c.bits(31, 23), const(op["imm"] << 11, 23)))
    else:
        _set_field(op, lambda c, d: concat(c.bits(31, 23), mantissa(d)))


@INSTRUCTIONS("SFPSETSGN")
def set_sign(op: Operation) -> None:
    if op.mode:
        sign = const(op.narrow("imm", 1), 1)
        _unary(op, lambda c: with_sign(sign, c))
    else:
        _set_field(op, lambda c, d: with_sign(d.sign, c))


@INSTRUCTIONS("SFPSETCC")
def set_condition(op: Operation) -> None:
    if op.mode & 9:
        flags = (FALSE if op.mode & 8 else const(op.narrow("imm", 1), 1),) * op.chip.lanes
    else:
        flags = op.map(lambda c: (c.ne(0) if op.mode & 2 else c.sign) ^ op.mode >> 2 & 1, op.read(op["vc"]))
    op.set_flags(lanewise(Term.__and__, flags, op.vector(PREDICATION)))


@INSTRUCTIONS("SFPGT", "SFPLE")
def compare(op: Operation) -> None:
    """VD against VC in sign-magnitude order. The stack takes the result in all lanes."""

    def holds(c: Term, d: Term) -> Term:
        return (sorts_first(c, d) & c.ne(d)) ^ int(op.name == "SFPLE")

    operands = op.read(op["vc"]), op.read(old_vd(op))
    result = op.map(holds, *operands)
    if op.mode & 8:
        op.write(op["vd"], lanewise(lambda bit: bit.sext(32), result))
    if op.mode & 1:
        op.set_flags(result)
    if op.mode & 2 and (stack := predication.levels(op)):
        flags, on = stack.pop()
        flags = lanewise(Term.__or__ if op.mode & 4 else Term.__and__, flags, lanewise(holds, *operands))
        predication.set_levels(op, [*stack, (flags, on)])
    elif op.mode & 2:
        op.hazard("stack-underflow", f"{op.name} changes the top of an empty flag stack")
