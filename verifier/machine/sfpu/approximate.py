"""SFPARECIP: reciprocals and exponentials from tables."""

import math

from verifier.base.formats import BF16
from verifier.machine.operation import Instructions, Operation
from verifier.machine.sfpu.operands import named_vb
from verifier.terms import Term, concat, const, function, ite
from verifier.terms.floats.fields import INFINITY, ONE, exponent, with_sign

INSTRUCTIONS = Instructions()


def _look_up(index: Term, table: list[int], width: int) -> Term:
    entries = [const(entry, width) for entry in table]
    for position in range(index.width):
        entries = [ite(index.bit(position), odd, even) for even, odd in zip(entries[::2], entries[1::2], strict=True)]
    return entries[0]


@function(32)
def reciprocal_magnitude(value: Term) -> Term:
    """Each of 128 steps of the mantissa gives the reciprocal of its midpoint, rounded to seven bits."""
    table = [round(256 / (1 + (step + 0.5) / 128)) - 128 for step in range(128)]
    result = concat(253 - exponent(value), _look_up(value.bits(22, 16), table, 7), const(0, 16)).zext(32)
    return ite(exponent(value).eq(0), INFINITY, ite(exponent(value).ult(253), result, 0))


@function(32)
def exponential_of_magnitude(value: Term) -> Term:
    """From 1/64 up to 2, the upper half is mapped to its exponential, cut short. The lower half passes through."""
    table = [BF16.encode(math.exp(BF16.decode(bits))) for bits in range(0x3C00, 0x4000)]
    upper = ite(exponent(value).ult(128), _look_up(value.bits(25, 16), table, 16), 0x4080)
    upper = ite(exponent(value).ult(121), 0x3F81, upper)
    return ite(exponent(value).eq(0), ONE, concat(upper, value.bits(15, 0)))


@INSTRUCTIONS("SFPARECIP")
def approximate(op: Operation) -> None:
    values = op.read(op["vc"])
    if op.mode == 1:
        signs = op.read_disputed(named_vb(op))
        op.write(op["vd"], op.map(lambda c, b: ite(b.sign, reciprocal_magnitude(c), c), values, signs))
    else:
        formula = exponential_of_magnitude if op.mode else reciprocal_magnitude
        op.write(op["vd"], op.map(lambda c: with_sign(c.sign, formula(c)), values))
