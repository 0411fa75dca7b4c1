"""Results for special inputs that people saw on chips, and reported in the issues of tenstorrent/tt-metal.

Each is tried on the release of ttnn nearest to the report. Several date the compiler's rules for comparisons.
"""

import pytest

from tests.frontend.vectors.running import Run, chip_named
from verifier.frontend import Build, build_program

ONE, INFINITY, MINUS = 0x3F800000, 0x7F800000, 0x80000000
STEP = "addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6);"
# The header, `init` and `call`.
SQRT = "sqrt", "sqrt_init<false>();", "calculate_sqrt<false, 8, true, false>();"
RSQRT = "rsqrt", "rsqrt_init<false>();", "calculate_rsqrt<false, 8, true, false>();"
ERFINV = "erfinv", "erfinv_init<false>();", "calculate_erfinv<false>();"
SIGNBIT = "signbit", f"{STEP} signbit_init();", "calculate_signbit<false, 8>();"
DOUBLE = "binop_with_unary", "", "calculate_binop_with_scalar<false, MUL, 8, true>(0x40000000);"
RECIPROCAL = "recip", "recip_init<false, true, false>();", "calculate_reciprocal<false, true, 8>();"
SOFTSIGN = "softsign", "init_softsign<false>();", "calculate_softsign<false, 8>();"
SIGN = "sign", "", "calculate_sign<false, 8>(0);"
ABOVE_INFINITY = "unary_comp", "", "calculate_unary_gt<false, 8>(0x7f800000);"
BELOW_INFINITY = "unary_comp", "", "calculate_unary_lt<false, 8>(0x7f800000);"
EXP2 = "exp2", "exp2_init<false>();", "calculate_exp2<false, true, 8>();"


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("report", "release", "chip", "kernel", "given", "seen"),
    [
        (56138, "0.81.1", "wormhole", DOUBLE, MINUS, 0),
        (56138, "0.81.1", "wormhole", SQRT, MINUS, MINUS),
        (56138, "0.81.1", "wormhole", RSQRT, MINUS, MINUS | INFINITY),
        (52930, "0.81.1", "wormhole", ERFINV, MINUS | ONE, MINUS | INFINITY),
        (52930, "0.81.1", "wormhole", ERFINV, ONE, INFINITY),
        (52930, "0.81.1", "wormhole", SIGNBIT, MINUS, ONE),
        (54513, "0.78.0", "wormhole", RECIPROCAL, 0x7E800000, 0x00800000),
        (54513, "0.78.0", "blackhole", RECIPROCAL, 0x7E800000, 0),
        (54513, "0.78.0", "wormhole", SOFTSIGN, 0x7E800000, ONE),
        (54513, "0.78.0", "blackhole", SOFTSIGN, 0x7E800000, 0),
        (55306, "0.78.0", "wormhole", SIGN, MINUS, MINUS | ONE),
        (55306, "0.78.0", "blackhole", SIGN, MINUS, MINUS | ONE),
        (53908, "0.77.0", "wormhole", ABOVE_INFINITY, INFINITY, 0),
        (53908, "0.77.0", "blackhole", ABOVE_INFINITY, INFINITY, ONE),
        (53908, "0.77.0", "wormhole", BELOW_INFINITY, INFINITY, ONE),
        (53908, "0.77.0", "blackhole", BELOW_INFINITY, INFINITY, 0),
        (43952, "0.68.0", "blackhole", EXP2, 0x7FC00000, INFINITY),
    ],
)
def test_reported_result(tmp_path, report, release, chip, kernel, given, seen):
    name, init, call = kernel
    entry = {"tree": f"ttnn=={release}", "source": f"ckernel_sfpu_{name}.h", "init": init, "call": call}
    program = build_program(Build(origin=str(report), folder=str(tmp_path), dst_bits=32, **entry), chip_named(chip))
    assert {int(Run(each, chip)([given])[0]) for each in (program, *program.alternatives)} == {seen}
