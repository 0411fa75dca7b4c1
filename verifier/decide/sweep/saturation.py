"""Finds the blocks of fp32 inputs on which a kernel saturates: it gives one result, which is right for them all."""

import numpy as np

from verifier.base.formats import FP32
from verifier.decide.sweep.judge import judge
from verifier.decide.sweep.space import BLOCK
from verifier.decide.sweep.sweep import Sweep
from verifier.spec import numbers
from verifier.spec.real.expression import parse
from verifier.spec.real.intervals import Interval, enclose
from verifier.terms import Evaluator, all_of, ite, var
from verifier.terms.floats import double
from verifier.terms.function import size
from verifier.terms.inlining import inline
from verifier.terms.spans import Span, spans

_FEWEST_BLOCKS, _MOST_NODES = 64, 20_000  # Otherwise the analysis takes longer than it can save.
_AT_ONCE = 1 << 13  # Blocks, so that the arrays stay in the processor's cache.


def saturated_blocks(sweep: Sweep) -> dict[int, float]:
    """The worst error in each such block, by its first input."""
    bound, axes = sweep.bound, sweep.space.axes
    variables = [var(f"axis {number}", axis.width) for number, axis in enumerate(axes)]
    outputs = sweep.graph.on(variables)
    if bound.operand_formats != (FP32,) or axes[0].runs < _FEWEST_BLOCKS or size(outputs) > _MOST_NODES:
        return {}

    first = variables[0]
    last = first | BLOCK - 1
    ranges = inline([bound.condition(tolerance, [first]) for tolerance in bound.tolerances[:-1]])
    result, assumed, *in_ranges = spans([*outputs, *ranges], {first: Span(first, last)})
    is_normal = numbers.is_finite(first, FP32) & ~numbers.is_zero(numbers.flush(first, FP32), FP32)
    is_uniform = is_normal & assumed.first & all_of(each.is_point for each in (result, assumed, *in_ranges))

    low, high = (double.widened(ite(first.sign, *ends)) for ends in ((last, first), (first, last)))
    judgement = judge(bound, [first], result.first, enclose(parse(bound.expression), [Interval(low, high)]))
    evaluate = Evaluator([first], [is_uniform & judgement.state.eq(0), judgement.error])
    found: dict[int, float] = {}
    for starts in np.arange(0, 1 << FP32.width, BLOCK).astype(np.uint32).reshape(-1, _AT_ONCE):
        is_saturated, errors = evaluate.filled([starts], len(starts))
        found.update(zip(starts[is_saturated].tolist(), errors[is_saturated].view(np.float64).tolist(), strict=True))
    return found
