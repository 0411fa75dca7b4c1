"""Integers, numpy, LLVM and z3 give each operator one meaning, and z3 proves what the simplifier does."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifier.base.formats import Format
from verifier.solve.smt import solve
from verifier.terms import Evaluator, all_of, any_of, const, evaluate, ite, var, walk
from verifier.terms import given as under
from verifier.terms import operators as op
from verifier.terms.floats.fma import multiply_add
from verifier.terms.floats.rounding import integer_to_float
from verifier.terms.native import NativeEvaluator
from verifier.terms.simplify import apply
from verifier.terms.term import node

WIDTHS = [1, 2, 7, 8, 13, 16, 19, 32, 47, 64]


def edges(width):
    return [
        edge & op.ones(width) for edge in (0, 1, width - 1, width, width + 1, 1 << width - 1, op.ones(width - 1), -1)
    ]


def patterns(width):
    return st.sampled_from(edges(width)) | st.integers(0, op.ones(width))


@st.composite
def signatures(draw, operator, width):
    """Operand widths, result width and lowest bit of a node of this operator."""
    if operator is op.EXTRACT:
        low = draw(st.integers(0, width - 1))
        return (width,), draw(st.integers(1, width - low)), low
    if operator is op.CONCAT:
        cut = draw(st.integers(1, max(1, width - 1)))
        return (cut, max(1, width - cut)), max(2, width), 0
    operands = {op.NOT: (width,), op.CLZ: (width,), op.ITE: (1, width, width)}.get(operator, (width, width))
    return operands, 1 if operator.predicate else width, 0


@pytest.mark.parametrize("operator", op.OPERATORS, ids=lambda operator: operator.name)
@settings(max_examples=4)
@given(data=st.data())
def test_integers_numpy_and_z3_agree(operator, data):
    facts, wrong = [], []
    for width in WIDTHS:
        widths, result_width, low = data.draw(signatures(operator, width))
        inputs = [var(f"x{width}.{position}", size) for position, size in enumerate(widths)]
        plain = node(operator, tuple(inputs), result_width, low)
        term = plain if width > 1 else apply(operator, tuple(inputs), result_width, low)  # One bit is always logic.
        values = [data.draw(patterns(size)) for size in widths]
        expected = evaluate(walk([plain]), dict(zip(inputs, values, strict=True)))[plain]
        arrays = [np.full(3, value, op.dtype(size)) for value, size in zip(values, widths, strict=True)]
        (batch,) = Evaluator(inputs, [term])(arrays)
        assert batch.dtype == op.dtype(result_width)
        assert np.broadcast_to(batch, 3).tolist() == [expected] * 3
        facts += [node(op.EQ, (x, const(value, x.width)), 1) for x, value in zip(inputs, values, strict=True)]
        wrong.append(~node(op.EQ, (term, const(expected, result_width)), 1))
    assert solve(all_of(facts) & any_of(wrong)) is None


@pytest.mark.parametrize("operator", op.OPERATORS, ids=lambda operator: operator.name)
@settings(max_examples=2)
@given(data=st.data())
def test_compiled_code_agrees_with_numpy(operator, data):
    inputs, terms, batches, random = [], [], [], np.random.default_rng(0)
    for width in WIDTHS:
        widths, result_width, low = data.draw(signatures(operator, width))
        own = [var(f"x{width}.{position}", size) for position, size in enumerate(widths)]
        inputs, terms = inputs + own, [*terms, apply(operator, tuple(own), result_width, low)]
        for size in widths:
            values = [*edges(size), *random.integers(0, op.ones(size), 8, np.uint64, endpoint=True).tolist()]
            batches.append(random.choice(np.array(values, op.dtype(size)), 1003))
    compiled, expected = NativeEvaluator(inputs, terms), Evaluator(inputs, terms)(batches)
    for count in (1003, 8, 3):
        results = compiled([batch[:count] for batch in batches])
        assert [(r.dtype, r.tolist()) for r in results] == [(e.dtype, e[:count].tolist()) for e in expected]


def test_compiled_code_calls_functions():
    a, b, c = inputs = [var(name, 32) for name in "abc"]
    terms = [multiply_add(multiply_add(a, b, c), a, b), integer_to_float(a)]
    batches = list(np.random.default_rng(0).integers(1 << 32, size=(3, 5000), dtype=np.uint32))
    np.testing.assert_array_equal(NativeEvaluator(inputs, terms)(batches), Evaluator(inputs, terms)(batches))


@st.composite
def expressions(draw, width, depth):
    """One expression twice: exactly as drawn, and through the simplifier."""
    if depth == 0 or draw(st.integers(0, 5)) == 0:
        leaf = draw(st.sampled_from("ab").map(lambda n: var(n, width)) | patterns(width).map(lambda v: const(v, width)))
        return leaf, leaf
    choices = [o for o in op.OPERATORS if (width == 1 or not o.predicate) and (width > 1 or o is not op.CONCAT)]
    operator, low = draw(st.sampled_from([*choices, *choices[-1:] * 3, op.ITE])), 0
    if operator is op.EXTRACT:
        low = draw(st.integers(0, 6 - width))
        widths = (6,)
    else:
        widths, _, _ = draw(signatures(operator, draw(st.sampled_from([1, 4, 6])) if operator.predicate else width))
    plain, simple = zip(*[draw(expressions(size, depth - 1)) for size in widths], strict=True)
    return node(operator, plain, width, low), apply(operator, simple, width, low)


@settings(max_examples=30)
@given(st.lists(st.sampled_from([1, 1, 4, 6]).flatmap(lambda width: expressions(width, 3)), min_size=20, max_size=20))
def test_z3_proves_the_simplifier(pairs):
    assert solve(any_of(~node(op.EQ, pair, 1) for pair in pairs)) is None


def test_z3_proves_every_rule_on_the_shapes_that_it_matches():
    a, b, c, d, half, other = var("a", 4), var("b", 4), var("c", 1), var("d", 1), var("h", 2), var("k", 2)
    fields = [
        node(op.CONCAT, parts, 4)
        for x in (half, other)
        for k in (0, 1)
        for parts in ((x, const(k, 2)), (const(k, 2), x))
    ]
    operands = [a, b, ~a, a & 6, a | 3, a ^ 5, a + 1, a ^ b, a - b, *fields, node(op.CONCAT, (half, other), 4)]
    operands += [const(value, 4) for value in (0, 1, 2, 6, 15)]
    operands += [node(op.ITE, (c, *arms), 4) for arms in ((a, b), (const(1, 4), const(6, 4)))]
    truths = [c, d, ~c, c & d, const(0, 1), const(1, 1)]
    nodes = []
    for group in (operands, truths):
        width = group[0].width
        for x in group:
            nodes += [(op.NOT, (x,), width, 0), (op.CLZ, (x,), width, 0)]
            nodes += [(op.EXTRACT, (x,), size, low) for low in range(width) for size in range(1, width - low + 1)]
            for y in group:
                binary = [o for o in op.OPERATORS if o not in (op.NOT, op.CLZ, op.EXTRACT, op.ITE, op.CONCAT)]
                nodes += [(o, (x, y), 1 if o.predicate else width, 0) for o in binary]
                nodes += [(op.CONCAT, (x, y), 2 * width, 0), *[(op.ITE, (t, x, y), width, 0) for t in truths]]
    nodes.append((op.CONCAT, (a.bits(3, 2), a.bit(1)), 3, 0))
    changed = [(node(*recipe), apply(*recipe)) for recipe in nodes if node(*recipe) is not apply(*recipe)]
    assert len(changed) > 3000
    assert solve(any_of(~node(op.EQ, pair, 1) for pair in changed)) is None
    narrowed = [t & ~node(op.EQ, (x, under(t, x)), 1) for t in truths for x in operands]
    assert solve(any_of(narrowed)) is None


@given(patterns(16), patterns(16))
def test_the_quick_forms_of_a_choice_agree_with_integers(x, y):
    a, b = var("a", 16), var("b", 16)
    choices = [ite(test, *arms) for test in (a.ult(b), b.ult(a), a.slt(b)) for arms in ((a, b), (b, a), (0, a), (a, 0))]
    values = evaluate(walk(choices), {a: x, b: y})
    batches = Evaluator([a, b], choices)([np.array([x], np.uint16), np.array([y], np.uint16)])
    assert [(batch[0], batch.dtype) for batch in batches] == [(values[choice], np.uint16) for choice in choices]


def test_a_term_is_no_truth_value():
    with pytest.raises(TypeError, match="use &"):
        bool(var("a", 1))


@pytest.mark.parametrize(("width", "hex"), [(1, "0x1"), (19, "0x7ffff"), (32, "0xffffffff")])
def test_values_of_any_width_can_be_shown(width, hex):
    format, largest = Format("bits", width), (1 << width) - 1
    assert (format.hex(largest), format.show(largest)) == (hex, str(largest))
