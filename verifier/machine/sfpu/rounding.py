"""Conversions that round. Each rounds up when the dropped fraction reaches a 23-bit threshold, which may be random."""

from verifier.machine.operation import Instructions, Operation, lanewise
from verifier.machine.sfpu.operands import absolute, exponent, flip_representation, magnitude, mantissa, with_sign
from verifier.machine.state import Vector
from verifier.terms import TRUE, Term, concat, const, function, ite

INSTRUCTIONS = Instructions()

# SFP_STOCH_RND's integer modes -> the largest magnitude, and whether the sign is kept.
_RANGES = {2: (255, False), 3: (127, True), 4: (255, False), 5: (127, True), 6: (65535, False), 7: (32767, True)}


def _shorten(value: Term, threshold: Term, dropped: int) -> Term:
    up = value.bits(dropped - 1, 0).uge(threshold.bits(22, 23 - dropped))
    kept = value.bits(31, dropped)
    infinity = concat(value.bits(31, 23), const(0, 23 - dropped))
    return ite(exponent(value).eq(0), 0, ite(exponent(value).eq(255), infinity, kept + up.zext(kept.width)))


@function(32, 23)
def round_to_bf16(value: Term, threshold: Term) -> Term:
    return _shorten(value, threshold, 16)


@function(32, 23)
def round_to_tf32(value: Term, threshold: Term) -> Term:
    return _shorten(value, threshold, 13)


def _round_fixed_point(fixed: Term, threshold: Term, limit: Term) -> Term:
    """A 64-bit number with 23 fraction bits, to an integer no larger than the limit."""
    whole = fixed.bits(54, 23) + fixed.bits(22, 0).uge(threshold).zext(32)
    return ite(whole.ugt(limit.zext(32)), limit, whole.bits(15, 0))


@function(32, 23, 16)
def round_float_magnitude(value: Term, threshold: Term, limit: Term) -> Term:
    fixed = concat(TRUE, mantissa(value)).zext(64) << (exponent(value) - 126) >> 1
    rounded = _round_fixed_point(fixed, threshold, limit)
    return ite(exponent(value).ult(126), 0, ite(exponent(value).uge(127 + 16), limit, rounded))


@function(32, 5, 23, 16)
def round_shifted_magnitude(value: Term, shift: Term, threshold: Term, limit: Term) -> Term:
    return _round_fixed_point(magnitude(value).zext(64) << 23 >> shift, threshold, limit)


def _thresholds(op: Operation) -> Vector:
    """The generator steps whether or not its value is used."""
    rounding = op["rounding"]
    if rounding == 0 or (rounding == 2 and op.offers("round_to_zero")):
        op.arbitrary("random")
        return (const(0x7FFFFF if rounding else 0x400000, 23),) * op.chip.lanes
    if rounding > 2:
        op.undefined(f"rounding mode {rounding}")
    return lanewise(mantissa, op.arbitrary("random"))


@INSTRUCTIONS("SFP_STOCH_RND")
def round_values(op: Operation) -> None:
    mode, values = op.mode & 7, op.read(op["vc"])
    if op.mode & 8 and mode not in (4, 5):
        op.undefined()
    if not op.mode & 8:
        op.stall_for(op["vb"])
    if mode not in _RANGES:
        formula, dropped = (round_to_bf16, 16) if mode else (round_to_tf32, 13)
        op.write(op["vd"], op.map(lambda c, at: concat(formula(c, at), const(0, dropped)), values, _thresholds(op)))
        return
    limit, keeps_sign = _RANGES[mode]
    if mode in (4, 5):
        shifts = op.broadcast(op["imm"]) if op.mode & 8 else op.read(op["vb"])
        sizes = op.map(
            lambda c, by, at: round_shifted_magnitude(c, by.bits(4, 0), at, limit), values, shifts, _thresholds(op)
        )
    else:
        sizes = op.map(lambda c, at: round_float_magnitude(c, at, limit), values, _thresholds(op))
    signed = op.map(lambda c, size: with_sign(c.sign & size.ne(0) & int(keeps_sign), size.zext(32)), values, sizes)
    op.write(op["vd"], signed)


def _to_float(value: Term, noise: Term | None) -> Term:
    size = magnitude(value)
    zeros = size.leading_zeros()
    normal = size << zeros
    nearest_even = normal.bit(7) & (normal.bit(8) | normal.bits(6, 0).ne(0))
    up = nearest_even if noise is None else normal.bits(7, 1).ugt(noise)
    result = concat(158 - zeros.bits(7, 0), normal.bits(30, 8)) + up.zext(31)
    return concat(value.sign, ite(size.eq(0), 0, result))


@function(32)
def integer_to_float(value: Term) -> Term:
    return _to_float(value, None)


@function(32, 7)
def integer_to_float_randomly(value: Term, noise: Term) -> Term:
    return _to_float(value, noise)


@INSTRUCTIONS("SFPCAST")
def cast(op: Operation) -> None:
    values = op.read(op.narrow("vc", 4))
    if op.mode == 1:
        noise = lanewise(lambda random: random.bits(16, 10), op.arbitrary("random"))
        op.write(op["vd"], op.map(integer_to_float_randomly, values, noise))
    elif op.mode:
        op.write(op["vd"], op.map(flip_representation if op.mode & 1 else absolute, values))
    else:
        op.write(op["vd"], op.map(integer_to_float, values))
