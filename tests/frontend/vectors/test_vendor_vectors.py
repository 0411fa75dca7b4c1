"""Whole checks of kernels in vector types."""

import pytest

from tests.frontend.vectors.running import Run
from verifier.terms import variables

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


@pytest.mark.slow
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


def vendors(make, release, name, init, call, chip="wormhole", dst_bits=16):
    settings = {"tree": f"ttnn=={release}", "source": f"ckernel_sfpu_{name}.h", "dst_bits": dst_bits}
    return Run(make(call, init=init, chip=chip, **settings), chip, dst_bits)


@pytest.mark.evidence
def test_predicated_writes_do_not_chain_the_rows_of_an_old_gelu(make):
    run = vendors(make, "0.64.0", "gelu", "gelu_init<false>();", "calculate_gelu<false>();")
    assert variables([run.cell(12, 1)]) == [run.before.read(12, 1)]


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_the_vendors_recording_of_vector_code_has_our_length(make, chip):
    init, call = "mac_init<false, true, DataFormat::Float32>();", "calculate_mac<false, true, DataFormat::Float32, 8>"
    run = vendors(make, "0.81.1", "mac", init, f"{call}(0, 1, 2, 0);", chip, 32)
    assert run([0x40000000], [0x40400000], [0x3F800000]) == [0x40E00000]  # 2 * 3 + 1


def test_a_header_that_is_empty_outside_the_math_thread(make):
    run = vendors(make, "0.81.1", "clamped_silu", "", "calculate_clamped<true, 8>(0x3f800000);", "blackhole", 32)
    assert list(run([0x3F000000, 0x40000000])) == [0x3F000000, 0x3F800000]
