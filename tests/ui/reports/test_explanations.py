"""What a counterexample blames and names."""

CLAMP = """#include "ckernel.h"
inline void clamp() {{
    for (int at = 0; at < 4; at += 2) {{
        TT_SFPLOAD(0, 0, 3, at);
        TTI_SFPLOADI(1, 0, 0xc000);
        TTI_SFPSWAP(0, {}, 1);  // lower
        TTI_SFPLOADI(1, 0, 0x4000);
        TTI_SFPSWAP(0, {}, 1);  // upper
        TT_SFPSTORE(0, 0, 3, at);
    }}
}}"""
SPEC = """
from verifier.spec import extreme, literal, spec

@spec
def clamped(k):
    x, y = k.input("x", 0, rows=4, layout="dst"), k.output("y", 0, rows=4, layout="dst")
    low, high = literal(-2, k.format), literal(2, k.format)
    clamp = lambda a: extreme("min", [extreme("max", [a, low], k.format), high], k.format)
    y.expect_each("value", clamp, x, order="torch")
"""
MANIFEST = (
    '[kernel.k]\nsource = "k.h"\nchips = "wormhole"\nformats = ["bf16", "fp32"]\ncall = "clamp();"\nspec = "clamped"'
)


def test_swapped_operands_are_blamed_and_not_the_store_after_them(project, cli):
    for operands, line in ((("1, 0", "1, 0"), "lower"), (("0, 1", "0, 1"), "upper")):
        project({"k.h": CLAMP.format(*operands), "my.py": SPEC, "verify.toml": MANIFEST})
        for result in cli("check").results(property="value"):
            assert result["counterexample"]["location"]["text"].endswith(line)


def test_the_headline_leaves_out_registers_that_play_no_part(negate, cli):
    negate("TTI_SFPIADD(0, 3, 0, 4); TTI_SFPIADD(0, 2, 0, 4); TTI_SFPIADD(0, 3, 0, 6); TTI_SFPIADD(0, 2, 0, 4);")
    summary = cli("check").result("negated")["counterexample"]["summary"]
    assert ("when x[" in summary, "L2" in summary, "L3" in summary) == (True, False, False)


def test_the_headline_names_a_register_that_reaches_the_result(negate, cli):
    negate("TTI_SFPMOV(0, 2, 0, 0);")
    assert "L2" in cli("check").result("negated")["counterexample"]["summary"]


def test_a_failed_condition_shows_a_value_that_meets_it(negate, cli):
    spec = negate() / "my.py"
    claims = "    y.claim('same', (0, 0), y[0, 0].eq(x[0, 0]))\n    y.claim('small', (0, 0), y[0, 0].ult(4))\n"
    spec.write_text(spec.read_text() + claims)
    run = cli("check")
    same, small = (run.result(name)["counterexample"] for name in ("same", "small"))
    assert (same["expected"]["bits"], same["sides"][0]) == (same["inputs"][0]["bits"], "expected")
    assert (int(small["expected"]["bits"], 16) < 4, small["sides"][0]) == (True, "expected, for one")
