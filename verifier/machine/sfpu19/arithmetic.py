"""Multiply-adds. No source gives their rounding or their special cases, so only exact results are defined."""

from verifier.machine.operation import Instructions, Operation
from verifier.machine.sfpu.multiply import widen_table_byte
from verifier.machine.sfpu19.transfer import WIDTH, narrow_fp32, widen_bf16
from verifier.machine.sfpu19.unspecified import only_if
from verifier.machine.state import Vector
from verifier.terms import Term, concat, const, function, ite
from verifier.terms.floats.fields import exponent, magnitude, mantissa, with_sign

INSTRUCTIONS = Instructions()

_ONE, _TWO, _MINUS_ZERO = 0x1FC00, 0x20000, 0x40000
_OFFSETS = {0: 0, 1: 0x1F800, 3: 0x5F800}  # By the low bits of the mode: nothing, +0.5 or -0.5.
_KEEP_SIGN = 4
_INEXACT = (1 << WIDTH) - 1  # A NaN, so it spreads through later steps, and no defined result looks like it.
_WORK = 26  # Holds the product of two significands, or their sum up to _FARTHEST bits apart.
_FARTHEST = 12


def _is_zero(value: Term) -> Term:
    return magnitude(value).eq(0)


def _is_plain(value: Term) -> Term:
    return _is_zero(value) | (exponent(value).ne(0) & exponent(value).ne(255))


def _significand(value: Term) -> Term:
    return concat(const(1, 1), mantissa(value)).zext(_WORK)


def _packed(sign: Term, size: Term, scale: Term) -> Term:
    """The number whose significand is `size`, where bit 10 has the biased exponent `scale`."""
    zeros = size.leading_zeros()
    aligned, biased = size << zeros, scale + (_WORK - 11) - zeros
    fits = aligned.bits(_WORK - 12, 0).eq(0) & biased.sgt(0) & biased.slt(255)
    return ite(fits, concat(sign, biased.bits(7, 0), aligned.bits(_WORK - 2, _WORK - 11)), _INEXACT)


def _product(a: Term, b: Term) -> Term:
    sign, scale = a.sign ^ b.sign, exponent(a).zext(_WORK) + exponent(b).zext(_WORK) - (127 + 10)
    product = _packed(sign, _significand(a) * _significand(b), scale)
    product = ite(_is_zero(a) | _is_zero(b), with_sign(sign, a.like(0)), product)
    return ite(_is_plain(a) & _is_plain(b), product, _INEXACT)


def _sum(a: Term, b: Term) -> Term:
    ordered = magnitude(a).uge(magnitude(b))
    large, small = ite(ordered, a, b), ite(ordered, b, a)
    apart = exponent(large) - exponent(small)
    step = ite(a.sign ^ b.sign, -_significand(small), _significand(small))
    size = (_significand(large) << apart) + step
    total = ite(apart.ule(_FARTHEST), _packed(large.sign, size, exponent(small).zext(_WORK)), _INEXACT)
    total = ite(magnitude(a).eq(magnitude(b)) & (a.sign ^ b.sign), 0, ite(_is_zero(small), large, total))
    return ite(_is_plain(a) & _is_plain(b) & total.ne(_MINUS_ZERO), total, _INEXACT)


@function(WIDTH, WIDTH, WIDTH, WIDTH)
def exact_multiply_add(a: Term, b: Term, c: Term, offset: Term) -> Term:
    """a * b + c + offset if each step gives a normal number or +0 with no rounding, else a NaN."""
    return _sum(_sum(_product(a, b), c), offset)


def _multiply_add(op: Operation, a: Vector, b: Vector, c: Vector) -> Vector:
    def result(*operands: Term) -> Term:
        value = exact_multiply_add(*operands)
        return only_if(op, value.ne(_INEXACT), value, "multiply-add", *operands)

    return op.map(result, a, b, c, op.broadcast(_OFFSETS[op.mode & 3]))


@INSTRUCTIONS("SFPMAD", "SFPADD", "SFPMUL")
def multiply_and_add(op: Operation) -> None:
    numbers = op.narrow("va", 4), op["vb"], op["vc"]
    *factors, addend = [op.chip.constants.get(number) for number in numbers]
    if (op.name == "SFPADD" and _ONE not in factors) or (op.name == "SFPMUL" and addend != 0):
        raise op.unsupported(f"no public source says whether {op.name} uses all three operands: use SFPMAD")
    op.write(op["vd"], _multiply_add(op, *[op.read(number) for number in numbers]))


@INSTRUCTIONS("SFPMULI", "SFPADDI")
def with_immediate(op: Operation) -> None:
    immediate, value = (widen_bf16(const(op["imm"], 16)),) * op.chip.lanes, op.read(op["vd"])
    # Adding -0 leaves a product of -0 unspecified.
    rest = (value, op.broadcast(_MINUS_ZERO)) if op.name == "SFPMULI" else (op.broadcast(_ONE), value)
    op.write(op["vd"], _multiply_add(op, immediate, *rest))


@INSTRUCTIONS("SFPLUT")
def look_up(op: Operation) -> None:
    """A line in |L3|, whose slope and offset are the low bytes of L0 below 1, of L1 below 2, and else of L2."""
    if op["vd"] != 3:
        raise op.unsupported("no public source defines SFPLUT with a register other than 3")
    inputs = op.read(3)
    sizes = op.map(magnitude, inputs)
    entries = op.map(
        lambda size, low, middle, high: ite(size.ult(_ONE), low, ite(size.ult(_TWO), middle, high)),
        sizes,
        *[op.read(number) for number in range(3)],
    )
    slopes = op.map(lambda entry: narrow_fp32(widen_table_byte(entry.bits(15, 8))), entries)
    offsets = op.map(lambda entry: narrow_fp32(widen_table_byte(entry.bits(7, 0))), entries)
    values = _multiply_add(op, slopes, sizes, offsets)
    if op.mode & _KEEP_SIGN:
        values = op.map(lambda value, source: with_sign(source.sign, value), values, inputs)
    op.write(3, values)
