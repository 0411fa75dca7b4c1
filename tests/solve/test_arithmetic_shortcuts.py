"""Each rewrite of the prover keeps a term's value, and each verdict is that of trying every input."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifier.base.formats import FP32, edge_values
from verifier.decide.fuzzer.strategies import STYLES, Recipe
from verifier.solve.bounds import Bounds
from verifier.solve.exhaustion import bits_read, exhaust
from verifier.solve.floats import apply_float_identities
from verifier.solve.merging import merge_equal_terms
from verifier.solve.polynomials import merge_equal_polynomials
from verifier.solve.prove import find_witness
from verifier.solve.smt import solve
from verifier.spec import same
from verifier.terms import TRUE, Evaluator, any_of, concat, const, evaluate, ite, var, variables, walk
from verifier.terms.floats.fields import ONE, flush, negated
from verifier.terms.floats.fma import multiply_add, multiply_add_ieee
from verifier.terms.floats.rounding import integer_to_float, round_float_magnitude
from verifier.terms.operators import dtype

WIDTH = 6
PALETTES = [tuple(range(start, start + 4)) for start in range(0, 32, 4)]  # Neighbouring edge values.
STEPS = [
    lambda a, b, k: a + b,
    lambda a, b, k: a - b,
    lambda a, b, k: a * b,
    lambda a, b, k: a + (5 << k) % 64,
    lambda a, b, k: a * (k + 2),
    lambda a, b, k: ~a,
    lambda a, b, k: a >> k,
    lambda a, b, k: a << k,
    lambda a, b, k: a & (1 << k) - 1,
    lambda a, b, k: a & b,
    lambda a, b, k: ite(a.ult(b), a, b >> k),
    lambda a, b, k: concat(a.bits(k, 0), b).bits(WIDTH + k, k + 1),
    lambda a, b, k: (a.zext(12) * b.zext(12)).bits(WIDTH + k, k + 1),
    lambda a, b, k: (a.zext(8) + b.zext(8) + 64).bits(7, k + 2).zext(WIDTH),
]


def random_terms(seed, count):
    random, terms = np.random.default_rng(seed), [var("a", WIDTH), var("b", WIDTH)]
    while len(terms) < count:
        a, b = (terms[int(random.integers(len(terms)) * random.random())] for _ in range(2))
        terms.append(STEPS[random.integers(len(STEPS))](a, b, int(random.integers(WIDTH))))
    return terms


def table(*terms):
    """Their values for every a and b."""
    inputs = [grid.ravel() for grid in np.indices((1 << WIDTH,) * 2, np.uint8)]
    results = Evaluator([var("a", WIDTH), var("b", WIDTH)], terms)(inputs)
    return [np.broadcast_to(result, inputs[0].shape) for result in results]


def holds(condition, witness):
    return evaluate(walk([condition]), witness)[condition] == 1


@settings(max_examples=60)
@given(st.integers(0, 1 << 32))
def test_bounds_and_polynomials_hold_for_every_input(seed):
    terms, bounds = random_terms(seed, 80), Bounds()
    nodes = walk(terms)
    for node, values in zip(nodes, table(*nodes), strict=True):
        assert bounds[node][0] <= values.min() <= values.max() <= bounds[node][1]
    rows = [concat(*terms[start : start + 10]) for start in range(0, len(terms), 10)]
    assert np.array_equal(table(*rows), table(*map(merge_equal_polynomials, rows)))


@settings(max_examples=12)
@given(st.integers(0, 1 << 32))
def test_merging_keeps_a_condition_and_its_premises(seed):
    a, b, *terms = random_terms(seed, 20)
    near = ite(a.eq(seed % 64) & b.eq(5), 0, terms[-1])  # Samples seldom tell it from its twin.
    claim = any_of([near.ne(terms[-1]), (a & 31).ne(a), *[x.eq(seed % 61) & x.ugt(b) for x in terms[-3:]]])
    for condition in (claim, a.ult(32) & claim):
        assert np.array_equal(*table(condition, merge_equal_terms(condition, 60)))


def float_of(bits, name):
    return integer_to_float(var(name, bits).zext(32))


@pytest.mark.parametrize("fused", [multiply_add, multiply_add_ieee], ids=lambda function: function.name)
@pytest.mark.parametrize("widths", [(8, 8, 16), (11, 11, 22), (12, 11, 23), (22, 1, 23), (12, 12, 12), (12, 12, 14)])
def test_exact_floats_are_those_that_the_datapath_gives(fused, widths):
    a, b, c = map(float_of, widths, "abc")
    terms = [fused(a, b, addend) for addend in (c, 0, FP32.encode(2**23), FP32.encode(0.5), 1 << 31, 1)]
    terms += [fused(b, FP32.encode(factor), terms[2]) for factor in (3, -3)]
    terms += [
        round_float_magnitude(x, at, limit) for x in (b, terms[1]) for at in (0, 1 << 22) for limit in (255, 65535)
    ]
    rewritten, inputs, random = list(map(apply_float_identities, terms)), variables(terms), np.random.default_rng(0)
    assert rewritten[1] is not terms[1]
    assert (rewritten[0] is terms[0]) == (widths == (12, 12, 14))
    batches = []
    for x in inputs:
        shifted = random.integers(0, 1 << x.width, 20_000) >> random.integers(0, x.width + 1, 20_000)
        batches.append((shifted ^ random.choice([0, (1 << x.width) - 1], 20_000)).astype(dtype(x.width)))
    for plain, exact in zip(*[Evaluator(inputs, side)(batches) for side in (terms, rewritten)], strict=True):
        assert np.array_equal(plain, exact)


@pytest.mark.parametrize("fused", [multiply_add, multiply_add_ieee], ids=lambda function: function.name)
def test_z3_proves_exact_sums_at_full_width(fused):
    total = fused(float_of(23, "a"), FP32.encode(1), FP32.encode(2**23))
    assert solve(total.ne(apply_float_identities(total))) is None


@pytest.mark.parametrize("fused", [multiply_add, multiply_add_ieee], ids=lambda function: function.name)
def test_factors_commute_and_operands_need_no_flush(fused):
    a, b, c = (var(name, 32) for name in "abc")
    short = a.bits(31, 16)
    pairs = [
        (fused(a, b, c), fused(flush(b), flush(flush(a)), flush(c))),
        (fused(concat(short, const(0, 16)), b, c), fused(b, concat(flush(short), const(0, 16)), c)),
    ]
    edges = np.array([*edge_values(FP32), *np.random.default_rng(0).integers(1 << 32, size=20)], np.uint32)
    for plain, disguised in pairs:
        assert apply_float_identities(plain.eq(disguised)) is TRUE
        assert Evaluator([a, b, c], [plain.eq(disguised)])(np.meshgrid(edges, edges, edges))[0].all()
    assert apply_float_identities(fused(a, b, c).eq(fused(a, c, b))) is not TRUE


@pytest.mark.parametrize("fused", [multiply_add, multiply_add_ieee], ids=lambda function: function.name)
def test_sums_commute_and_differences_are_sums(fused):
    a, b, random = var("a", 32), var("b", 32), np.random.default_rng(0)
    batches = [
        np.concatenate(
            [Recipe(style, palette, False, 0).values(FP32, 4000, random) for style in STYLES for palette in PALETTES]
        )
        for _ in "ab"
    ]
    spec = fused(b, negated(b.like(ONE)), a)
    for kernel in (fused(a, ONE, negated(b)), fused(negated(b), ONE, a)):
        both = concat(spec, kernel)
        assert np.array_equal(*Evaluator([a, b], [both, apply_float_identities(both)])(batches))
        assert find_witness(~same(spec, kernel, FP32, "torch"), 60).witness is None


def schoolbook(a, b, parts):
    pieces = [(x >> low & 0x7FF, low) for x in (a, b) for low in (0, 11, 22)]
    products = [x * y << i + j for x, i in pieces[:3] for y, j in pieces[3:] if i + j < 32]
    return sum(products[:parts], const(0, 32))


def test_a_product_is_the_sum_of_all_its_partial_products():
    a, b = var("a", 32), var("b", 32)
    assert find_witness(schoolbook(a, b, 6).ne(a * b), 60) == ("polynomial identities", None)
    wrong = schoolbook(a, b, 5).ne(a * b)
    assert holds(wrong, find_witness(wrong, 60).witness)


def test_only_the_bits_that_are_read_count():
    a, b = var("a", 32), var("b", 32)
    product = a.bits(31, 24).zext(16) * b.bits(10, 3).zext(16)
    assert find_witness(product.eq(257), 60) == ("exhaustion of all 2^16 inputs", None)
    assert holds(product.eq(251 * 241), find_witness(product.eq(251 * 241), 60).witness)
    assert len(bits_read(product.eq(0) & a.ult(b))) == 64


def test_assumptions_bring_wide_inputs_within_reach():
    a, b = var("a", 32), var("b", 32)
    small = a.sge(-128) & a.slt(128) & b.ult(256)
    method, witness = find_witness(small & (a * b).eq(-257), 60)
    assert method.startswith("exhaustion of all 2^16 inputs")
    assert witness is None
    assert find_witness(small & (a * b).eq(-128 * 255), 60).witness == {a: -128 % 2**32, b: 255}


@pytest.mark.parametrize("needle", [0, 1, 0xFFFF, 0x10000, 0x7ABCD, 0xFFFFF])
def test_exhaustion_reaches_every_corner(needle):
    x = var("x", 20)
    assert exhaust((x * 0x9E377).eq(needle * 0x9E377 % 2**20)) == {x: needle}


def test_exhaustion_of_32_bits_on_request():
    x = var("x", 32)
    mixed = (x.bits(31, 16) * x.bits(31, 16) & 0xF0) ^ x.bits(15, 0) * x.bits(15, 0)
    assert find_witness((mixed & 2).ne(0), 0, exhaust_bits=32) == ("exhaustion of all 2^32 inputs", None)
    rare = mixed.eq(0xF1) & x.bits(31, 16).ugt(0xFFF0)
    assert holds(rare, find_witness(rare, 0, exhaust_bits=32).witness)
