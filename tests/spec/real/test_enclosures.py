"""Each way of enclosing an exact value holds it, and special values come out as numpy and scipy give them."""

import math

import numpy as np
import pytest
import scipy.special as sp
from flint import arb, ctx

from verifier.base.errors import InputError
from verifier.base.formats import FP32, edge_values
from verifier.spec.real import taylor
from verifier.spec.real.exact import UNKNOWN, enclose_exactly
from verifier.spec.real.expression import function_names, parse
from verifier.spec.real.intervals import Interval, enclose
from verifier.spec.real.names import proposed_function
from verifier.spec.real.primitives import LIBRARY_ERROR, PRIMITIVES
from verifier.terms import Evaluator, var
from verifier.terms.floats import double
from verifier.terms.staged import StagedEvaluator

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

IN_NUMPY = "exp exp2 expm1 log log1p log2 log10 sqrt cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
EXPRESSIONS = {
    **{f"{name}(a)": getattr(np, name) for name in f"{IN_NUMPY} abs floor ceil trunc rint".split()},
    **{f"{name}(a)": getattr(sp, name) for name in ("erf", "erfc", "expit")},
    "erfinv(a)": lambda a: np.copysign(sp.erfinv(a), a),
    **{f"{name}(a, b)": getattr(np, name) for name in ("pow", "fmod", "remainder", "atan2", "hypot")},
    "i0(a) + i1(b)": lambda a, b: (
        np.where(abs(a) > 700, np.inf, sp.i0(a)) + np.where(abs(b) > 700, b * np.inf, sp.i1(b))
    ),
    "lgamma(a)": lambda a: np.where(np.isinf(a), np.inf, sp.gammaln(a)),
    "digamma(a)": sp.digamma,
    "polygamma(1, abs(a))": lambda a: sp.polygamma(1, abs(a)),
    "a + b": np.add,
    "a * b": np.multiply,
    "a / b": np.divide,
    "rsqrt(a)": lambda a: 1 / np.sqrt(a),
    "a**3 if -1 < a <= b or not b else a != b": lambda a, b: np.where((a > -1) & (a <= b) | (b == 0), a**3, a != b),
    "fmax(a, 2) + min(b, 3)": lambda a, b: np.fmax(a, 2) + np.minimum(b, 3),
    "heaviside(a, 0.5) + signbit(b)": lambda a, b: np.heaviside(a, 0.5) + np.signbit(b),
    "softplus(a)": lambda a: np.logaddexp(a, 0),
    "gelu(a)": lambda a: a * sp.ndtr(a),
    "round(a, 2)": lambda a: np.rint(a * 100) / 100,
}
# Float64 alone gets these wrong, by cancellation or by an overflow on the way.
TREACHEROUS = [
    "a - tanh(a)",
    "1 - tanh(a)**2",
    "0.5 * a * (1 + erf(a / sqrt(2)))",
    "log(1 + exp(a))",
    "exp(a) * exp(-a) - 1 / 3",
    "sin(pi * a) / (exp(b) - 1)",
    "pow(a / 3, b / 7)",
    "sqrt(cos(a / 3)) + lgamma(a / 3) + polygamma(1, b)",
    "floor(a * 0.1) + fmod(a / 3, b) + atan2(a / 3, b)",
    "atanh(tanh(a)) if exp(b) > 1 else 1 / exp(a)",
]


