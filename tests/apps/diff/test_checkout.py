"""`diff --base` in a vendor's checkout that has no manifest."""

import json
from functools import partial

import pytest

pytestmark = pytest.mark.evidence
FOLDER = "tt_llk_wormhole_b0"
KERNEL = f"{FOLDER}/common/inc/sfpu/ckernel_sfpu_mine.h"
HEADER = """\
#pragma once
#include "sfpi.h"
namespace ckernel::sfpu {
enum class Pick { FIRST, SECOND };
constexpr int SCRATCH = 1;
inline void _init_mine_() { TTI_SFPLOADI(0, 0, 0x4000); TTI_SFPCONFIG(0, 12, 0); }
inline void move(std::uint32_t from, std::uint32_t to) { TT_SFPMOV(0, from, to, 0); }
template <bool NEGATE, Pick pick, int ITERATIONS = 8>
inline void _calculate_mine_(std::uint32_t dst_index, bool twice) {
    static_assert(NEGATE || pick == Pick::FIRST);
    TT_SFPLOAD(0, 0, ADDR_MOD_3, dst_index * 64);
    move(0, SCRATCH);
    if constexpr (NEGATE && pick == Pick::SECOND) TTI_SFPMOV(0, SCRATCH, SCRATCH, 1);
    if (twice) TTI_SFPMOV(0, 12, SCRATCH, 0);
    if (dst_index * 7 == 21) TTI_SFPMOV(0, 9, SCRATCH, 0);
#ifdef SLOW
    TTI_SFPABS(0, SCRATCH, SCRATCH, 1);
#endif
    TTI_SFPSTORE(SCRATCH, 0, ADDR_MOD_3, 0);
}
}
"""


@pytest.fixture
def change(change_checkout):
    return partial(change_checkout, file=KERNEL, text=HEADER)


def test_the_same_code_is_a_proof_across_a_changed_signature(change):
    run = change(
        ("std::uint32_t dst_index, bool twice", "bool again, std::uint32_t dst_index"),
        ("if (twice)", "if (again)"),
        ("bool NEGATE, Pick pick,", "Pick pick, bool NEGATE,"),
        ("dst_index * 64", "dst_index << 6"),
        ("SCRATCH = 1", "SCRATCH = 2 - 1"),
    )
    assert (run.status, run.result("equivalent")["method"]) == (0, "the same machine code")


def test_a_change_in_one_instantiation_is_found_and_replayed(change, cli):
    run = change(("SCRATCH, SCRATCH, 1);\n    if (twice)", "SCRATCH, SCRATCH, 0);\n    if (twice)"))
    (found,) = run.results(verdict="refuted")
    assert (run.status, "<true, Pick::SECOND, 8>" in found["kernel"]) == (1, True)
    assert cli("replay", found["counterexample"]["file"]).status == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (("SFPABS(0, SCRATCH, SCRATCH, 1)", "SFPABS(0, SCRATCH, SCRATCH, 0)"), 1),
        (("(0, 12, SCRATCH, 0)", "(0, 12, SCRATCH, 1)"), 1),
        (("0x4000", "0x4040"), 1),
        (("TT_SFPMOV(0, from, to, 0)", "TT_SFPMOV(0, from, to, 1)"), 1),
        (("TT_SFPMOV(0, from, to, 0);", "TT_SFPMOV(0, from, to, 0); TTI_SFPNOP;"), 0),
        (("(0, 9, SCRATCH, 0)", "(0, 10, SCRATCH, 0)"), 3),
        (("    move(0, SCRATCH);", "    move(0, SCRATCH); if constexpr (ITERATIONS * 3 == 9) TTI_SFPNOP;"), 3),
        (("    move(0, SCRATCH);", "    move(0, SCRATCH)"), 2),
    ],
    ids=["#ifdef", "argument", "init", "helper", "harmless", "rare argument", "no instantiation", "does not compile"],
)
def test_each_way_into_a_kernel_is_covered_or_undecided(change, edit, status):
    assert change(edit).status == status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "edit"),
    [
        ("inline void _llk_mine_(std::uint32_t n) { ckernel::instrn_buffer[0] = n; }", ("uint32_t", "uint16_t")),
        ("constexpr int MINE = 4;\ninline void _llk_mine_(int n = MINE) { TT_SETADCXX(1, n, 0); }", ("= 4", "= 2")),
        ("#define MINE_OP(a) (a << 4)\n#define MINE(a) ckernel::instrn_buffer[0] = MINE_OP(a)\n", ("<< 4", "<< 5")),
        (
            "inline unsigned get(unsigned n) { return n; }\nvoid mine(int n) { TT_SETADCXX(get(n) >> 31, 0, 0); }",
            ("inline unsigned", "inline int"),
        ),
        ("template <int N> void mine() { constexpr int n = N; TTI_SETADCXX(4, n, 0); }", ("n = N", "n = N & ~4")),
        ("void mine() { constexpr int n = 1;\n#if MODE == 2\nTTI_SETADCXX(4, n, 0);\n#endif\n}", ("n = 1", "n = 2")),
    ],
    ids=[
        "narrower parameter",
        "constant of a default",
        "macro of a macro",
        "signed result",
        "odd number",
        "hidden reader",
    ],
)
def test_a_change_that_shows_only_in_callers_does_not_pass(change, text, edit):
    assert change(edit, file=f"{FOLDER}/llk_lib/llk_pack_mine.h", text=text).status in (1, 3)


