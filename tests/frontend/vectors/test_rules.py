"""The rules of each release, by what they do to results."""

import pytest

from tests.frontend.vectors.running import Run, chip_named
from verifier.chip.decode import Decoder
from verifier.frontend.vectors.release import NEWEST, OLDEST

MINUS_ZERO, INFINITY, NAN, ONE = 0x80000000, 0x7F800000, 0x7FC00000, 0x3F800000


def arithmetic(program, chip="wormhole"):
    """For each store, the products, sums and multiply-adds before it."""
    names = [Decoder(chip_named(chip))(word.bits).name for word in program.calls[0]]
    letters = "".join({"SFPMUL": "*", "SFPADD": "+", "SFPMAD": "F", "SFPSTORE": " "}.get(name, "") for name in names)
    return letters.split(" ")[:-1]


SHAPES = """dst_reg[0] = a * b + c;
    dst_reg[1] = a * b + 2.0f;
    dst_reg[2] = a * b + 1.0f;
    dst_reg[3] = a * 2.0f + b;
    dst_reg[4] = a * vConst1;
    dst_reg[5] = c - a * b;
    { lreg_pressure tight; dst_reg[6] = a * b + 2.0f; }
    { vFloat twice = a * b; dst_reg[7] = twice + twice; }
    { vFloat early = a * b; v_if (c < 0) { dst_reg[8] = early + c; } v_endif; }
    v_if (c < 0) { a *= b; a += c; } v_endif; dst_reg[9] = a;"""


@pytest.mark.parametrize(
    ("version", "chip", "expected"),
    [
        (OLDEST, "wormhole", "F *+ *+ F * *F *+ *+ *+ *+"),
        ((7, 46), "wormhole", "F *+ F F * *F *+ *+ *+ *+"),
        ((7, 69), "wormhole", "F *+ F *+  *F *+ *+ *+ F"),
        (NEWEST, "wormhole", "F F F F  *F *+ *+ *+ F"),
        (NEWEST, "blackhole", "F F F F  F *+ *+ *+ F"),
    ],
)
def test_what_fuses(vectors, version, chip, expected):
    program = vectors(SHAPES, version, chip=chip)
    assert arithmetic(program, chip) == expected.split(" ")
    assert not program.alternatives


@pytest.mark.parametrize(("version", "result"), [(OLDEST, 0xB3800000), (NEWEST, 0x33800000)])
def test_which_of_two_products_fuses(vectors, version, result):
    """x*x is not a float, so x*x - x*x leaves the rounding error of the product that was not fused."""
    x = 0x3F800800
    assert Run(vectors("dst_reg[0] = a * a + b * c;", version))([x], [x], [x | MINUS_ZERO]) == [result]


@pytest.mark.parametrize(
    ("version", "chip", "expected"),
    [
        (OLDEST, "wormhole", "00 10 1"),
        (OLDEST, "blackhole", "01 00 1"),
        (NEWEST, "wormhole", "01 01 0"),
        (NEWEST, "blackhole", "10 01 1"),
    ],
)
def test_comparisons_of_special_values(vectors, version, chip, expected):
    """A subtraction flushes subnormals, and turns two infinities into a NaN whose sign differs between the chips."""
    body = "vInt above = a > b, equal = a == b, positive = a > 0.0f;\n"
    body += "dst_reg[0] = vUInt(above); dst_reg[2] = vUInt(equal); dst_reg[4] = vUInt(positive);"
    run = Run(vectors(body, version, chip=chip), chip)
    above = run([0x00000001, INFINITY], [0, INFINITY])
    equal = run([MINUS_ZERO, NAN], [0, NAN], row=4)
    positive = run([0x00000001], [0], row=8)
    assert " ".join("".join(map(str, each)) for each in (above, equal, positive)) == expected


def test_integer_comparisons_overflow(vectors):
    body = "vUInt a = dst_reg[0], b = dst_reg[32]; dst_reg[0] = vUInt(a < b);"
    assert list(Run(vectors(body, floats=False))([0, 0], [1, 0xC0000000])) == [1, 0]


def test_a_rule_of_unknown_date_gives_an_alternative(vectors):
    program = vectors("dst_reg[0] = a * b + b * c;", (7, 67))
    assert [other.reading for other in program.alternatives] == ["the compiler fuses the left of two products"]
    assert not vectors("dst_reg[0] = a * b + c;", (7, 67)).alternatives


def test_a_pin_that_may_lag_gives_an_alternative(vectors):
    body = "vUInt bits = dst_reg[0]; dst_reg[0] = bits >> 1;"
    program = vectors(body, (7, 12), latest=(7, 33), floats=False)
    results = [Run(each)([0x80000002])[0] for each in (program, *program.alternatives)]
    assert results == [0x7FFFFFFF, 0x40000001]


def test_a_scalar_that_may_not_be_a_constant_gives_an_alternative(vectors):
    program = vectors("volatile float bound = 0; v_if (a < bound) { dst_reg[0] = 1.0f; } v_endif;")
    assert [Run(each)([MINUS_ZERO])[0] for each in (program, *program.alternatives)] == [ONE, MINUS_ZERO]


def test_a_loop_that_may_be_unrolled_gives_an_alternative(vectors):
    body = """vFloat two = 2.0f;
        #pragma GCC unroll 0
        for (int row = 0; row < 2; ++row) dst_reg[row] = vFloat(dst_reg[row]) * two + b;"""
    program = vectors(body, OLDEST)
    assert sorted(arithmetic(each) for each in (program, *program.alternatives)) == [["*+", "*+"], ["F", "F"]]
