"""Claims that the specs of compute kernels share: on maxima, and on sums within an error bound."""

from collections.abc import Sequence

from verifier.base.errors import InputError
from verifier.base.formats import Format
from verifier.spec.buffers import ComputeKernel
from verifier.spec.grid import At, Grid
from verifier.spec.numbers import extreme, rank
from verifier.spec.tolerances import as_fp32, cut_short, is_moderate, is_rounding, settled, sum_within
from verifier.terms import Term, all_of, any_of
from verifier.terms.formula import formula

ERROR_BOUND = "error-bound"
# Products of such numbers, and long sums of those, neither overflow nor vanish.
_POWERS, _FP16_POWERS = 30, 2
_SOURCE_MANTISSA = 10  # The matrix unit's registers hold no more.


def bound_errors(k: ComputeKernel, inputs: Sequence[Grid], output: Grid) -> None:
    """Comes before `claim_sum`, and leaves its claims to the fuzzer."""
    formats = [grid.format for grid in (*inputs, output)]
    if not all(format.is_float for format in formats):
        raise InputError("an error bound is for float formats")
    powers = _FP16_POWERS if any(format.name == "fp16" for format in formats) else _POWERS
    conditions = [is_moderate(grid[at], grid.format, powers) for grid in inputs for at in grid]
    k.fuzz_only(
        ERROR_BOUND, conditions, f"for {ERROR_BOUND}, each input is 0 or of a size from 2^-{powers} to 2^{powers}"
    )


def claim_sum(output: Grid, at: At, factors: list[tuple[Term, Term]], tolerance: float) -> None:
    """The element is the sum of the products of these fp32 numbers, to within the tolerance times their sizes."""
    if not 0 < tolerance < 1:
        raise InputError(f"the tolerance must be above 0 and below 1, not {tolerance}")
    holds, expected = sum_within(output[at], output.format, factors, tolerance)
    output.claim(ERROR_BOUND, at, holds, expected=expected)


@formula
def _is_maximum(result: Term, to: Format, values: list[Term], format: Format) -> tuple[Term, Term]:
    best = extreme("max", values, format)
    if to == format and format.mantissa_bits <= _SOURCE_MANTISSA:
        # Held against each value, which proves much faster than against a second tournament.
        own, keys = rank(settled(result, to), to), [rank(settled(value, to), to) for value in values]
        return all_of(key.ule(own) for key in keys) & any_of(key.eq(own) for key in keys), best
    kept = min(to.mantissa_bits, format.mantissa_bits, _SOURCE_MANTISSA)
    return is_rounding(result, to, best, format, kept), cut_short(as_fp32(best, format), to)


def claim_maximum(output: Grid, at: At, values: list[Term], format: Format) -> None:
    """The element is the largest of the values, as a copy would leave it."""
    holds, expected = _is_maximum(output[at], output.format, values, format)
    output.claim("max-value", at, holds, expected=expected)
