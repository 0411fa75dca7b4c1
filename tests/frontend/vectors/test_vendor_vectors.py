"""Whole checks of kernels in vector types."""

import pytest

COMPARISON = """[kernel.k]
tree = "ttnn=={}"
source = "ckernel_sfpu_comp.h"
chips = ["blackhole"]
formats = ["fp32"]
init = "addr_mod_t{{.dest = {{.incr = 2}}}}.set(ADDR_MOD_6);"
call = "calculate_comp<false, SfpuType::equal_zero>({});"
spec = {{ name = "unary", op = "eqz", rows = 16, channels = 16 }}
"""
NEGATION = """#include "sfpi.h"
inline void negate() {{
    for (int row = 0; row < 8; ++row, sfpi::dst_reg++) {{
        sfpi::vFloat x = sfpi::dst_reg[0], result;
        v_if (x < 0.0f) {{ result = sfpi::setsgn(x, 0); }}
        {}
        v_endif;
        sfpi::dst_reg[0] = result;
    }}
}}"""
OWN = """[kernel.k]
source = "k.h"
chips = ["wormhole"]
formats = ["bf16"]
call = "negate();"
spec = { name = "unary", op = "neg", rows = 16, channels = 16 }
"""


@pytest.fixture
def check(project, cli):
    return lambda files: cli("check", project(files), "--jobs", 1)


@pytest.mark.evidence
def test_minus_zero_is_not_zero_in_0_71_but_is_in_0_72(check):
    example = check({"verify.toml": COMPARISON.format("0.71.2", "8")}).result("value")["counterexample"]
    shown = [int(value["bits"], 16) for value in (*example["inputs"], example["actual"], example["expected"])]
    assert shown == [0x80000000, 0, 0x3F800000]
    assert check({"verify.toml": COMPARISON.format("0.72.0", "")}).result("value")["verdict"] == "proved"


def test_a_kernel_with_no_tree_is_proved_on_our_model_of_the_compiler(check):
    result = check({"verify.toml": OWN, "k.h": NEGATION.format("v_else { result = -x; }")}).result("value")
    assert result["verdict"] == "proved"
    assert any("our model of the vendor's compiler" in text for text in result["assumptions"])
    assert not result.get("cost")


def test_lanes_that_get_no_value_do_not_pass(check):
    result = check({"verify.toml": OWN, "k.h": NEGATION.format("")}).result("value")
    assert result["verdict"] in ("refuted", "unknown")
