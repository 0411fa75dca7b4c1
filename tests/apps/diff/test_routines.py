"""`diff --base` on a vendor's routines outside the SFPU."""

import shutil
from functools import partial

import pytest

from verifier.frontend.trees import LENDER
from verifier.frontend.wheels import wheel_headers

FILE = "tt_llk_wormhole_b0/llk_lib/llk_math_mine.h"
HEADER = """\
#pragma once
#include "llk_math_common.h"
using namespace ckernel;
inline bool is_few(std::uint32_t count) { return count < 9; }
inline std::uint32_t step_of(std::uint32_t n) { return n * 8; }
inline void _llk_math_mine_init_() {
    addr_mod_t{.srca = {.incr = std::uint8_t(step_of(1))}, .dest = {.incr = 8}}.set(ADDR_MOD_0);
    addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_1);
    TTI_SETRWC(0, 0, 0, 0, 0, 15);
}
inline void _llk_math_mine_(std::uint32_t dst_index, std::uint32_t ct_dim) {
    LLK_ASSERT(is_few(ct_dim) && ct_dim != 2, "");
    TT_SETC16(DEST_TARGET_REG_CFG_MATH_Offset_ADDR32, (dst_index | ct_dim) + (dst_index & ct_dim) << 6);
    for (std::uint32_t turn = 0; turn < ct_dim; ++turn) TTI_ELWADD(0, 0, 0, ADDR_MOD_0, 0);
    TTI_SETRWC(3, 0, 0, 0, 0, 15);
}
inline void _llk_math_set_mine_(bool enable) {
    TTI_STALLWAIT(p_stall::STALL_CFG, p_stall::MATH);
    cfg_reg_rmw_tensix<STACC_RELU_ApplyRelu_RMW>(enable);
    cfg_reg_rmw_tensix<STACC_RELU_ReluThreshold_RMW>(5);
}
"""
RELU = "    cfg_reg_rmw_tensix<STACC_RELU_ApplyRelu_RMW>(enable);\n"
STALL = "    TTI_STALLWAIT(p_stall::STALL_CFG, p_stall::MATH);\n"
THRESHOLD = "    cfg_reg_rmw_tensix<STACC_RELU_ReluThreshold_RMW>(5);\n"
pytestmark = pytest.mark.slow


@pytest.fixture
def change(change_checkout):
    return partial(change_checkout, file=FILE, text=HEADER)


def test_other_code_with_the_same_effects_is_proved(change):
    run = change(("(dst_index | ct_dim) + (dst_index & ct_dim)", "(dst_index ^ ct_dim) + 2 * (dst_index & ct_dim) + 0"))
    assert run.status == 0


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (("_RMW>(5)", "_RMW>(6)"), "llk_math_mine.h:20: with `_llk_math_set_mine_`, STACC_RELU_ReluThreshold is 0x6"),
        ((RELU, f"if (enable) {RELU}"), "in the next kernel"),
        (("TTI_ELWADD", "TTI_ELWSUB"), "of Dst is"),
        ((".set(ADDR_MOD_1)", ".set(ADDR_MOD_2)"), "ADDR_MOD_DST_SEC1_DestIncr is 0x0, and was 0x2"),
        ((STALL, STALL + "if (enable) reg_write(0xFFB12068, 1 << 11);"), "debug features is 0x800, and was 0x0"),
        (("{.incr = 8}", "{.incr = 16}"), "of Dst is"),
        (("TTI_SETRWC(3,", "TTI_SETRWC(1,"), "banks of SrcB"),
        (("TTI_SETRWC(3, 0, 0, 0, 0, 15)", "TTI_SETRWC(3, 0, 0, 0, 0, 4)"), "of Dst is"),
    ],
    ids=["field", "leak", "instruction", "other modifier", "debug feature", "modifier", "bank kept", "counter left"],
)
def test_a_difference_in_data_or_state_is_refuted(change, edit, said):
    run = change(edit)
    assert (run.status, said in run.out) == (1, True)


@pytest.mark.parametrize(
    "edit",
    [
        (RELU + THRESHOLD, THRESHOLD + RELU),
        (STALL, ""),
        ("{.incr = 2}", "{.incr = 4}"),
        ("turn < ct_dim;", "turn < ct_dim + (ct_dim == 2);"),
        ("turn < ct_dim;", "turn < ct_dim + (dst_index == 5);"),
    ],
    ids=["order", "lost wait", "unused modifier", "against an assertion that calls", "beyond the samples"],
)
def test_other_effects_that_show_no_difference_are_undecided(change, edit):
    assert change(edit).status == 3


@pytest.mark.parametrize("edit", [("mode = n;", "mode = n + 1;"), ("8 + mode", "8 - mode")], ids=["writer", "reader"])
def test_a_static_variable_keeps_its_meaning_between_routines(change, edit):
    text = """static unsigned mode = 0;
inline void _llk_choose_(unsigned n) { mode = n; }
inline void _llk_use_() { TT_SETADCXX(4, 8 + mode, 0); }"""
    assert change(edit, text=text).status == 3


