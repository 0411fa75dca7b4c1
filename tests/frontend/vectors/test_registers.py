"""What the vendor's choice of registers could change is unknown, and nothing else is."""

import pytest

from tests.frontend.vectors.running import Run
from verifier.base.errors import InputError, UnsupportedError
from verifier.terms import variables

FILL_L2 = "TTI_SFPLOADI(2, 0, 0x4000);"
STORE_L2 = "TTI_SFPSTORE(2, 0, 3, 0);"


@pytest.mark.parametrize(
    ("body", "is_known"),
    [
        ("vFloat r; v_if (a < 0) { r = b; } v_endif; dst_reg[0] = r;", False),
        ("vFloat r; v_if (a < 0) { r = b * b; } v_elseif (a < c) { r = c; } v_endif; dst_reg[0] = r;", False),
        (
            "vFloat r; v_if (a < 0) { r = b; } v_elseif (a < c) { r = c; } v_else { r = a; } v_endif; dst_reg[0] = r;",
            True,
        ),
        ("vFloat t; v_if (a < 0) { t = b * b; c = t; } v_endif; dst_reg[0] = t;", False),
        ("vFloat never; dst_reg[0] = never;", False),
        # A value that is alive across a raw instruction.
        (f"{FILL_L2} dst_reg[0] = a;", False),
        (f"{FILL_L2} l_reg[LRegs::LReg2].in_use(); dst_reg[0] = a;", True),
        ("TTI_SFPSTORE(9, 0, 3, 4); dst_reg[0] = a;", True),
        (
            f"vFloat x = dst_reg[2]; l_reg[LRegs::LReg2] = x; {FILL_L2} vFloat y = l_reg[LRegs::LReg2];"
            "dst_reg[0] = x * y;",
            False,
        ),
        # A register that raw instructions use across vector code.
        (f"{FILL_L2} dst_reg[2] = vFloat(dst_reg[2]) * 3.0f; {STORE_L2}", False),
        (
            f"{FILL_L2} vFloat held = l_reg[LRegs::LReg2]; dst_reg[2] = held * 3.0f;"
            f"l_reg[LRegs::LReg2] = held; {STORE_L2}",
            True,
        ),
        (f"l_reg[LRegs::LReg2] = a * b; l_reg[LRegs::LReg0] = vFloat(3.0f); {STORE_L2}", True),
    ],
)
def test_leftovers(vectors, body, is_known):
    run = Run(vectors(body))
    assert run.rests_on_leftovers() is not is_known
    assert not run.machine.hazards


def test_rows_stay_independent_under_predication(vectors):
    body = """for (int row = 0; row < 8; ++row, dst_reg++) {
        vFloat x = dst_reg[0], r;
        v_if (x < 0 || x > 9.0f) { vFloat t = x * x; v_if (t > 2.0f) { t = t * 0.3f + x; } v_endif; r = t; }
        v_else { r = setexp(x, exexp(x) + 3); }
        v_endif;
        dst_reg[0] = r; }"""
    run = Run(vectors(body, floats=False), dst_bits=16)
    assert variables([run.cell(12, 1)]) == [run.before.read(12, 1)]


def test_a_raw_instructions_hazard_is_still_found(vectors):
    run = Run(vectors("TTI_SFPMUL(0, 0, 9, 1, 0); dst_reg[0] = vFloat(l_reg[LRegs::LReg1]);", floats=False))
    assert [hazard.rule for hazard in run.machine.hazards] == ["early-read"]


RECORDED = "lltt::record(0, {}); vFloat x = dst_reg[0]; dst_reg[0] = x * x; lltt::replay(0, {});"


def test_vector_code_can_be_recorded_and_replayed(vectors):
    assert Run(vectors(RECORDED.format(4, 4), floats=False))([0x40400000]) == [0x41100000]


def test_a_recording_of_another_length_is_not_blamed_on_the_kernel(vectors):
    with pytest.raises(UnsupportedError, match=r"kernel\.h:2: the recording does not end where"):
        vectors(RECORDED.format(3, 3), floats=False)


def test_a_long_chain_of_cases_needs_the_mode_that_replaces_the_top_of_the_stack(vectors):
    cases = "".join(f"v_elseif (n == {number}) {{ n = {10 * number}; }} " for number in range(1, 12))
    body = f"vUInt n = dst_reg[0]; v_if (n == 0) {{ n = 7; }} {cases} v_endif; dst_reg[0] = n;"
    run = Run(vectors(body, floats=False, chip="blackhole"), "blackhole")
    assert list(run([0, 1, 11, 12])) == [7, 10, 110, 12]
    assert not run.machine.hazards
    with pytest.raises(UnsupportedError, match="flag stack"):
        vectors(body, floats=False)


def test_a_vector_from_init_is_not_taken_for_one_of_the_call(make):
    header = """using namespace sfpi; std::optional<vFloat> kept;
        inline void kernel(unsigned) { vFloat x = dst_reg[0]; dst_reg[0] = x + *kept; }"""
    with pytest.raises(InputError, match=r"kernel\.h:3: a vector cannot be kept in memory"):
        make(header=f"#include <optional>\n{header}", init="kept.emplace(2.0f);")


def test_an_old_swap_may_change_the_copies_of_its_operands(vectors):
    body = "vFloat copy = a; vec_min_max(a, b); dst_reg[0] = copy;"
    assert Run(vectors(body, (7, 21)))([0x40400000]) == [0x40400000]
    with pytest.raises(UnsupportedError, match="copies of its operands"):
        vectors(body, (7, 20))


def test_a_short_mantissa_that_the_compiler_does_not_know_is_the_whole_one(vectors):
    program = vectors("volatile unsigned bits = 0x800; dst_reg[0] = setman(a, bits);")
    assert [Run(each)([0x3F800000])[0] for each in (program, *program.alternatives)] == [0x3FC00000, 0x3F800800]
