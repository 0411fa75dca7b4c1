"""The instructions that round and cast."""

from verifier.machine.operation import Instructions, Operation, lanewise
from verifier.machine.state import Vector
from verifier.terms import concat, const
from verifier.terms.floats.fields import absolute, flip_representation, mantissa, with_sign
from verifier.terms.floats.rounding import (
    integer_to_float,
    integer_to_float_randomly,
    round_float_magnitude,
    round_shifted_magnitude,
    round_to_bf16,
    round_to_tf32,
)

INSTRUCTIONS = Instructions()

# SFP_STOCH_RND's integer modes -> the largest magnitude, and whether the sign is kept.
_RANGES = {2: (255, False), 3: (127, True), 4: (255, False), 5: (127, True), 6: (65535, False), 7: (32767, True)}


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
