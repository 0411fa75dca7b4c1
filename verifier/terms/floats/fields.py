"""The fields of floats and of sign-magnitude integers."""

from verifier.terms import Term, concat, const, ite

ONE = 0x3F800000
INFINITY = 0x7F800000


def exponent(value: Term) -> Term:
    """Of a bf16 or fp32 value."""
    return value.bits(value.width - 2, value.width - 9)


def mantissa(value: Term) -> Term:
    return value.bits(value.width - 10, 0)


def is_nan(value: Term) -> Term:
    return magnitude(value).ugt(INFINITY >> 32 - value.width)


def with_sign(sign: Term, value: Term) -> Term:
    return concat(sign, value.bits(value.width - 2, 0))


def magnitude(value: Term) -> Term:
    return with_sign(const(0, 1), value)


def negated(value: Term) -> Term:
    return with_sign(~value.sign, value)


def flush(value: Term) -> Term:
    """A subnormal becomes the zero of its sign."""
    return ite(exponent(value).eq(0), concat(value.sign, const(0, value.width - 1)), value)


def widen_fp16(sign: Term, exponent: Term, mantissa: Term, zero_exponent: Term) -> Term:
    """The fields of an fp16 value as fp32. Each user has its own idea of which exponents stand for zero."""
    return concat(sign, ite(zero_exponent, 0, exponent.zext(8) + 112), mantissa, const(0, 13))


def absolute(value: Term) -> Term:
    return ite(value.sign, -value, value)


def flip_representation(value: Term) -> Term:
    """Two's complement to sign and magnitude, or back. The least integer and -0 share their bits."""
    return with_sign(value.sign, absolute(value))


def sorts_first(c: Term, d: Term) -> Term:
    """Whether c is below d in sign-magnitude order, or the two are identical and negative."""
    return c.slt(d) ^ (c.sign & d.sign)
