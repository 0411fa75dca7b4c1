"""What a term's bits mean as a number of some format."""

import struct
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from contextlib import suppress

from verifier.base.errors import InputError, choose, require_known
from verifier.base.formats import Format
from verifier.terms import FALSE, TRUE, Term, concat, const, ite

ORDERS = ("hardware", "torch")
RELATIONS = {"eq": Term.eq, "ne": Term.ne, "lt": Term.ult, "le": Term.ule, "gt": Term.ugt, "ge": Term.uge}


def literal(number: object, format: Format) -> Term:
    """A number that a user wrote. The format must hold it exactly."""
    if isinstance(number, int | float):
        with suppress(ValueError, OverflowError, struct.error):
            bits = format.encode(number)
            if format.decode(bits) != number:
                raise InputError(f"{format.name} cannot hold {number}: it would become {format.decode(bits)}")
            return const(bits, format.width)
    raise InputError(f"{number!r} is no {format.name} number")


def _magnitude(value: Term) -> Term:
    return value.bits(value.width - 2, 0)


def _infinity(format: Format) -> int:
    return (1 << format.exponent_bits) - 1 << format.mantissa_bits


def is_nan(value: Term, format: Format) -> Term:
    return _magnitude(value).ugt(_infinity(format)) if format.is_float else FALSE


def is_finite(value: Term, format: Format) -> Term:
    return _magnitude(value).ult(_infinity(format)) if format.is_float else TRUE


def is_negative(value: Term, format: Format) -> Term:
    """By the sign bit, so -0 is too."""
    return value.sign if format.signed else FALSE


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
    require_known("order", [order], ORDERS)
    top = 1 << (format.width - 1)
    if not format.is_float:
        return value ^ top if format.signed else value
    size = value & top - 1  # Whole-width operations: the fuzzer does this for every element.
    size = ite(size.ult(1 << format.mantissa_bits), 0, size)
    ranked = size ^ ite(value.sign, value.like(top - 1), top)
    return ranked if order == "hardware" else ite(is_nan(value, format), -1, ite(size.eq(0), top, ranked))


def same(a: Term, b: Term, format: Format, order: str | None) -> Term:
    """Whether two values tie in the order. With no order, whether their bits are equal."""
    return a.eq(b) if order is None else rank(a, format, order).eq(rank(b, format, order))


def compare(relation: str, a: Term, b: Term, format: Format) -> Term:
    """As in IEEE 754, where only "ne" holds for a NaN and the zeros are equal."""

    def key(value: Term) -> Term:
        top = 1 << format.width - 1
        return ite(value.sign, top - (value ^ top), value ^ top) if format.is_float else rank(value, format)

    holds = choose("relation", relation, RELATIONS)(key(a), key(b))
    unordered = is_nan(a, format) | is_nan(b, format)
    return holds | unordered if relation == "ne" else holds & ~unordered


def compare_to_number(relation: str, value: Term, number: float, format: Format) -> Term:
    """With any real number, though the format may be unable to hold it. Only `eq` and `ne` need one that it holds."""
    if relation in ("eq", "ne"):
        return compare(relation, value, literal(number, format), format)
    top = 1 << format.width - 1
    if format.is_float:
        steps = range(-_infinity(format), _infinity(format) + 1)
    else:
        steps = range(-top, top) if format.signed else range(2 * top)

    def bits(step: int) -> int:
        return top - step if format.is_float and step < 0 else step % (2 * top)

    search = bisect_left if relation in ("lt", "ge") else bisect_right
    count = search(steps, number, key=lambda step: format.decode(bits(step)))
    is_upper_limit = relation in ("lt", "le")
    if not (allowed := steps[:count] if is_upper_limit else steps[count:]):
        return FALSE
    if is_upper_limit:
        return compare("le", value, const(bits(allowed[-1]), format.width), format)
    return compare("ge", value, const(bits(allowed[0]), format.width), format)


def extreme(which: str, values: Sequence[Term], format: Format, order: str = "hardware") -> Term:
    """The "max" or "min" of the values. In the order "torch", a NaN wins both."""
    beats = choose("extreme", which, {"max": Term.ugt, "min": Term.ult})
    best = values[0]
    for value in values[1:]:
        wins = beats(rank(value, format, order), rank(best, format, order))
        if order == "torch":
            wins = is_nan(value, format) | (wins & ~is_nan(best, format))
        best = ite(wins, value, best)
    return best