def test_a_chip_with_no_model_is_said_to_be_so(change):
    run = change(("1", "2"), file="tt_llk_quasar/llk_lib/a.h", text="int a = 1;", options=())
    assert (run.status, "no model of Quasar" in run.out) == (3, True)


@pytest.mark.slow
def test_equal_results_for_sample_arguments_are_no_proof(change):
    text = "inline void k(std::uint32_t value) { TT_SFPLOADI(0, 2, value & 0xFFFF); TTI_SFPSTORE(0, 0, 3, 0); }"
    run = change(("value & 0xFFFF", "(value + (value == 1234567 * 1)) & 0xFFFF"), text=text)
    assert (run.status, "only for sample values of `value`" in run.out) == (3, True)


@pytest.mark.slow
def test_the_same_code_for_samples_of_a_templates_number_is_no_proof(change):
    text = "template <int VALUE> inline void k() { TTI_SFPLOADI(0, 2, VALUE); TTI_SFPSTORE(0, 0, 3, 0); }"
    run = change(("2, VALUE", "2, VALUE & 0xFF"), text=text)
    assert (run.status, "only for sample values of `VALUE`" in run.out) == (3, True)


def test_unreached_code_has_its_line_in_sarif(change, tmp_path):
    text = "#pragma once\nconstexpr int MINE = 1;\n"
    assert change(("= 1", "= 2"), file=f"{FOLDER}/llk_lib/llk_mine.h", text=text).status == 3
    (result,) = json.loads((tmp_path / "out/report.sarif").read_text())["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (f"{FOLDER}/llk_lib/llk_mine.h", 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "edit", "status"),
    [
        ("TTI_SFPSTORE(0, 0, 3, 0);", ("TTI_SFPLOADI(0, 0, 0);", ""), 3),
        ("TTI_SFPSTORE(9, 0, 1, 0);", ("LOADI(0, 0, 0)", "LOADI(0, 0, 1)"), 3),
        ("TTI_SFPSTORE(9, 0, 3, 0);", ("(9, 0, 3, 0)", "(9, 0, 1, 0)"), 1),
    ],
    ids=["register from another part", "state that both lack", "state that the new one lacks"],
)
def test_a_finding_that_may_come_from_the_guess_is_undecided(change, body, edit, status):
    text = f"inline void _init_k_() {{ TTI_SFPLOADI(0, 0, 0); }}\ninline void _calculate_k_() {{ {body} }}"
    assert change(edit, text=text).status == status


@pytest.mark.slow
def test_kernels_that_get_no_time_are_undecided(change):
    edit = ("TT_SFPMOV(0, from, to, 0);", "TT_SFPMOV(0, from, to, 0); TTI_SFPNOP;")
    run = change(edit, options=("--chip", "wormhole", "--timeout", "0.01"))
    assert (run.status, "were not run, past the limit of 0.04 s" in run.out) == (3, True)
