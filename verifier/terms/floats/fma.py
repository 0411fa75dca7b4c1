"""The multiply-add datapath. It is only partly fused, and has no subnormals."""

from typing import NamedTuple

from verifier.terms import FALSE, TRUE, Term, concat, const, function, ite
from verifier.terms.floats.fields import INFINITY, exponent, mantissa, with_sign


class Unpacked(NamedTuple):
    sign: Term
    exponent: Term  # Biased and signed, in 16 bits.
    significand: Term  # In 32 bits, with the unit at bit 26: three bits below the mantissa are for rounding.


def significand(value: Term) -> Term:
    return ite(exponent(value).eq(0), 0, concat(TRUE, mantissa(value)))


def product_of(a: Term, b: Term) -> Unpacked:
    """All bits below the rounding bits shrink to one, before the addend is seen."""
    full = significand(a).zext(64) * significand(b).zext(64)
    kept = concat(full.bits(51, 21), full.bits(20, 0).ne(0))
    return Unpacked(a.sign ^ b.sign, exponent(a).zext(16) + exponent(b).zext(16) - 127, kept)


def _aligned(number: Unpacked, target: Term) -> Term:
    """Lost bits leave a trace in the lowest bit, unless all are lost."""
    distance = target - number.exponent
    kept = number.significand >> distance
    return kept | (kept.ne(0) & (kept << distance).ne(number.significand)).zext(32)


def _sum(product: Unpacked, addend: Unpacked) -> Unpacked:
    common = ite(product.exponent.slt(addend.exponent), addend.exponent, product.exponent)
    p, q = _aligned(product, common), _aligned(addend, common)
    total = ite(product.sign ^ addend.sign, ite(p.ult(q), q - p, p - q), p + q)
    return Unpacked(ite(p.ult(q), addend.sign, product.sign), common, total)


def _rounded(total: Unpacked, ieee: bool) -> tuple[Term, Term, Term]:
    """The magnitude rounded to nearest even, whether it overflows, and whether it vanishes."""
    excess = 5 - total.significand.leading_zeros().bits(15, 0)
    biased = total.exponent + excess
    if ieee:
        tiny = biased.sle(0)
        excess, field = excess + tiny.zext(16), ite(tiny, 0, biased)
        sticky = (total.significand.bits(1, 0) & (excess.bits(1, 0) | 1)).ne(0)
    else:
        field, sticky = biased, total.significand.bit(0)
    normal = ite(excess.sle(0), total.significand << -excess, total.significand >> excess | sticky.zext(32))
    up = normal.bit(2) & (normal.bit(3) | normal.bits(1, 0).ne(0))
    result = concat(field.bits(8, 0), normal.bits(25, 3)) + up.zext(32)
    return result, biased.sge(255), exponent(result).eq(0) | (FALSE if ieee else biased.sign)


def _is_special(value: Term) -> Term:
    return exponent(value).eq(255)


def _is_nan(value: Term) -> Term:
    return _is_special(value) & mantissa(value).ne(0)


def _multiply_add(a: Term, b: Term, c: Term, ieee: bool) -> Term:
    def signed(sign: Term, bits: int) -> Term:
        return concat(sign, const(bits, 31))

    product = product_of(a, b)
    addend = Unpacked(c.sign, exponent(c).zext(16), significand(c).zext(32) << 3)
    vanishes = product.significand.eq(0) | product.exponent.sign
    special_factor = _is_special(a) | _is_special(b)
    unbounded = special_factor | product.exponent.sge(255)
    bad_product = _is_nan(a) | _is_nan(b) | (special_factor & (exponent(a).eq(0) | exponent(b).eq(0)))
    clash = _is_special(c) & ~_is_nan(c) & (product.sign ^ c.sign) & (special_factor if ieee else unbounded)

    clamped = ite(vanishes, 0, ite(product.exponent.sgt(255), 255, product.exponent))
    total = _sum(Unpacked(product.sign, clamped, ite(vanishes, 0, product.significand)), addend)
    result, overflows, underflows = _rounded(total, ieee)
    cancels = total.significand.eq(0)

    zero = signed(product.sign & c.sign if ieee else FALSE, 0)
    finite = ite(underflows, signed(total.sign if ieee else FALSE, 0), with_sign(total.sign, result))
    finite = ite(cancels, zero, ite(overflows, signed(total.sign, INFINITY), finite))
    finite = ite(vanishes, ite(exponent(c).eq(0), zero, c), finite)
    ordinary = ite(_is_special(c), c, ite(unbounded, signed(product.sign, INFINITY), finite))
    if ieee:
        nan = const(0x7FC00000, 32)
    else:
        # The adder runs on regardless, and its bits leak into the NaN.
        leaked = ite(cancels | overflows | underflows, 0, result)
        nan = signed(ite(bad_product | clash, product.sign, c.sign), INFINITY | 1) | leaked
    return ite(bad_product | clash | _is_nan(c), nan, ordinary)


@function(32, 32, 32)
def multiply_add(a: Term, b: Term, c: Term) -> Term:
    """Zeros lose their sign, and NaNs carry stray bits."""
    return _multiply_add(a, b, c, ieee=False)


@function(32, 32, 32)
def multiply_add_ieee(a: Term, b: Term, c: Term) -> Term:
    """Zeros keep their sign, and there is one NaN."""
    return _multiply_add(a, b, c, ieee=True)
