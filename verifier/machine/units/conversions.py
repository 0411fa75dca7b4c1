"""What the unpackers and the packers do to each element."""

from typing import NamedTuple

from verifier.machine.dst import raw, unraw
from verifier.machine.units.elementwise import arithmetic, elementwise
from verifier.machine.units.formats import (
    BLOCK_FORMATS,
    REBIAS,
    SOURCE_BITS,
    DataFormat,
    fp16_of_dst,
    fp16_to_dst,
    fp16_to_source,
    narrowed,
    top,
    zeroed,
)
from verifier.terms import FALSE, TRUE, Term, concat, const, ite
from verifier.terms.floats.fields import exponent, flush

F = DataFormat
_BOTH_WAYS = {(each, each) for each in (F.FP16, F.BF16, F.INT16, *BLOCK_FORMATS)}
_FROM_FP32 = {(F.FP32, each) for each in (F.TF32, F.BF16, F.FP16)}
# Pairs of a format in L1 and a format in the registers.
TO_SOURCE = _BOTH_WAYS | _FROM_FP32
TO_DST = TO_SOURCE | {(each, each) for each in (F.FP32, F.TF32, F.INT32)}


def _from_block(datum: Term, shared: Term) -> Term:
    """To bf16. A magnitude of 0 with a sign stands for minus infinity, and the exponent wraps."""
    magnitude = top(datum.bits(datum.width - 2, 0), 8)
    shift = magnitude.leading_zeros()
    number = concat(datum.sign, shared - shift, (magnitude << shift).bits(6, 0))
    return ite(magnitude.eq(0), ite(datum.sign, const(0xFF80, 16), 0), number)


@elementwise
def unpacked(datum: Term, shared: Term, *, given: DataFormat, wanted: DataFormat, to_dst: bool) -> Term:
    """The cell of a source register or of Dst. `shared` is the exponent of the datum's block."""
    if wanted == F.FP16:
        value = narrowed(datum) if given == F.FP32 else datum
        return fp16_to_dst(value) if to_dst else fp16_to_source(value)
    if given in BLOCK_FORMATS:
        value = _from_block(datum, shared)
    elif given == F.INT16:
        value = unraw(datum)
    else:
        value = flush(top(datum, 16)) if (given, wanted) == (F.FP32, F.BF16) else datum
    return value if to_dst else top(value, SOURCE_BITS)


class Packing(NamedTuple):
    """A packer converts twice, with its ReLU in between."""

    wide: bool
    intermediate: DataFormat
    output: DataFormat
    raw: bool = False  # The first conversion cuts short, and keeps subnormals and NaNs.
    through_tf32: bool = False
    relu: int = 0
    threshold: int = 0

    @property
    def is_modelled(self) -> bool:
        if self.through_tf32:
            return self == Packing(True, F.FP16, F.FP16, through_tf32=True, threshold=self.threshold)
        if self.raw and self.intermediate not in (F.FP32, F.INT32, F.INT16, F.BF16, F.BFP8):
            return False
        highest_relu = {F.INT32: _ZERO_RELU, F.INT16: 0}.get(self.intermediate, _CAPPED_RELU)
        if self.relu > highest_relu or (self.relu > _ZERO_RELU and self.threshold >> 15):
            return False
        return self.output in (_FROM_WIDE if self.wide else _FROM_NARROW).get(self.intermediate, ())


_ZERO_RELU, _THRESHOLD_RELU, _CAPPED_RELU = 1, 2, 3
_FROM_EITHER = {
    F.BF16: (F.FP32, F.BF16, *BLOCK_FORMATS),
    F.BFP8: (F.FP32, F.BF16, *BLOCK_FORMATS),
    F.INT16: (F.INT16,),
}
_FROM_WIDE = _FROM_EITHER | {F.FP32: (F.FP32, F.FP16, *BLOCK_FORMATS), F.INT32: (F.INT32,)}
_FROM_NARROW = _FROM_EITHER | {F.FP16: (F.FP32, F.FP16, F.BF16), F.BFP8A: (F.BFP8,)}


def _without_nan(value: Term) -> Term:
    infinity = top(concat(value.sign, const(0xFF, 8)), value.width)
    return ite(exponent(value).eq(0xFF), infinity, value)


def _rounded(value: Term, kept: int) -> Term:
    """To so many bits, with ties away from zero."""
    return value if kept == value.width else top(value + (1 << value.width - kept - 1), kept)


