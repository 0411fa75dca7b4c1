"""The instructions on bits and fields that differ from those of the 32-bit unit."""

from verifier.machine.operation import Instructions, Operation
from verifier.machine.sfpu19.unspecified import only_if
from verifier.terms import Term, concat, const, ite
from verifier.terms.floats.fields import absolute, exponent, magnitude, mantissa, negated
from verifier.terms.operators import signed

INSTRUCTIONS = Instructions()


@INSTRUCTIONS("SFPMOV")
def move(op: Operation) -> None:
    op.write(op["vd"], op.map(negated if op.mode else lambda c: c, op.read(op["vc"])))


@INSTRUCTIONS("SFPABS")
def absolute_value(op: Operation) -> None:
    """Even a NaN loses its sign."""
    op.write(op["vd"], op.map(magnitude if op.mode else absolute, op.read(op["vc"])))


@INSTRUCTIONS("SFPSHFT")
def shift(op: Operation) -> None:
    def shifted(value: Term, amount: Term) -> Term:
        result = ite(amount.sign, value >> -amount, value << amount)
        return only_if(op, absolute(amount).ult(32), result, "shift", value, amount)

    amounts = op.broadcast(signed(op["imm"], 12)) if op.mode else op.read(op["vc"])
    op.write(op["vd"], op.map(shifted, op.read(op["vd"]), amounts))


@INSTRUCTIONS("SFPDIVP2")
def scale(op: Operation) -> None:
    """The exponent wraps, for infinities too."""
    step = const(op["imm"], 8)

    def scaled(c: Term) -> Term:
        return concat(c.sign, exponent(c) + step if op.mode else step, mantissa(c))

    op.write(op["vd"], op.map(scaled, op.read(op["vc"])))


@INSTRUCTIONS("SFPSETMAN")
def set_mantissa(op: Operation) -> None:
    """A fault of the chip: from a register, the new mantissa is bits 17 to 9."""
    new = op.broadcast(op["imm"]) if op.mode else op.map(lambda d: magnitude(d) >> 9, op.read(op["vd"]))
    op.write(op["vd"], op.map(lambda c, bits: concat(c.sign, exponent(c), mantissa(bits)), op.read(op["vc"]), new))