def samples(count):
    random = np.random.default_rng(0)
    edges = np.array(edge_values(FP32), np.uint32).view(np.float32)
    moderate = random.standard_normal(count) * 2.0 ** random.uniform(-8, 7, count)
    anything = random.integers(1 << 32, size=count // 2, dtype=np.uint32).view(np.float32)
    a = np.concatenate([edges, edges, [3, -3, 8, 100], moderate, anything]).astype(np.float32).astype(float)
    return a, np.concatenate([edges[::-1], random.permutation(a[len(edges) :])])


def by_intervals(text, a, b, kind=Evaluator):
    operands = [var(name, 64) for name in "ab"]
    points = [Interval(operand, operand, double.is_nan(operand)) for operand in operands]
    low, high, *flags = kind(operands, enclose(parse(text), points))([a.view(np.uint64), b.view(np.uint64)])
    return [np.broadcast_to(column, a.shape) for column in (low.view(float), high.view(float), *flags)]


def check_intervals(text, count):
    a, b = samples(count)
    settled = 0
    for x, y, low, high, nan, unknown, regular in zip(a, b, *by_intervals(text, a, b), strict=True):
        exact = enclose_exactly(parse(text), [float(x), float(y)], 512)
        if not unknown and exact != UNKNOWN:
            settled += 1
            assert nan == math.isnan(exact.low), (x, y)
            assert nan or (low <= exact.high and exact.low <= high), (x, y)
            assert nan or not (regular and exact.low == exact.high and exact.low in (0, np.inf, -np.inf)), (x, y)
            if not nan and math.nextafter(exact.low, np.inf) >= exact.high:  # Arb's is as tight as can be.
                assert low <= exact.low and exact.high <= high, (x, y)
    return settled / len(a)


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_arb_agrees_with_numpy_and_lies_in_the_interval(text):
    a, b = samples(60)
    expected = EXPRESSIONS[text](*[a, b][: len(parse(text).names)])
    for x, y, value in zip(a.tolist(), b.tolist(), expected, strict=True):
        low, high, _ = enclose_exactly(parse(text), [x, y], 512)
        if math.isnan(value):
            assert math.isnan(low) or "i0" in text, (x, y)
        elif abs(value) > 1e300:
            assert min(abs(low), abs(high)) > 1e300 and low * value > 0, (x, y)
        else:
            assert low == pytest.approx(value, rel=1e-9, abs=1e-300) == high, (x, y)
            assert low != high or np.signbit(low) == np.signbit(value), (x, y)
    assert check_intervals(text, 60) > 0.9


@pytest.mark.parametrize("text", TREACHEROUS)
def test_the_interval_holds_what_float64_gets_wrong(text):
    assert check_intervals(text, 120) > 0.25


@pytest.mark.slow
@pytest.mark.parametrize("text", [*EXPRESSIONS, *TREACHEROUS])
def test_the_interval_holds_on_many_more_inputs(text):
    assert check_intervals(text, 2000) > 0.25


@pytest.mark.parametrize("name", PRIMITIVES)
def test_the_libraries_are_well_within_the_error_that_they_are_trusted_to(name):
    function, x = PRIMITIVES[name], samples(200)[0] * (1 + 2.0**-30)
    x = np.concatenate([x, 1 - 2.0 ** -np.arange(1, 53), 1 + 2.0 ** -np.arange(1, 53), np.arange(1.45, 27, 0.5)])
    x = x[(x > function.domain[0]) & (x < function.domain[1])]

    with ctx.workprec(256):
        for point, value in zip(x.tolist(), function.fast(x).tolist(), strict=True):
            if 1e-300 < abs(value) < 1e300:
                allowed = LIBRARY_ERROR / 8 * (abs(value) + function.error_floor)
                assert abs(function.ball(arb(point)) - value) < allowed, point


def test_compiled_intervals_are_the_same():
    text, (a, b) = "gelu(a) / floor(b) + round(a) * pow(a, b)", samples(500)
    (low, high, *flags), expected = (by_intervals(text, a, b, kind) for kind in (StagedEvaluator, Evaluator))
    np.testing.assert_array_equal(flags[:2], expected[2:4])
    known = ~(flags[0] | flags[1])
    np.testing.assert_array_equal([low[known], high[known]], [column[known] for column in expected[:2]])


SMOOTH = [f"{name}(a)" for name in f"{IN_NUMPY} erf erfc gelu softplus".split()] + ["pow(a, 2.5)", *TREACHEROUS[:3]]


@pytest.mark.parametrize("text", SMOOTH)
def test_a_polynomial_holds_the_exact_value_all_over_its_range(text):
    x, numbers = var("x", 64), [var(f"number {position}", 64) for position in range(taylor.NUMBERS)]
    evaluator, fitted = Evaluator([x, *numbers], taylor.enclose_by_model(x, numbers)[:2]), 0
    for start in (1e-30, -1e-4, 0.3, -0.7, 1.4, 5.3, -40, 1e20):
        for size in (1 << 23, 1 << 19, 1 << 16):
            first = FP32.encode(start) & -size
            points = [FP32.decode(first + (size - 1) * step // 4) for step in range(5)]
            if model := taylor.fit(parse(text), [0.0], 0, (points[0], points[-1])):
                fitted += 1
                ends = evaluator([double.as_batch(points), *map(double.as_batch, model.numbers)])
                for point, low, high in zip(points, *[end.view(float) for end in ends], strict=True):
                    exact = enclose_exactly(parse(text), [point], 1024)
                    assert low <= exact.low <= exact.high <= high <= low + abs(low) * 2.0**-37 + 1e-59, point
    assert fitted >= 2


@pytest.mark.parametrize("text", ["abs(a - 1.5) + 1", "floor(2 * a) + a", "1 / (a - 1.3)", "a if a < 1.7 else 2 * a"])
def test_no_polynomial_spans_a_kink_a_step_or_a_pole(text):
    assert taylor.fit(parse(text), [0.0], 0, (1.25, 1.75)) is None
    assert taylor.fit(parse(text), [0.0], 0, (1.875, 1.88))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("exp(a", "never closed"),
        ("expo(a)", "did you mean 'exp'"),
        ("exp(x)", "unknown name 'x'"),
        ("exp(a, b)", "does not take 2"),
        ("_add(a, b)", "unknown function"),
        ("a ^ 2", "is no number"),
        ("np.exp(a)", "is no number"),
        ("polygamma(2, a)", "0 or 1"),
        ("a + " * 300 + "a", "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


def test_the_docs_list_every_function(request):
    page = (request.config.rootpath / "docs" / "accuracy.md").read_text("utf-8")
    assert [name for name in function_names() if f"`{name}`" not in page and f"`{name}(" not in page] == []


@pytest.mark.parametrize(
    ("names", "expression"),
    [
        (["calculate_exponential"], "exp(a)"),
        (["_calculate_gelu_appx_"], "gelu(a)"),
        (["calculate_activation", "ckernel_sfpu_log1p.h"], "log1p(a)"),
        (["calculate_sfpu_binary_pow"], "pow(a, b)"),
        (["calculate_max", "ckernel_sfpu_topk.h"], None),
    ],
)
def test_a_name_suggests_its_function(names, expression):
    assert proposed_function(*names) == expression


@pytest.mark.parametrize("text", ["exp(a)", "gelu(a)", "cos(a)", "tanh(a) / a", "a**3", "round(a)", "softplus(a) > 1"])
def test_a_range_of_operands_gives_an_interval_that_holds_each_value(text):
    first = np.ldexp(np.random.default_rng(1).uniform(-1, 1, 400), np.arange(400) % 50 - 40)
    last, ends = first + abs(first) / 128, [var(name, 64) for name in ("first", "last")]
    evaluator = Evaluator(ends, enclose(parse(text), [Interval(*ends)]))
    low, high, _, unknown, _ = evaluator.filled([first.view(np.uint64), last.view(np.uint64)], 400)
    assert unknown.mean() < 0.6
    for at in np.flatnonzero(~unknown):
        for inside in np.linspace(first[at], last[at], 3).tolist():
            exact = enclose_exactly(parse(text), [inside], 256)
            assert low.view(float)[at] <= exact.high
            assert exact.low <= high.view(float)[at]
