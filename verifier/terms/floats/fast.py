"""Faster forms of the float functions, for compiled code. Tests prove each against its definition."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from verifier.terms import FALSE, Function, Term, concat, const, ite
from verifier.terms.floats.fields import absolute, exponent
from verifier.terms.floats.fma import multiply_add, multiply_add_ieee, product_of, significand
from verifier.terms.floats.rounding import integer_to_float

_SIGN = 1 << 31
_SPECIAL_EXPONENT = 255
_UNIT = 127 + 26  # The exponent that a sum of 1.0 has when it is read as an integer.
_MANTISSA_BITS = 23


class FastForm(NamedTuple):
    applies: Term
    value: Term  # Equals the definition wherever it applies.


def _multiply_add(a: Term, b: Term, c: Term, ieee: bool) -> FastForm:
    """For finite operands, unless the sum overflows or underflows. A conversion to float normalises and rounds."""
    product = product_of(a, b)
    a_exponent, b_exponent, c_exponent = (exponent(value).zext(32) for value in (a, b, c))
    product_exponent, addend = a_exponent + b_exponent - 127, significand(c).zext(32) << 3
    vanishes = product.significand.eq(0) | product_exponent.sign

    lead = product_exponent - c_exponent
    addend_leads, distance = lead.sign, absolute(lead)
    leading, trailing = ite(addend_leads, addend, product.significand), ite(addend_leads, product.significand, addend)
    kept = trailing >> distance
    aligned = ite(kept.ne(0) & (kept << distance).ne(trailing), kept | 1, kept)
    total = ite((a ^ b ^ c).sign, leading - aligned, leading + aligned)
    sign, size = (ite(addend_leads, c, a ^ b) ^ total) & _SIGN, absolute(total)
    if not ieee:
        size &= ~(size >> 27 & 2)  # A sum that must move down by two places loses the upper of those two bits.

    common = ite(addend_leads, c_exponent, product_exponent)
    rounded = integer_to_float(size & _SIGN - 1) + (common - _UNIT << _MANTISSA_BITS)
    normal = (rounded - (2 << _MANTISSA_BITS)).ult(_SPECIAL_EXPONENT - 2 << _MANTISSA_BITS)
    zero = concat((a ^ b).sign & c.sign if ieee else FALSE, const(0, 31))
    value = ite(vanishes, ite(c_exponent.eq(0), zero, c), ite(total.eq(0), 0, rounded | sign))
    finite = a_exponent.ne(_SPECIAL_EXPONENT) & b_exponent.ne(_SPECIAL_EXPONENT) & common.ult(_SPECIAL_EXPONENT)
    return FastForm(finite & (vanishes | normal | total.eq(0)), value)


def _convert_on_the_host(builder: Any, value: Any) -> Any:
    size = builder.sitofp(builder.and_(value, value.type(_SIGN - 1)), builder.floats(32))
    return builder.or_(builder.bitcast(size, value.type), builder.and_(value, value.type(_SIGN)))


FAST_FORMS: dict[Function, Callable[..., FastForm]] = {
    multiply_add: partial(_multiply_add, ieee=False),
    multiply_add_ieee: partial(_multiply_add, ieee=True),
}
# Those that the host has an instruction for: (llvmlite's builder, *vectors) -> vector
HOST_FORMS: dict[Function, Callable[..., Any]] = {integer_to_float: _convert_on_the_host}
