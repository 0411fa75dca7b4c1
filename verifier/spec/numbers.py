"""What a term's bits mean as a number of some format."""

from verifier.errors import InputError, unknown_name
from verifier.formats import Format
from verifier.terms import FALSE, Term, concat, const, ite

ORDERS = ("hardware", "torch")


def _magnitude(value: Term) -> Term:
    return value.bits(value.width - 2, 0)


def _infinity(format: Format) -> int:
    return (1 << format.exponent_bits) - 1 << format.mantissa_bits


def is_nan(value: Term, format: Format) -> Term:
    return _magnitude(value).ugt(_infinity(format)) if format.is_float else FALSE


def is_finite(value: Term, format: Format) -> Term:
    return _magnitude(value).ult(_infinity(format)) if format.is_float else ~FALSE


def is_zero(value: Term, format: Format) -> Term:
    """Either zero of a float format, but no subnormal."""
    return (_magnitude(value) if format.is_float else value).eq(0)


def is_subnormal(value: Term, format: Format) -> Term:
    return flush(value, format).ne(value)


def flush(value: Term, format: Format) -> Term:
    """A subnormal becomes the zero of its sign, as in a float store."""
    if not format.is_float:
        return value
    tiny = _magnitude(value).ult(1 << format.mantissa_bits)
    return ite(tiny, concat(value.sign, const(0, value.width - 1)), value)


def rank(value: Term, format: Format, order: str = "hardware") -> Term:
    """An unsigned number that sorts as the value does. Values that tie have the same rank.

    "hardware": -NaN < -inf < ... < -0 < +0 < ... < +inf < +NaN. "torch": the zeros tie, and all NaNs tie at the top.
    In both, a subnormal counts as the zero of its sign.
    """
    if order not in ORDERS:
        raise InputError(unknown_name("order", order, ORDERS))
    top = 1 << (format.width - 1)
    if not format.is_float:
        return value ^ top if format.signed else value
    flushed = flush(value, format)
    ranked = flushed ^ (flushed.ashr(format.width - 1) | top)
    return ranked if order == "hardware" else ite(is_nan(value, format), -1, ite(is_zero(flushed, format), top, ranked))
