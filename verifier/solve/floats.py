"""Identities of the chips' float arithmetic.

On whole numbers below 2^24 it never rounds, so it is integer arithmetic. Operands commute, and need no flushing.
"""

from collections.abc import Hashable

from verifier.base.formats import FP32
from verifier.solve.bounds import Bounds
from verifier.terms import TRUE, Term, concat, const, ite, rebuild, rewrite
from verifier.terms import operators as op
from verifier.terms.floats.fields import ONE, exponent, flush, is_nan, mantissa, negated
from verifier.terms.floats.fma import multiply_add, multiply_add_ieee
from verifier.terms.floats.rounding import integer_to_float, round_float_magnitude

_SIGNIFICAND_BITS = FP32.mantissa_bits + 1
EXACT_BELOW = 1 << _SIGNIFICAND_BITS


def apply_float_identities(root: Term) -> Term:
    """A term that equals the root for every input."""
    rewriter = _Rewriter()
    (rewritten,) = rewrite([root], lambda _, term: rewriter.simpler(term))
    return rewritten if rewriter.found_identity else root


class _Rewriter:
    def __init__(self) -> None:
        self.found_identity = False
        self._bounds = Bounds()
        self._integers: dict[Term, Term] = {}  # The whole number that each of these floats holds.
        self._first: dict[Hashable, Term] = {}

    def simpler(self, term: Term) -> Term:
        if term.op is integer_to_float and self._bounds[term.args[0]][1] < EXACT_BELOW:
            return self._float(term.args[0])
        if term.op in (multiply_add, multiply_add_ieee):
            return self._multiply_add(term)
        if term.op is round_float_magnitude:
            whole, threshold, limit = self._integer(term.args[0]), term.args[1], term.args[2]
            if whole is not None and self._bounds[threshold][0] > 0:  # A threshold of 0 rounds everything up.
                fits = self._bounds[whole][1] <= self._bounds[limit][0]
                low = whole.bits(limit.width - 1, 0)
                return low if fits else ite(whole.ugt(limit.zext(whole.width)), limit, low)
        return term

    def _multiply_add(self, term: Term) -> Term:
        a, b, c = map(self._integer, term.args)
        if a is not None and b is not None and c is not None:
            most_a, most_b, most_c = (self._bounds[x][1] for x in (a, b, c))
            if most_a * most_b + most_c < EXACT_BELOW:
                self.found_identity = True
                return self._float(a * b + c)
        shared = self._commuted(term, *map(_before_flush, term.args))
        self.found_identity |= shared is not term
        return shared

    def _commuted(self, term: Term, a: Term, b: Term, c: Term) -> Term:
        """The first multiply-add met that has the same operands in another order."""
        own = rebuild(term, (a, b, c))
        if b.value == FP32.encode(-1):
            a, b = negated(a), b.like(ONE)
        turned = self._first.get((term.op, frozenset((c, b)), a)) if b.value == ONE and a is not c else None
        if turned is not None:
            # A sum is the same either way round, but for the sign and the stray bits of a NaN.
            nan = concat(own.sign, const(-1, FP32.exponent_bits), own.bits(FP32.mantissa_bits - 1, 1), TRUE)
            return turned if term.op is multiply_add_ieee else ite(is_nan(turned), nan, turned)
        return self._first.setdefault((term.op, frozenset((a, b)), c), own)

    def _integer(self, term: Term) -> Term | None:
        if term.value is not None and term.value < FP32.encode(EXACT_BELOW):
            number = float(FP32.decode(term.value))
            return const(int(number), 32) if number.is_integer() else None
        return self._integers.get(term)

    def _float(self, whole: Term) -> Term:
        """Between two neighbouring powers of two, the mantissa is the number itself."""
        least, most = (bound.bit_length() for bound in self._bounds[whole])
        if least == most > 0:
            power = const(FP32.encode(1 << most - 1), FP32.width)
            significand = whole << _SIGNIFICAND_BITS - most
            result = concat(power.sign, exponent(power), mantissa(significand))
        else:
            result = integer_to_float(whole)
        self._integers[result] = whole
        return result


def _before_flush(value: Term) -> Term:
    """An fp32 or widened bf16 number as it was before any stores flushed it."""
    if value.width == 32 and value.bits(15, 0).value == 0:
        return concat(_before_flush(value.bits(31, 16)), const(0, 16))
    while value.op is op.ITE and flush(value.args[2]) is value:
        value = value.args[2]
    return value
