"""What a change to a vendor's checkout may do and still pass, each with the wrong changes that lie next to it."""

import pytest

from verifier.apps.diff.checkout import deadlines

pytestmark = pytest.mark.evidence
FILE = "tt_llk_wormhole_b0/llk_lib/llk_pack_mine.h"
START = '#pragma once\n#include "ckernel.h"\n#include "llk_assert.h"\nusing namespace ckernel;\n'
WAIT = "TTI_STALLWAIT(p_stall::STALL_CFG, p_stall::PACK);"


@pytest.fixture
def change(change_checkout):
    def run(text, *edits, **more):
        return change_checkout(*edits, file=FILE, text=START + text, **more)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(("caller", "status"), [("", 0), ("TTI_REPLAY(0, 2, 0, 1);", 3)], ids=["plain", "recording"])
def test_an_added_wait_is_judged_where_it_is_called_too(change, caller, status):
    text = f"inline void step() {{ TTI_NOP; }}\ninline void _llk_mine_() {{ {caller} step(); TTI_DMANOP; }}"
    run = change(text, ("TTI_NOP;", f"{WAIT} TTI_NOP;"))
    assert (run.status, "waits were added" in run.out) == (status, True)


GUARDED = """inline void _llk_mine_(unsigned n) {
    LLK_ASSERT(n == 1 || n == 4, "n");
    TT_SETDMAREG(0, n & 7, 0, 8);
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "edits", "status"),
    [
        ("", [("n & 7", "n & 5")], 0),
        ("", [("n & 7", "n & 3")], 3),
        ("", [("n & 7", "n & 3"), ("n == 1 || n == 4", "n == 1")], 3),
        ("inline void _llk_caller_() { _llk_mine_(2); }", [("n & 7", "n & 5")], 3),
    ],
    ids=["refused values", "a valid value", "a value that only the new version refuses", "a caller that is refused"],
)
def test_only_calls_that_the_old_version_refuses_may_differ(change, more, edits, status):
    run = change(GUARDED + more, *edits)
    assert run.status == status
    assert status or "no call fails an LLK_ASSERT of the old version" in run.out


MEMBERS = """constexpr unsigned OUTER = 3;
struct p_mine { constexpr static unsigned EARLIER = 1; unsigned girth; static unsigned outer() { return OUTER; } };
enum class Mine { ALDER, BIRCH };
inline void _llk_mine_() { TT_SETDMAREG(0, p_mine::outer(), 0, 8); }
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (("unsigned girth;", "constexpr static unsigned LATER = 2; unsigned girth;"), 0),
        (("ALDER, BIRCH", "ALDER, BIRCH, CEDAR"), 0),
        (("ALDER, BIRCH", "ALDER, CEDAR, BIRCH"), 3),
        (("EARLIER = 1", "EARLIER = 2"), 3),
        (("unsigned girth;", "unsigned before; unsigned girth;"), 3),
        (("unsigned girth;", "constexpr static unsigned OUTER = 2; unsigned girth;"), 3),
    ],
    ids=["constant", "last enumerator", "moved enumerator", "other value", "field", "hides a name"],
)
def test_a_new_name_passes_if_it_alters_no_old_one(change, edit, status):
    run = change(MEMBERS, edit)
    assert run.status == status, run.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "status"),
    [([], 0), ([("0, 5, 0", "0, 6, 0")], 3), ([("using", '#include "other.h"\nusing')], 2)],
    ids=["alone", "with another edit", "for another"],
)
def test_an_include_of_a_missing_file_may_be_dropped(change, edits, status):
    text = '#include "gone.h"\ninline void _llk_mine_() { TT_SETDMAREG(0, 5, 0, 8); }'
    run = change(text, ('#include "gone.h"\n', ""), *edits)
    assert run.status == status


@pytest.mark.slow
@pytest.mark.parametrize(("new", "status"), [("n << 1", 0), ("n * 3", 3), ("get_operand_id(n)", 2)])
def test_a_header_of_tt_metal_is_left_out(change, new, status):
    text = '#include "llk_operands.h"\ninline void _llk_mine_(unsigned n) { TT_SETDMAREG(0, n * 2, 0, 8); }'
    assert change(text, ("n * 2", new)).status == status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "status"),
    [("HALF ? N / 2 : N", 0), ("HALF ? N : N % 64", 3), ("HALF || N == 77 ? N / 2 : N", 3)],
    ids=["new mode", "old mode", "either mode"],
)
def test_a_templates_number_may_be_reworked_behind_a_new_switch(change, value, status):
    text = "template <unsigned N> void _llk_mine_() { constexpr unsigned n = N; TT_SETDMAREG(0, n, 0, 8); }"
    run = change(text, ("<unsigned N>", "<unsigned N, bool HALF = false>"), ("n = N", f"n = {value}"))
    assert run.status == status


