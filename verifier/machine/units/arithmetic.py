"""The matrix unit's datapath. It has no subnormals, infinities or NaNs: the highest exponent is like any other."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from verifier.machine.units.elementwise import arithmetic, elementwise
from verifier.machine.units.formats import (
    REBIAS,
    SOURCE_BITS,
    DataFormat,
    fp16_of_dst,
    fp16_of_source,
    fp16_to_dst,
    fp16_to_source,
    top,
    zeroed,
)
from verifier.terms import FALSE, TRUE, Term, concat, const, ite
from verifier.terms.floats.fields import exponent, sorts_first

_BELOW_TF32 = 13  # The bits of an fp32 mantissa that a source cell lacks.
UNIT_EXPONENT = 127


class Precision(NamedTuple):
    a: DataFormat  # BF16, TF32 or FP16.
    b: DataFormat
    wide: bool
    misnormalises: bool  # A sum of minus one unit in the last place comes out 2 ** 27 times too large.

    @property
    def is_half(self) -> bool:
        return self.a == DataFormat.FP16


class _Number(NamedTuple):
    sign: Term
    exponent: Term  # Biased and signed, in 16 bits.
    significand: Term


def as_operand(cell: Term, style: DataFormat) -> Term:
    """A source cell without the bits that its format lacks."""
    if style == DataFormat.FP16:
        return fp16_to_source(fp16_of_source(cell))
    return cell if style == DataFormat.TF32 else top(top(cell, 16), SOURCE_BITS)


def _larger(a: Term, b: Term) -> Term:
    return ite(a.slt(b), b, a)


def _shifted(significand: Term, distance: Term, ties_down: Term = FALSE) -> Term:
    """Shifted right and rounded to nearest."""
    width = significand.width
    rounded = (significand + (const(1, width) << distance - 1) - ties_down.zext(width)) >> distance
    return ite(distance.eq(0), significand, ite(distance.uge(width - 1), 0, rounded))


def _negated(sign: Term, value: Term) -> Term:
    return ite(sign, -value, value)


def _accumulated(old: Term, sums: Sequence[_Number], how: Precision) -> Term:
    """A Dst cell plus the sums, whose significands have 32 bits with the unit at bit 23."""
    old = top(fp16_to_source(fp16_of_dst(old)) if how.is_half and not how.wide else old, 32)
    held = _Number(
        old.sign, exponent(old).zext(16), ite(exponent(old).eq(0), 0, concat(TRUE, old.bits(22, 0))).zext(32)
    )
    common = reduce(_larger, [number.exponent for number in sums], held.exponent)
    total = const(0, 32)
    for number, ties_down in [(held, FALSE), *[(number, number.sign) for number in sums]]:
        aligned = _shifted(number.significand, common - number.exponent, ties_down)
        if not how.wide:
            aligned = (aligned + (1 << _BELOW_TF32 - 1) - ties_down.zext(32)) >> _BELOW_TF32 << _BELOW_TF32
        total += _negated(number.sign, aligned)
    magnitude = _negated(total.sign, total)
    excess = 8 - magnitude.leading_zeros().bits(15, 0)
    if how.misnormalises:
        excess = ite(total.eq(-1), 4, excess)
    kept = 23 if how.wide else 10 if how.is_half else 7
    distance = excess + (23 - kept)
    normal = ite(distance.sign, magnitude << -distance, _shifted(magnitude, distance))
    biased = common + excess + normal.bit(kept + 1).zext(16)
    vanishes = common.sle(0) | total.eq(0) | biased.sle(0)
    if kept == 10:
        fields = ite(biased.sge(32), 0x7FFF, concat(biased.bits(4, 0), normal.bits(9, 0)))
        return fp16_to_dst(ite(vanishes, 0, concat(total.sign, fields)))
    fields = ite(biased.sge(0xFF), 0xFF << kept, concat(biased.bits(7, 0), normal.bits(kept - 1, 0)))
    return ite(vanishes, 0, concat(total.sign, fields))


def _product(a: Term, b: Term, how: Precision, phase: int, keep_b: bool = False) -> _Number:
    """Of 5 bits of SrcA's significand and 7 of SrcB's, which the fidelity phase chooses. It has 16 bits."""
    a, b = as_operand(a, how.a), as_operand(b, how.b)
    a_part = a.bits(5, 1) if phase & 1 else concat(TRUE, a.bits(9, 6))
    b_part = concat(b.bits(3, 0), const(0, 3)) if phase & 2 else concat(TRUE, b.bits(9, 4))
    bias = (REBIAS - 15 if how.wide else -15) if how.is_half else -UNIT_EXPONENT
    bias -= 5 * (phase & 1) + 7 * (phase >> 1)
    is_zero = exponent(a).eq(0) | (FALSE if keep_b else exponent(b).eq(0))
    biased = ite(is_zero, max(bias, 0), exponent(a).zext(16) + exponent(b).zext(16) + bias)
    return _Number((a.sign ^ b.sign) & ~is_zero, biased, ite(is_zero, 0, a_part.zext(16) * b_part.zext(16)))


def _widened(number: _Number) -> _Number:
    """With the unit moved from bit 10 to bit 23. Whatever lies below the lowest exponent is 0."""
    lost = number.exponent.sle(0)
    significand = ite(lost, 0, number.significand).zext(32) << _BELOW_TF32
    return _Number(number.sign & ~lost, ite(lost, 0, number.exponent), significand)


def _sum_of(products: Sequence[_Number]) -> _Number:
    common = reduce(_larger, [product.exponent for product in products])
    parts = [_negated(sign, ((value << 1 >> common - biased) + 1) >> 1) for sign, biased, value in products]
    # Eight products of 12 bits and a sign just fit.
    total = reduce(Term.__add__, parts)
    return _widened(_Number(total.sign, common, _negated(total.sign, total)))


@arithmetic
def dot_product(old: Term, *factors: Term, how: Precision, phase: int) -> Term:
    """Of a column of SrcA, then a row of SrcB. Each half of the products is summed apart."""
    products = [_product(a, b, how, phase) for a, b in zip(factors[:16], factors[16:], strict=True)]
    return _accumulated(old, [_sum_of(products[:8]), _sum_of(products[8:])], how)


@arithmetic
def multiplied(old: Term, a: Term, b: Term, *, how: Precision, phase: int, keep_b: bool) -> Term:
    """`keep_b`: an exponent of 0 in SrcB does not mean zero."""
    return _accumulated(old, [_widened(_product(a, b, how, phase, keep_b))], how)


@arithmetic
def added(old: Term, a: Term, b: Term, *, how: Precision, subtract: bool, keep_b: bool, exact_zero: bool) -> Term:
    """Unless `exact_zero`, a 0 in SrcB has a leading 1 like any number, and so counts as 2 ** -127."""
    a, b = zeroed(as_operand(a, how.a)), as_operand(b, how.b) ^ (subtract << SOURCE_BITS - 1)
    b = b if keep_b else zeroed(b)
    swap = a.bits(17, 0).ult(b.bits(17, 0))
    swap = swap if exact_zero else swap | a.eq(0)
    large, small = ite(swap, b, a), ite(swap, a, b)

    def significand(value: Term, is_b: Term) -> Term:
        is_zero = value.eq(0) if exact_zero else value.eq(0) & ~is_b
        return ite(is_zero, 0, concat(TRUE, value.bits(9, 0))).zext(32)

    biased = exponent(large).zext(16)
    aligned = _shifted(significand(small, ~swap), biased - exponent(small).zext(16))
    total = significand(large, swap) + _negated(a.sign ^ b.sign, aligned)
    if how.is_half and how.wide:
        biased = ite(biased.eq(0), REBIAS - 15, biased + REBIAS)
    return _accumulated(old, [_Number(large.sign, biased, total << _BELOW_TF32)], how)


def _highest(values: Sequence[Term]) -> Term:
    return reduce(lambda best, value: ite(sorts_first(best, value), value, best), values)


@elementwise
def maximum(old: Term, *column: Term, style: DataFormat, cleared: bool) -> Term:
    """`scaled_maximum` where every scale is 1, in the form of a network that proofs know."""
    width = 16 if old.width == 16 and style == DataFormat.BF16 else SOURCE_BITS
    values = [zeroed(top(as_operand(cell, style), width)) for cell in column]
    return top(_highest(values if cleared else [top(old, width), *values]), old.width)


@elementwise
def scaled_maximum(old: Term, *cells: Term, style: DataFormat) -> Term:
    """Of a Dst cell and a column of SrcA, to whose exponents those of a row of SrcB are added. A 0 leaves a row out."""

    def scaled(value: Term, by: Term) -> Term:
        return concat(value.sign, exponent(value).zext(9) + by.zext(9), value.bits(9, 0))

    keys = [scaled(top(old, SOURCE_BITS), const(UNIT_EXPONENT, 8))]
    for cell, scale in zip(cells[:16], cells[16:], strict=True):
        key = ite(exponent(cell).eq(0), 0, scaled(as_operand(cell, style), exponent(scale)))
        keys.append(ite(exponent(scale).eq(0), -1, key))
    best = _highest(keys)
    result = concat(best.sign, best.bits(17, 10) - UNIT_EXPONENT, best.bits(9, 0))
    return top(ite(best.bits(18, 10).eq(0), 0, result), old.width)
