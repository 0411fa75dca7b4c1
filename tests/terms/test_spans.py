"""Each operator's span holds its value: z3 proves it at small widths, and samples show it at the real ones."""

import numpy as np
import pytest

from verifier.solve.smt import solve
from verifier.terms import Evaluator, all_of, const, var
from verifier.terms import operators as op
from verifier.terms.floats.fma import multiply_add
from verifier.terms.simplify import apply
from verifier.terms.spans import Span, span_of, spans


def nodes(operator, width):
    a, b = var("a", width), var("b", width)
    if operator is op.EXTRACT:
        cuts = sorted({0, 1, width // 2, width - 1, width})
        return [a.bits(end - 1, low) for low in cuts for end in cuts if low < end and end - low < width]
    if operator is op.CONCAT:
        return [apply(operator, (a, var("c", 1), var("d", 3)), width + 4)]
    operands = {op.NOT: (a,), op.CLZ: (a,), op.ITE: (var("c", 1), a, b)}.get(operator, (a, b))
    return [apply(operator, operands, 1 if operator.predicate else width)]


@pytest.mark.parametrize("operator", op.OPERATORS, ids=lambda operator: operator.name)
@pytest.mark.parametrize("width", [1, 2, 3, 4, pytest.param(5, marks=pytest.mark.evidence)])
def test_a_span_holds_every_value(operator, width):
    for term in nodes(operator, width):
        given = [
            Span(*[var(f"{end} {at}", arg.width) for end in ("first", "last")]) for at, arg in enumerate(term.args)
        ]
        inside = all_of(span.holds(arg) for span, arg in zip(given, term.args, strict=True))
        assert solve(inside & ~span_of(term, given).holds(term), 300) is None


@pytest.mark.parametrize("operator", op.OPERATORS, ids=lambda operator: operator.name)
@pytest.mark.parametrize("width", [16, 32, 60])
def test_it_does_so_at_the_real_widths(operator, width):
    random = np.random.default_rng(width)

    def numbers(bits):
        """Of every size, and as often just below the top."""
        sized = random.integers(0, 1 << bits, 20_000) >> random.integers(0, bits + 1, 20_000)
        return ((sized * random.choice([1, -1], 20_000)) & op.ones(bits)).astype(op.dtype(bits))

    for term in nodes(operator, width):
        below, above = ([var(f"{side} {at}", arg.width) for at, arg in enumerate(term.args)] for side in "-+")
        given = [Span(arg - less, arg + more) for arg, less, more in zip(term.args, below, above, strict=True)]
        inside = all_of(span.holds(arg) for span, arg in zip(given, term.args, strict=True))
        inputs = [*term.args, *below, *above]
        evaluator = Evaluator(inputs, [inside.implies(span_of(term, given).holds(term))])
        assert evaluator([numbers(each.width) for each in inputs])[0].all()


@pytest.mark.parametrize(("first", "is_constant"), [(0x2B800000, True), (0x35800000, False)])
def test_it_sees_that_a_small_addend_is_lost(first, is_constant):
    a, one = var("a", 32), 0x3F800000
    (span,) = spans([multiply_add(a, one, one)], {a: Span(const(first, 32), const(first | 0x7FFFFF, 32))})
    assert (span.first.value == span.last.value == one) == is_constant