@pytest.mark.slow
@pytest.mark.parametrize(("value", "status"), [("shape.face_r_dim + 1", 1), ("shape.face_r_dim", 3)])
def test_versions_with_other_parameters_are_told_the_same_tile(change, value, status):
    text = """#include "tensor_shape.h"
inline void _llk_set_mine_(std::uint32_t face_r_dim = 16) {
    cfg_reg_rmw_tensix<STACC_RELU_ReluThreshold_RMW>(face_r_dim);
}"""
    run = change(text, ("std::uint32_t face_r_dim = 16", "TensorShape shape"), ("(face_r_dim)", f"({value})"))
    assert (run.status, "which was _llk_set_mine_()" in run.out) == (status, status == 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (("face < 4", "face != 4"), 0),
        (("face < 4", "face < 2"), 3),
        (("kernel(tile,", "kernel(tile + 1,"), 3),
        ((", std::forward<Args>(args)...", ""), 3),
    ],
    ids=["the same", "fewer calls", "other argument", "lost arguments"],
)
def test_a_launcher_must_make_the_same_calls_of_its_kernel(change, edit, status):
    text = """template <typename Callable, typename... Args>
inline void _llk_math_mine_sfpu_params_(Callable&& kernel, unsigned tile, Args&&... args) {
    for (int face = 0; face < 4; ++face) kernel(tile, std::forward<Args>(args)...);
}"""
    run = change(text, edit)
    assert (run.status, "proved: equivalent" in run.out) == (status, not status)


@pytest.mark.slow
@pytest.mark.parametrize(("body", "status"), [("((void)sizeof(holds))", 0), ("(TTI_NOP, (void)(holds))", 3)])
def test_the_macro_of_assertions_may_change_while_it_does_nothing(change_checkout, body, status):
    text = "#define LLK_ASSERT(holds, why) ((void)(holds))\n"
    assert change_checkout(("((void)(holds))", body), file=FILE, text=text).status == status


@pytest.mark.parametrize(("first", "limit", "status"), [('#include "gone.h"', 9, 0), ("", 2, 2)], ids=["always", "now"])
def test_a_broken_header_is_excused_only_if_it_never_compiled(change, project, first, limit, status):
    user = f'{first}\n#include "llk_pack_mine.h"\ninline unsigned _llk_user_() {{ return Mine<4>::girth(); }}'
    project({FILE.replace("mine", "user"): user})
    text = "template <int N> struct Mine { static unsigned girth() { static_assert(N < 8); return N; } };"
    assert change(text, ("N < 8", f"N < {limit}")).status == status


def test_a_header_that_gets_no_time_is_undecided(change, monkeypatch):
    monkeypatch.setattr(deadlines, "_LEAST_SECONDS", 0)
    run = change(GUARDED, ("n & 7", "7 & n"), options=("--chip", "wormhole", "--timeout", "0.001"))
    assert (run.status, "llk_pack_mine.h" in run.out, "not compiled in time" in run.out) == (3, True, True)


def test_a_change_whose_coverage_gets_no_time_is_undecided(change, monkeypatch):
    monkeypatch.setattr(deadlines, "_LEAST_SECONDS", 0)
    monkeypatch.setattr("verifier.apps.diff.checkout.verdicts.COVERING", 0)
    run = change(GUARDED, ("n & 7", "7 & n"))
    assert (run.status, "no time to find out" in run.out) == (3, True)


@pytest.mark.slow
def test_a_new_switch_may_guard_a_callees_use_of_a_number(change):
    text = """template <unsigned N> void part() { TT_SETDMAREG(0, N, 0, 8); }
template <unsigned N> void _llk_mine_() { part<N>(); }"""
    halved = "{ if constexpr (HALF) TT_SETDMAREG(0, N / 2, 0, 8); else TT_SET"
    edits = ("<unsigned N>", "<unsigned N, bool HALF = false>"), ("part<N>", "part<N, HALF>"), ("{ TT_SET", halved)
    assert change(text, *edits).status == 0