def test_a_caller_that_cannot_be_compiled_leaves_its_helper_open(change):
    text = """inline unsigned twice(unsigned n) { return n * 2; }
inline void _llk_plain_() { TT_SETADCXX(4, twice(2), 0); }
template <typename Shape> void _llk_shaped_(Shape shape) { TT_SETADCXX(4, twice(shape.rows), 0); }"""
    run = change(("n * 2", "n * n"), text=text)
    assert (run.status, "no call of `_llk_shaped_`" in run.out) == (3, True)


def test_an_init_with_no_routine_is_judged_by_the_state_that_it_leaves(change):
    text = HEADER.replace("void _llk_math_mine_(", "void _llk_math_other_(").replace(
        "init_() {", "init_() { TTI_SFPNOP;"
    )
    run = change(("{.incr = 2}", "{.incr = 4}"), text=text)
    assert (run.status, "ADDR_MOD_DST_SEC1_DestIncr is 0x4, and was 0x2" in run.out) == (1, True)


@pytest.mark.parametrize(("new", "status"), [((0, 8), 1), ((4, 0), 3)], ids=["operand", "order"])
def test_a_routine_whose_data_does_not_show_is_judged_by_its_operands(change, new, status):
    moves = "TTI_MOVD2A(0, {0}, ADDR_MOD_0, 2, {0}); TTI_MOVD2A(0, {1}, ADDR_MOD_0, 2, {1});"
    text = f'#include "llk_math_common.h"\ninline void _llk_math_mine_() {{ {moves.format(0, 4)} }}'
    run = change((moves.format(0, 4), moves.format(*new)), text=text)
    assert (run.status, "cannot follow is `MOVD2A" in run.out) == (status, status == 1)


def test_a_routine_is_run_in_the_upper_half_of_dst_too(change):
    text = HEADER.replace("(dst_index | ct_dim) + (dst_index & ct_dim) << 6", "get_dest_buffer_base()")
    run = change(("get_dest_buffer_base()", "0"), text=text)
    assert (run.status, "dest_section_flip()" in run.out) == (1, True)


def test_swapped_parameters_of_a_public_routine_do_not_pass(change):
    run = change(("dst_index, std::uint32_t ct_dim)", "ct_dim, std::uint32_t dst_index)"))
    assert (run.status, "have changed places" in run.out) == (3, True)


def test_a_function_that_only_assertions_call_does_not_count(change):
    run = change(("count < 9", "count < 5"))
    assert (run.status, "only assertions call them, so not compared: is_few" in run.out) == (0, True)


def test_a_function_that_other_code_calls_too_counts(change):
    text = HEADER.replace("_RMW>(5)", "_RMW>(is_few(6))")
    assert change(("count < 9", "count < 5"), text=text).status == 1


def test_a_public_routine_is_not_excused_by_its_callers(change):
    text = HEADER.replace("step_of", "_llk_step_of_")
    assert change(("n * 8", "n * n * 8"), text=text).status == 3


@pytest.mark.parametrize(("body", "status"), [("TTI_NOP;", 0), ("std::array<int, A>().missing();", 3)])
def test_a_new_function_that_nothing_calls_must_compile(change, body, status):
    run = change(("inline bool is_few", f"template <bool A> void _llk_new_() {{ {body} }}\ninline bool is_few"))
    assert (run.status, "only compiled: _llk_new_" in run.out) == (status, not status)


@pytest.mark.parametrize(("new", "status"), [("5 + more", 0), ("4 + more", 1)])
def test_a_new_parameter_must_leave_old_calls_alone(change, new, status):
    added = f"if (more > 1) TTI_NOP; cfg_reg_rmw_tensix<STACC_RELU_ReluThreshold_RMW>({new});"
    assert change(("bool enable", "bool enable, int more = 0"), (THRESHOLD, added)).status == status


@pytest.mark.parametrize(("new", "status"), [("n << 1", 0), ("n * 3", 3)])
def test_a_chip_with_no_model_passes_only_with_the_same_effects(change_checkout, new, status):
    metal = wheel_headers(LENDER) / "ttnn/tt_metal"  # Wormhole's headers stand in for Quasar's.
    shutil.copytree(metal / "tt-llk/tt_llk_wormhole_b0", "tt_llk_quasar")
    for folder in ("wormhole", "wormhole/wormhole_b0_defines"):
        shutil.copytree(metal / "hw/inc/internal/tt-1xx" / folder, "tests/hw_specific/quasar/inc", dirs_exist_ok=True)
    text = "inline void _llk_mine_(unsigned n) { __instrn_buffer[0] = n * 2; }"
    run = change_checkout(("n * 2", new), file="tt_llk_quasar/llk_lib/llk_mine.h", text=text, options=())
    assert (run.status, "no model of Quasar" in run.out) == (status, bool(status))