def _early(cell: Term, how: Packing) -> Term:
    if how.through_tf32:
        return narrowed(zeroed(_rounded(_without_nan(cell), SOURCE_BITS)))
    if how.intermediate == F.INT16:
        return raw(top(cell, 16))
    if how.intermediate in (F.FP32, F.INT32):
        return cell
    if how.intermediate in (F.FP16, F.BFP8A):
        value = fp16_of_dst(cell)
        if how.intermediate == F.BFP8A:
            value = top(ite(value.bits(14, 3).eq(0xFFF), top(value, 12), _rounded(value, 12)), 16)
        return ite(value.bits(14, 10).eq(0), 0, value)
    if how.raw:
        return top(cell, 16)
    kept = 16 if how.intermediate == F.BF16 else 15
    if how.wide:
        return zeroed(top(_rounded(_without_nan(cell), kept), 16))
    return top(_rounded(zeroed(_without_nan(cell)), kept), 16)


def _relu(value: Term, how: Packing) -> Term:
    if not how.relu:
        return value
    value, threshold = ite(value.sign, 0, value), top(const(how.threshold, 16), value.width)
    if how.relu == _THRESHOLD_RELU:
        return ite(value.ule(threshold), 0, value)
    compared = min(value.width, SOURCE_BITS)
    return (
        ite(top(value, compared).ugt(top(threshold, compared)), threshold, value) if how.relu == _CAPPED_RELU else value
    )


def _late(value: Term, how: Packing) -> Term:
    """For a block format, the result is bf16."""
    if how.intermediate in (F.FP16, F.BFP8A) and how.output != F.FP16:
        tiny, rebiased = value.bits(14, 10).eq(0), value.bits(14, 10).zext(8) + REBIAS
        if how.output == F.FP32:
            return top(concat(value.sign, ite(tiny, 0, rebiased), value.bits(9, 0)), 32)
        return ite(tiny, 0, concat(value.sign, rebiased, value.bits(9, 3)))
    if how.intermediate == F.FP32 and how.output != F.FP32:
        return narrowed(value) if how.output == F.FP16 else zeroed(top(value, 16))
    return top(value, 32) if how.output == F.FP32 else value


@elementwise
def packed(cell: Term, *, how: Packing) -> Term:
    return _late(_relu(_early(cell, how), how), how)


@elementwise
def shared_exponent(*block: Term) -> Term:
    highest = exponent(block[0])
    for value in block[1:]:
        highest = ite(highest.ult(exponent(value)), exponent(value), highest)
    return highest


@elementwise
def block_element(value: Term, shared: Term, *, bits: int) -> Term:
    """Rounded to 7 bits without overflow, then cut short. A zero loses its sign."""
    significand = concat(exponent(value).ne(0), value.bits(6, 0))
    rounded = ((significand >> shared - exponent(value)).zext(9) + 1).bits(8, 1)
    magnitude = top(ite(rounded.sign, 0x7F, rounded.bits(6, 0)), bits - 1)
    return concat(value.sign & magnitude.ne(0), magnitude)


def _nearest_sum(a: Term, b: Term) -> Term:
    """Ties go to even, and there are no subnormals. The highest exponent counts as any other on the way in."""
    stored, guard = a.width - 9, 3

    def significand(value: Term) -> Term:
        return ite(exponent(value).eq(0), 0, concat(TRUE, value.bits(stored - 1, 0), const(0, guard))).zext(32)

    swap = a.bits(a.width - 2, 0).ult(b.bits(a.width - 2, 0))
    large, small = ite(swap, b, a), ite(swap, a, b)
    distance = exponent(large) - exponent(small)
    aligned = significand(small) >> distance
    aligned |= (aligned << distance).ne(significand(small)).zext(32)
    total = ite(a.sign ^ b.sign, significand(large) - aligned, significand(large) + aligned)
    zeros = total.leading_zeros()
    normal = total << zeros
    biased = exponent(large).zext(32) + (31 - stored - guard) - zeros
    dropped = normal.bits(30 - stored, 0)
    up = dropped.sign & (normal.bit(31 - stored) | dropped.bits(29 - stored, 0).ne(0))
    magnitude = concat(biased.bits(7, 0), normal.bits(30, 31 - stored)) + up.zext(a.width - 1)
    magnitude = ite(biased.sle(0), 0, ite(biased.sge(0xFF), 0xFF << stored, magnitude))
    return ite(total.eq(0), top(a.sign & b.sign, a.width), concat(large.sign, magnitude))


@arithmetic
def accumulated(old: Term, new: Term) -> Term:
    """The packer's sum in L1, of bf16 or fp32. In bf16, a NaN in L1 acts as infinity and a new one as a number."""
    stored = old.width - 9
    special = [exponent(value).eq(0xFF) for value in (old, new)]
    infinite = [
        is_special & value.bits(stored - 1, 0).eq(0) for is_special, value in zip(special, (old, new), strict=True)
    ]
    clash = infinite[0] & infinite[1] & (old.sign ^ new.sign)
    any_nan = (special[0] & ~infinite[0]) | (special[1] & ~infinite[1]) if old.width == 32 else FALSE
    ordinary = ite(infinite[1], new, ite(special[0], _without_nan(old), _nearest_sum(old, new)))
    return ite(clash | any_nan, top(const(0x7FC0, 16), old.width), ordinary)
