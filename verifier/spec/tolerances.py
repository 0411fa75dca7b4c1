"""What the data paths from L1 to L1 may do to a number: flush it, round it, or add it up with an error."""

from verifier.base.formats import FP32, Format
from verifier.spec.numbers import is_finite, is_nan, is_zero
from verifier.terms import Term, all_of, any_of, concat, const, ite
from verifier.terms.floats.fma import multiply_add_ieee
from verifier.terms.formula import formula

_FP32_BIAS, _FP32_MANTISSA = 127, 23


def _magnitude(value: Term) -> Term:
    return value.bits(value.width - 2, 0)


def _without_nan(value: Term, format: Format) -> Term:
    infinity = const(format.encode(float("inf")), format.width - 1)
    return ite(is_nan(value, format), concat(value.sign, infinity), value)


def settled(value: Term, format: Format) -> Term:
    """As a copy may leave it: -0 and subnormals become +0, and a NaN the infinity of its sign."""
    if not format.is_float:
        return value
    return ite(_magnitude(value).ult(1 << format.mantissa_bits), 0, _without_nan(value, format))


def as_fp32(value: Term, format: Format) -> Term:
    """Exactly, but for the subnormals of fp16, which become zeros."""
    if format.exponent_bits == FP32.exponent_bits:
        return concat(value, const(0, FP32.width - value.width)) if value.width < FP32.width else value
    exponent, highest = value.bits(value.width - 2, format.mantissa_bits), (1 << format.exponent_bits) - 1
    rebiased = ite(exponent.eq(highest), 0xFF, exponent.zext(8) + (_FP32_BIAS - highest // 2))
    mantissa = concat(value.bits(format.mantissa_bits - 1, 0), const(0, _FP32_MANTISSA - format.mantissa_bits))
    return concat(value.sign, ite(exponent.eq(0), 0, concat(rebiased, mantissa)))


@formula
def is_moderate(value: Term, format: Format, powers: int) -> Term:
    """Zero, or of a size from 2 ** -powers to just below 2 ** powers."""
    exponent = as_fp32(value, format).bits(30, _FP32_MANTISSA)
    return is_zero(value, format) | (exponent.uge(_FP32_BIAS - powers) & exponent.ult(_FP32_BIAS + powers))


def is_rounding(result: Term, result_format: Format, value: Term, format: Format, mantissa_bits: int) -> Term:
    """Whether the result, once settled, lies between the value's two neighbours with so many bits of mantissa."""
    result, value = settled(as_fp32(result, result_format), FP32), _without_nan(as_fp32(value, format), FP32)
    step = 1 << _FP32_MANTISSA - mantissa_bits
    below, above = _magnitude(value) & -step, _magnitude(value) + (step - 1) & -step
    lowest = ite(below.ult(1 << _FP32_MANTISSA), 0, below)
    in_range = _magnitude(result).uge(lowest) & _magnitude(result).ule(above)
    return in_range & (result.eq(0) | result.sign.eq(value.sign))


def is_within_a_step(result: Term, value: Term, format: Format, shared: Term, bits: int) -> Term:
    """For a result in bf16 that a block format of so many bits holds under that shared exponent."""

    def fixed(number: Term) -> Term:
        exponent = number.bits(30, _FP32_MANTISSA)
        size = ite(exponent.eq(0), 0, concat(const(1, 9), number.bits(22, 0)) >> shared - exponent)
        return ite(number.sign, -size, size)

    result = concat(result, const(0, 16))
    error, step = fixed(result) - fixed(as_fp32(value, format)), 1 << _FP32_MANTISSA - (bits - 2)
    fits = all_of(number.bits(30, _FP32_MANTISSA).ule(shared) for number in (result, as_fp32(value, format)))
    return fits & (error + step).ule(2 * step)


@formula
def is_tight(shared: Term, block: list[Term], format: Format) -> Term:
    """Whether a shared exponent is no higher than rounding the block's largest element can make it."""
    return any_of(shared.zext(9).ule(as_fp32(each, format).bits(30, _FP32_MANTISSA).zext(9) + 1) for each in block)


@formula
def sum_within(result: Term, format: Format, factors: list[tuple[Term, Term]], tolerance: float) -> tuple[Term, Term]:
    """Whether a result is near a sum of products of fp32 numbers; and that sum, in the result's format.

    The error may be the tolerance times the sum of the products' sizes, as for any order of adding.
    """
    total = sizes = const(0, FP32.width)
    for a, b in factors:
        total = multiply_add_ieee(a, b, total)
        sizes = multiply_add_ieee(_magnitude(a).zext(32), _magnitude(b).zext(32), sizes)
    error = multiply_add_ieee(as_fp32(result, format), FP32.encode(-1), total)
    allowed = multiply_add_ieee(sizes, FP32.encode(tolerance), 0)
    return is_finite(result, format) & _magnitude(error).ule(_magnitude(allowed)), cut_short(total, format)


def cut_short(value: Term, format: Format) -> Term:
    """An fp32 number in a float format whose range holds it."""
    if format.exponent_bits == FP32.exponent_bits:
        return value.bits(31, FP32.width - format.width)
    rebias, exponent = _FP32_BIAS - (1 << format.exponent_bits - 1) + 1, value.bits(30, _FP32_MANTISSA)
    mantissa = value.bits(22, _FP32_MANTISSA - format.mantissa_bits)
    return ite(
        exponent.ule(rebias), 0, concat(value.sign, (exponent - rebias).bits(format.exponent_bits - 1, 0), mantissa)
    )
