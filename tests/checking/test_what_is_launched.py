"""Wrong kernels that pass if the run builds, launches or formats them otherwise than the chip would."""

import pytest

pytestmark = pytest.mark.evidence
DEFAULTS = '[defaults]\nsource = "k.h"\nchips = ["wormhole"]\n'
NEGATION = """#include "sfpi.h"
inline void k() {
    for (int i = 0; i < 8; i++, sfpi::dst_reg++) {
        sfpi::vFloat x = sfpi::dst_reg[0];
#%s
        x = sfpi::setsgn(x, 0);
#endif
        sfpi::dst_reg[0] = -x;
    }
}
"""
TABLE = DEFAULTS + '[kernel.k]\ncall = "k();"\nspec = { name = "unary", op = "neg", rows = 16, channels = 16 }\n'


@pytest.mark.parametrize(
    ("condition", "defines", "status"),
    [("ifdef TRISC_MATH", "", 1), ("ifndef SLOW", "SLOW = false", 2), ("if SLOW", "SLOW = false", 0)],
)
def test_macros_are_as_in_the_real_build(project, cli, condition, defines, status):
    project({"k.h": NEGATION % condition, "verify.toml": f"{TABLE}defines = {{ {defines} }}"})
    assert cli("check").status == status


@pytest.mark.parametrize(("rounds", "status"), [(8, 0), (16, 1), (32, 3)])
def test_a_spec_for_one_face_does_not_let_a_kernel_run_over(project, cli, rounds, status):
    spec = """from verifier.spec import spec
@spec
def flip(k):
    x = k.input("a", 0, rows=16, channels=16)
    k.output("out", 0, rows=16, channels=16).expect_each("value", lambda p: ~p, x)
"""
    call = f"using namespace sfpi; for (int i = 0; i < {rounds}; i++, dst_reg++) dst_reg[0] = ~vInt(dst_reg[0]);"
    table = f'[kernel.k]\nchips = ["blackhole"]\nformats = ["int32"]\nspec = "flip"\ncall = "{call}"'
    project({"k.h": '#include "sfpi.h"', "flip.py": spec, "verify.toml": DEFAULTS + table})
    assert cli("check").status == status


def test_a_kernel_in_the_middle_of_a_sequence_is_checked_in_each_of_its_formats(project, cli):
    tables = """
[kernel.leak]
call = "TTI_SFPCONFIG(0, 11, 0);"
[kernel.reader]
call = "TTI_SFPSTORE(DST_32BIT ? 11 : 9, 0, 3, 0);"
formats = ["bf16", "fp32"]
[kernel.last]
call = "TTI_SFPSTORE(9, 0, 3, 0);"
[sequence.chain]
kernels = ["leak", "reader", "last"]
"""
    project({"k.h": '#include "ckernel.h"', "verify.toml": DEFAULTS + tables})
    refuted = cli("check", "-k", "chain").results(verdict="refuted")
    assert [(result["property"], result["format"]) for result in refuted] == [("isolated", "fp32")]


def test_an_error_that_rests_on_unspecified_results_is_not_shown(project, cli):
    table = """[kernel.k]
chips = ["grayskull"]
call = "TTI_SFPLOAD(0, 0, 0); TTI_SFPMUL(0, 0, 4, 0, 0); TTI_NOP; TTI_NOP; TTI_SFPSTORE(0, 0, 0);"
spec = { name = "function", of = "a * a", ulp = 2, rows = 4, channels = 16 }
assume = ["1 <= a <= 2"]
"""
    project({"k.h": '#include "ckernel.h"', "verify.toml": DEFAULTS + table})
    run = cli("check")
    assert (run.status, "worst error" in run.out) == (3, False)


def test_the_preprocessor_sees_the_width_of_dst(project, cli):
    project({"k.h": NEGATION % "if DST_32BIT", "verify.toml": TABLE + 'formats = ["bf16", "fp32"]'})
    assert [result["format"] for result in cli("check").results(verdict="refuted")] == ["fp32"]
