"""Wrong commits in a vendor's checkout that the likeliest calls do not show, and right ones that look like them."""

import pytest

pytestmark = pytest.mark.slow
ROUTINES = "tt_llk_wormhole_b0/llk_lib/llk_pack_mine.h"
KERNELS = "tt_llk_wormhole_b0/common/inc/sfpu/ckernel_sfpu_mine.h"
PUBLIC = "inline void _llk_mine_(unsigned n, unsigned m = 1, bool on = false) { TT_SETADCXX(4, n, m + on); }\n"
TEMPLATE = "template <bool A, int N = 3> void _llk_mine_() { TTI_SETADCXX(4, N, A); }\n"
LOOP = """inline void _calculate_mine_(const int iterations) {
    for (int d = 0; d < iterations; d++) { TTI_SFPSTORE(9, 0, 3, 0); TTI_INCRWC(0, 2, 0, 0); }
}"""
TILES = """inline void fetch(unsigned tile) { TT_SFPLOAD(0, 0, 3, tile * 64); }
inline void _calculate_mine_(unsigned dst_index_in0, unsigned dst_index_in1, unsigned dst_index_out) {
    fetch(dst_index_in0);
    const unsigned offset = dst_index_in1 * 64;
    TT_SFPLOAD(1, 0, 3, offset);
    TTI_SFPXOR(0, 1, 0, 0);
    TT_SFPSTORE(0, 0, 3, dst_index_out * 64);
}"""
PREPARED = """template <bool FAST> void _init_mine_(unsigned value) {
    TT_SFPLOADI(0, 2, (value & 0xFFFF) + FAST); TTI_SFPCONFIG(0, 12, 0);
}
inline void _calculate_mine_() { TTI_SFPMOV(0, 12, 0, 0); TTI_SFPSTORE(0, 0, 3, 0); }"""
WAITING = "inline void _llk_mine_() { volatile unsigned* cfg = (unsigned*)0xFFEF0000; cfg[3] = 1; }"


@pytest.mark.parametrize(
    ("text", "edit", "said"),
    [
        (PUBLIC, ("unsigned m = 1", "unsigned k = 0, unsigned m = 1"), "changed places"),
        (PUBLIC, ("unsigned m = 1, bool on = false", "bool on = false, unsigned m = 1"), "changed places"),
        (PUBLIC, ("bool on = false) { TT_SETADCXX(4, n, m + on)", "int k = 0) { TT_SETADCXX(4, n, m - k)"), "places"),
        ("using count = unsigned;" + PUBLIC, ("unsigned n, unsigned m", "const count& m, count n"), "changed places"),
        (TEMPLATE, ("bool A,", "bool A, int M = 0,"), "changed places"),
        (PUBLIC, ("}\n", "}\ninline void _llk_mine_(int) {}\n"), "has a namesake"),
        (PUBLIC + "inline void _llk_mine_(int) {}", ("inline void _llk_mine_(int) {}", ""), "has a namesake"),
        (TEMPLATE, ("}\n", "}\ntemplate <> void _llk_mine_<true, 5>() {}\n"), "has a namesake"),
        (PUBLIC, ("}\n", "}\nnamespace ckernel::sfpu { constexpr int FACE_HEIGHT = 8; }\n"), "has a namesake"),
        (PUBLIC, ("}\n", "}\n#define DISABLE_SFPLOADMACRO\n"), "has a namesake"),
        (WAITING, ("volatile ", ""), "lost a `volatile`"),
        (PUBLIC, ("TT_SETADCXX(4, n, m + on);", "\n#ifdef __clang__\nTT_SETADCXX(4, n, m + on);\n#endif\n"), "GCC"),
    ],
)
def test_a_change_that_no_call_of_ours_can_show_is_undecided(change_checkout, text, edit, said):
    run = change_checkout(edit, file=ROUTINES, text=text)
    assert (run.status, said in run.out) == (3, True)


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        ("template <int ITERATIONS = 8> void _llk_mine_() { TTI_SETADCXX(4, ITERATIONS, 0); }", ("= 8", "= 4")),
        ("template <bool A, bool B = A> void _llk_mine_() { TTI_SETADCXX(4, B, 0); }", ("= A", "= !A")),
        ("void _llk_mine_(int a = 1, int b = 2) { TT_SETADCXX(4, a + b, 0); }", ("1, int b = 2", "2, int b = 1")),
        ("template <DataFormat F> void _llk_mine_() { TTI_SETADCXX(4, unsigned(F) & 63, 0); }", ("& 63", "& 15")),
        (TEMPLATE.replace("TTI_SETADCXX(4, N,", "constexpr int n = N; TTI_SETADCXX(4, n,"), ("4, n,", "4, n & 63,")),
        ("constexpr int MASK = 255;" + TEMPLATE.replace("4, N,", "4, N & MASK,"), ("255", "127")),
        (PUBLIC, ("TT_SETADCXX(4, n, m + on);", "\n#ifdef TRISC_MATH\nTT_SETADCXX(4, n, m + on);\n#endif\n")),
        (PUBLIC, ("m + on", "m + on * COMPILE_FOR_TRISC")),
    ],
    ids=["default", "computed default", "two defaults", "enumerator", "local", "mask", "thread", "thread's number"],
)
def test_other_arguments_and_threads_count_for_a_routine(change_checkout, text, edit):
    assert change_checkout(edit, file=ROUTINES, text=text).status in (1, 3)


@pytest.mark.parametrize(
    ("text", "edit", "status"),
    [
        (LOOP, ("d < iterations", "d < 8"), 1),
        (LOOP, ("d < iterations", "d < (iterations & 63)"), 3),
        (TILES, ("dst_index_in1 * 64", "(dst_index_in0 + 1) * 64"), 1),
        (TILES, ("3, offset)", "3, offset & 255)"), 1),
        (TILES, ("tile * 64", "tile % 4 * 64"), 1),
        (PREPARED, ("value & 0xFFFF", "(value + (value == 77 * 1)) & 0xFFFF"), 3),
        (PREPARED.replace("unsigned value", "").replace("(value & 0xFFFF)", "5"), (" + FAST", " - FAST"), 3),
        (LOOP, ("int d = 0; d < iterations; d++) {", "int d = 1; d <= iterations; d++) { TTI_SFPNOP;"), 0),
        (TILES, ("TT_SFPLOAD(1, 0, 3, offset);", "TTI_SFPNOP; TT_SFPLOAD(1, 0, 3, dst_index_in1 << 6);"), 0),
    ],
    ids=["count", "masked count", "tile", "masked tile", "helper", "init's argument", "init's switch", "loop", "shift"],
)
def test_other_arguments_count_for_a_kernel(change_checkout, text, edit, status):
    assert change_checkout(edit, file=KERNELS, text=text).status == status


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (PUBLIC, ("}\n", "}\ninline void _llk_mine_(DataFormat) {}\n")),
        (PUBLIC, ("unsigned m = 1", "DataFormat k = DataFormat::Int8, unsigned m = 1")),
        (TEMPLATE, ("4, N, A", "4, 2 * N - N, A")),
    ],
    ids=["overload", "parameter", "linear"],
)
def test_a_change_that_no_old_call_can_mistake_passes(change_checkout, text, edit):
    assert change_checkout(edit, file=ROUTINES, text=text).status == 0


FILL = "inline void _calculate_mine_(float value) { sfpi::dst_reg[0] = value; }"
BITS = "inline void _calculate_mine_(unsigned value) { sfpi::dst_reg[0] = __builtin_bit_cast(float, value); }"
EITHER = """template <typename T> void _calculate_mine_(T value) {
    if constexpr (std::is_same_v<T, float>) sfpi::dst_reg[0] = value;
    else sfpi::dst_reg[0] = __builtin_bit_cast(float, value);
}"""
ONE = "inline void _calculate_mine_() { sfpi::dst_reg[0] = 3.5f; }"
FROM_INIT = "inline void _init_mine_() { sfpi::vConstFloatPrgm0 = 3.5f; }\n" + ONE.replace(
    "3.5f", "sfpi::vConstFloatPrgm0"
)
IN_PARTS = """inline void _load_mine_() { TTI_SFPLOADI(5, 0, 0x4000); }
inline void _calculate_mine_() { TTI_SFPSTORE(5, 0, 3, 0); }"""


@pytest.mark.parametrize(
    ("old", "new", "statuses"),
    [
        (FILL, BITS, (1, 3)),
        (EITHER, BITS, (1, 3)),
        (ONE, FROM_INIT, (3,)),
        (TILES, TILES.replace("    const", "TT_SFPSTORE(0, 0, 3, dst_index_out * 64); const"), (1,)),
        (IN_PARTS, IN_PARTS.replace("(5,", "(6,"), (3,)),
    ],
    ids=["type", "deduced type", "new init", "over the second input", "register of two parts"],
)
def test_a_kernel_is_called_as_its_old_callers_do(change_checkout, old, new, statuses):
    assert change_checkout((old, new), file=KERNELS, text=old).status in statuses


MACRO = "#define MINE_OP(a, b) ((a << 4) + b)\n#define MINE(a, b) TTI_SETADCXX(4, MINE_OP(a, b), 0)\n"
METHOD = "struct Mine { static constexpr unsigned of(unsigned a, unsigned b) { return a * 2 + b; } };\n"
USER = "inline void _llk_mine_() { MINE(0, Mine::of(1, 1)); }"


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (("a << 4", "a << 5"), 3),
        (("unsigned a, unsigned b", "unsigned b, unsigned a"), 3),
        (("unsigned b) { return a * 2 + b", "const std::uint32_t c) { return a * 2 + c"), 0),
    ],
    ids=["macro", "method", "spelling"],
)
def test_users_in_the_tree_do_not_speak_for_those_outside(change_checkout, project, edit, status):
    project({"tests/sources/mine.cpp": "void run() { MINE(1, Mine::of(2, 3)); }"})
    assert change_checkout(edit, file=ROUTINES, text=MACRO + METHOD + USER).status == status


@pytest.mark.parametrize(
    ("new", "status"),
    [("enum Mine { MINE_ON, MINE_OFF };", 3), ("enum Mine { MINE_OFF, MINE_ON };", 0), ("#define MINE_ON 2", 3)],
    ids=["other values", "the same values", "macro"],
)
def test_a_constant_that_is_declared_anew_keeps_its_value(change_checkout, project, new, status):
    project({"tests/sources/mine.cpp": "int run() { return MINE_ON; }"})
    old = "constexpr bool MINE_OFF = false;\nconstexpr bool MINE_ON = true;"
    assert change_checkout((old, new), file=ROUTINES, text=f"{old}\n").status == status


READ = "inline unsigned _llk_mine_(unsigned a) { volatile unsigned* p = (volatile unsigned*)a; return p[0]; }"
MODES = "template <bool ON = false> void _llk_mine_() { TTI_SETADCXX(4, ON ? 5 : 3, 0); }"
AS_ENUM = """enum class Mine { No, Yes };
template <Mine M = Mine::No> void _llk_mine_() { TTI_SETADCXX(4, M == Mine::Yes ? 5 : 3, 0); }"""
WITHOUT_MODES = "inline void _llk_mine_() { TTI_SETADCXX(4, 3, 0); }"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (READ, "inline unsigned _llk_mine_(unsigned a) { return *(unsigned*)a; }", 3),
        (READ, "inline unsigned _llk_mine_(unsigned a) { return *(volatile unsigned*)a; }", 0),
        (PUBLIC, "using mine_t = std::uint16_t;\n" + PUBLIC.replace("unsigned n", "mine_t n"), 3),
        (PUBLIC, "using mine_t = std::uint32_t;\n" + PUBLIC.replace("unsigned n", "mine_t n"), 0),
        (MODES, AS_ENUM.replace("5", "6"), 3),
        (MODES, AS_ENUM, 0),
        (MODES, WITHOUT_MODES, 0),
        (MODES.replace(" = false", ""), WITHOUT_MODES, 3),
    ],
    ids=["plain", "volatile", "narrow alias", "alias", "wrong mode", "enumeration", "default", "no default"],
)
def test_a_rewritten_routine_serves_all_its_old_calls(change_checkout, old, new, status):
    assert change_checkout((old, new), file=ROUTINES, text=old).status == status


BITS_OF = "inline sfpi::vFloat mine(unsigned bits) { return __builtin_bit_cast(float, bits); }\n"
OVERLOADED = f"""inline sfpi::vFloat mine(float value) {{ return value; }}
{BITS_OF}inline void _calculate_mine_() {{ sfpi::dst_reg[0] = mine(0x40000000u); }}
"""
CONFIGURED = """#include "mine_config.h"
#ifdef MINE_TWO
inline void _calculate_mine_() { sfpi::dst_reg[0] = 2.0f; }
#else
inline void _calculate_mine_() { sfpi::dst_reg[0] = 1.0f; }
#endif
"""
CONSTANT = "TTI_SFPLOADI(0, 0, 0x4000); TTI_SFPCONFIG(0, 12, 0); TTI_SFPNOP;"
TWO_KERNELS = f"""inline void _init_%s_() {{ {CONSTANT} }}
inline void _calculate_theirs_() {{ TTI_SFPMOV(0, 12, 0, 0); TTI_SFPSTORE(0, 0, 3, 0); }}
inline void _calculate_mine_() {{ TTI_SFPLOADI(1, 0, 0x4000); TTI_SFPSTORE(1, 0, 3, 0); }}
"""
HOISTED = "TTI_SFPLOADI(1, 0, 0x4000)", "TTI_SFPMOV(0, 12, 1, 0)"
ROW_OF = "inline void fetch(unsigned tile) { TT_SFPLOAD(0, 0, 3, tile * 64); }"
NARROW_ROW = """inline std::uint8_t row(unsigned tile) { return tile * 64; }
inline void fetch(unsigned tile) { TT_SFPLOAD(0, 0, 3, row(tile)); }"""


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (OVERLOADED, (OVERLOADED, OVERLOADED.replace(BITS_OF, "") + BITS_OF)),
        (TWO_KERNELS % "theirs", HOISTED),
        (TWO_KERNELS % "constants", HOISTED),
        (TILES, (ROW_OF, NARROW_ROW)),
        (LOOP, ("SFPSTORE(9, 0,", "SFPSTORE(9, DST_ACCUM_MODE ? 3 : 2,")),
    ],
    ids=["overload moved", "another's init", "guessed init", "narrow result", "Float16"],
)
def test_a_kernel_that_suits_only_our_guesses_does_not_pass(change_checkout, text, edit):
    assert change_checkout(edit, file=KERNELS, text=text).status in (1, 3)


def test_a_dropped_include_counts_for_the_files_that_ask_for_its_macros(change_checkout, project):
    folder = KERNELS.rpartition("/")[0]
    project({KERNELS: CONFIGURED, f"{folder}/mine_two.h": "#define MINE_TWO\n"})
    edit = '#include "mine_two.h"', ""
    assert change_checkout(edit, file=f"{folder}/mine_config.h", text=f"{edit[0]}\n").status in (1, 3)


@pytest.mark.parametrize(
    "masked",
    [
        "\n#define ROW(n) ((n) & 63)\nTTI_SETADCXX(4, ROW(N), A);",
        "constexpr auto row = [](int n) { return n & 63; }; TTI_SETADCXX(4, row(N), A);",
        "struct Row { unsigned n : 6; }; constexpr Row row{N}; TTI_SETADCXX(4, row.n, A);",
    ],
    ids=["macro", "lambda", "bit-field"],
)
def test_a_number_that_goes_out_of_sight_may_be_masked_there(change_checkout, masked):
    assert change_checkout(("TTI_SETADCXX(4, N, A);", masked), file=ROUTINES, text=TEMPLATE).status in (1, 3)


@pytest.mark.parametrize("guard", ["ifdef KERNEL_BUILD", "ifndef ENV_LLK_INFRA"])
def test_the_vendors_builds_differ_in_their_macros(change_checkout, guard):
    statement = "TT_SETADCXX(4, n, m + on);"
    run = change_checkout((statement, f"\n#{guard}\n{statement}\n#endif\n"), file=ROUTINES, text=PUBLIC)
    assert (run.status, "all of the vendor's builds" in run.out) == (3, True)


@pytest.mark.parametrize(("members", "status"), [("ROW, COL", 3), ("COL, ROW, BOTH", 0)])
def test_enumerators_keep_their_numbers_for_outside_code(change_checkout, project, members, status):
    project({"tests/sources/mine.cpp": "void run() { _llk_mine_<Mine(1)>(); }"})
    text = "enum class Mine { COL, ROW };\ntemplate <Mine M> void _llk_mine_() { TTI_SETADCXX(4, M == Mine::ROW, 0); }"
    assert change_checkout(("COL, ROW", members), file=ROUTINES, text=text).status == status


def test_the_kernels_of_ttnn_count_as_callers(change_checkout):
    text = "namespace mine {\ninline void set_addr_mod_base() { TTI_SETC16(2, 1); }\n"
    text += "inline void _llk_mine_() { set_addr_mod_base(); }\n}"
    edits = ("() { TTI_SETC16(2, 1)", "(int base = 0) { TT_SETC16(2, base)"), ("base();", "base(1);")
    assert change_checkout(*edits, file=ROUTINES, text=text).status in (1, 3)


def test_the_order_of_operations_is_not_the_same_everywhere(change_checkout):
    text = '#include "llk_sfpu_types.h"\ntemplate <SfpuType T> void _llk_mine_() { TTI_SETC16(2, T == SfpuType::abs); }'
    edit = "T == SfpuType::abs", "T >= SfpuType::abs && T <= SfpuType::abs"
    assert change_checkout(edit, file=ROUTINES, text=text).status == 3


def test_a_guessed_call_that_issues_nothing_is_undecided_and_no_error(change_checkout):
    run = change_checkout(("d = 0;", "d = iterations;"), file=KERNELS, text=LOOP)
    assert (run.status, "issues no instruction in one of the versions" in run.out) == (3, True)


TOTAL = """inline void _calculate_mine_(bool first) {
    if (first) TTI_SFPMOV(0, 9, 7, 0);
    TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPIADD(0, 0, 7, 4); TTI_SFPSTORE(7, 4, 3, 0); /* end */
}"""
CAST = "inline void _calculate_fp32_to_mine_() { TTI_SFPLOAD(0, 0, 3, 0); TTI_SFPSTORE(0, 4, 3, 0); }"
SUM = """inline void _calculate_mine_(unsigned tile_idx_0 = 0, unsigned tile_idx_1 = 0, unsigned tile_idx_dst = 0) {
    TT_SFPLOAD(0, 4, 3, tile_idx_0 * 64); /* spill */ TT_SFPLOAD(1, 4, 3, tile_idx_1 * 64);
    TTI_SFPIADD(0, 1, 0, 4); TT_SFPSTORE(0, 4, 3, tile_idx_dst * 64);
}"""


@pytest.mark.parametrize(
    ("text", "edit", "status", "said"),
    [
        (TOTAL, ("/* end */", "if (first) TTI_SFPMOV(0, 9, 7, 0);"), 3, "another value in L7"),
        (CAST, ("SFPLOAD(0, 0,", "SFPLOAD(0, 3,"), 3, "only the width in its name"),
        (CAST, ("TTI_SFPSTORE", "TTI_SFPLOAD(0, 3, 3, 0); TTI_SFPSTORE"), 3, "only the width in its name"),
        (SUM, ("/* spill */", "TT_SFPSTORE(0, 4, 3, tile_idx_dst * 64);"), 1, "is refuted"),
        (SUM, ("/* spill */", "TTI_SFPNOP;"), 0, "PASSED"),
    ],
    ids=["carried sum", "named width", "one more load", "in place", "harmless"],
)
def test_a_kernel_is_also_called_in_ways_that_its_name_does_not_suggest(change_checkout, text, edit, status, said):
    run = change_checkout(edit, file=KERNELS, text=text)
    assert (run.status, said in run.out) == (status, True)


@pytest.mark.parametrize(
    ("before", "body", "status"),
    [
        ("", "static_assert(A || 1); TTI_SETADCXX(4, 1, A);", 0),
        ("", "TTI_SETADCXX(4, COUNT, A);", 3),
        ("#define ISSUE TTI_SETADCXX(4, COUNT, A)\n", "ISSUE;", 3),
    ],
)
def test_an_argument_may_shift_to_a_parameter_that_nothing_reads(change_checkout, before, body, status):
    text = f"{before}template <bool A, int ROWS, int COUNT = 8> void _llk_mine_() {{ {body} }}"
    run = change_checkout(("int ROWS, ", ""), file=ROUTINES, text=text)
    assert (run.status, "changed places" in run.out) == (status, status == 3)


BY_MACRO = """inline void _init_uint16_to_fp16b_() {
    TTI_SFPLOADI(0, 10, 0); TTI_SFPLOADI(0, 8, 0x0300); TTI_SFPCONFIG(0, 4, 0); TTI_SFPCONFIG(0x000, 8, 1);
}
inline void _calculate_uint16_to_fp16b_() { TTI_SFPLOADMACRO(0, 6, 3, 0); TTI_SFPNOP; TTI_SFPNOP; }"""


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (("TTI_SFPLOADMACRO(0, 6, 3, 0);", "TTI_SFPLOAD(0, 6, 3, 0); TTI_SFPSTORE(0, 0, 3, 0);"), 0),
        (("0x000,", "0x002,"), 3),
    ],
    ids=["same mode", "bf16 in the init"],
)
def test_the_mode_of_a_scheduled_store_counts(change_checkout, edit, status):
    run = change_checkout(edit, file=KERNELS, text=BY_MACRO)
    assert (run.status, "follows the format of Dst" in run.out) == (status, status == 3)


SHARING = """inline void %s() { TTI_REPLAY(0, 1, 0, 1); TTI_SFPNOT(0, 0, 0, 0); }
inline void _calculate_mine_() { TTI_SFPLOAD(0, 4, 3, 0); TTI_REPLAY(0, 1, 0, 0); TTI_SFPSTORE(0, 4, 3, 0); }
inline void _save_mine_() { /* start */ TTI_SFPSTORE(9, 4, 3, 64); }"""


@pytest.mark.parametrize(("set_up", "said"), [("_init_mine_", "now overwrites"), ("_program_", "now leaves a setting")])
def test_a_kernel_may_not_spoil_the_set_up_of_an_unchanged_one(change_checkout, set_up, said):
    run = change_checkout(("/* start */", "TTI_REPLAY(0, 1, 1, 1);"), file=KERNELS, text=SHARING % set_up)
    assert (run.status, said in run.out) == (3, True)


def test_an_init_may_serve_a_kernel_of_another_header(change_checkout, project):
    user = "inline void _calculate_mine_slope_() { TTI_SFPSTORE(2, 4, 3, 0); }"
    project({KERNELS.replace("mine", "mine_slope"): user})
    text = """inline void _init_mine_() { TTI_SFPLOADI(2, 2, 7); }
    inline void _calculate_mine_() { TTI_SFPSTORE(2, 4, 3, 0); }"""
    run = change_checkout(("LOADI(2", "LOADI(3"), ("STORE(2", "STORE(3"), file=KERNELS, text=text)
    assert (run.status, "`_calculate_mine_slope_` has no init" in run.out) == (3, True)


MIXED = """inline void _calculate_fp32_to_mine_() {
    TTI_SFPLOAD(0, 0, 3, 0); TTI_SFPLOAD(1, 3, 3, 64); TTI_SFPXOR(0, 1, 0, 0); TTI_SFPSTORE(0, 4, 3, 0);
}"""
RECORDED = """
inline void _calculate_mine_() { TTI_REPLAY(0, 1, 0, 1); TTI_SFPNOT(0, 0, 0, 0); TTI_SFPSTORE(9, 4, 3, 0); }
inline void _finish_mine_() { TTI_SFPLOAD(0, 4, 3, 0); TTI_REPLAY(0, 1, 0, 0); TTI_SFPSTORE(0, 4, 3, 0); }"""
HANDED = """inline void _calculate_mine_() { TTI_SFPLOAD(4, 4, 3, 0); TTI_SFPSTORE(4, 4, 3, 64); /* end */ }
inline void _finish_mine_() { TTI_SFPSTORE(p_sfpu::LREG4, 4, 3, 128); }"""


@pytest.mark.parametrize(
    ("text", "edit"),
    [
        (MIXED, ("(0, 0, 3, 0); TTI_SFPLOAD(1, 3, 3, 64)", "(0, 3, 3, 0); TTI_SFPLOAD(1, 0, 3, 64)")),
        (MIXED, ("(0, 0, 3, 0); TTI_SFPLOAD(1, 3, 3, 64)", "(1, 0, 3, 64); TTI_SFPLOAD(0, 3, 3, 0)")),
        (RECORDED, ("TTI_SFPNOT(0, 0, 0, 0)", "TTI_SFPABS(0, 0, 0, 0)")),
        (HANDED, ("/* end */", "TTI_SFPNOT(0, 4, 4, 0);")),
    ],
    ids=["modes exchanged", "modes and order exchanged", "another recording", "another value"],
)
def test_the_same_names_and_counts_excuse_no_other_content(change_checkout, text, edit):
    assert change_checkout(edit, file=KERNELS, text=text).status == 3


WITH_INITS = """inline void _init_mine_() {}
inline void _calculate_mine_() { TTI_SFPLOAD(4, 4, 3, 0); TTI_SFPSTORE(4, 4, 3, 64); /* end */ }
inline void _init_rest_() {}
inline void _calculate_rest_() { %s }"""
NO_INITS = "\n".join(WITH_INITS.splitlines()[1::2])


@pytest.mark.parametrize(
    ("text", "rest", "status"),
    [
        (WITH_INITS, "TTI_SFPSTORE(4, 4, 3, 128);", 3),
        (NO_INITS, "TTI_SFPSTORE(2 + 2, 4, 3, 128);", 3),
        (NO_INITS, "constexpr int v = p_sfpu::LREG4; TTI_SFPSTORE(v, 4, 3, 128);", 3),
        (NO_INITS, "int v = p_sfpu::LREG4; TT_SFPLOAD(v, 4, 3, 0); TT_SFPSTORE(v, 4, 3, 128);", 0),
    ],
    ids=["with an init", "by number", "by another name", "loaded first"],
)
def test_an_unchanged_kernel_may_take_over_a_register(change_checkout, text, rest, status):
    run = change_checkout(("/* end */", "TTI_SFPNOT(0, 4, 4, 0);"), file=KERNELS, text=text % rest)
    assert run.status == status


TIED = """template <int N, bool ON = false> void inner() { TTI_SETADCXX(4, N, ON); }
template <int N, bool DENSE = false> void _llk_mine_() { static_assert(!DENSE || %s); inner<N, DENSE>(); }"""


@pytest.mark.parametrize(
    ("condition", "said"), [("N % 24 == 0", "compiles to other code"), ("N * N == 0x79", "no numbers that were tried")]
)
def test_a_switch_that_needs_certain_numbers_is_not_passed_over(change_checkout, condition, said):
    run = change_checkout(("inner<N, DENSE>", "inner<N>"), file=ROUTINES, text=TIED % condition)
    assert (run.status in (1, 3), said in run.out or "is refuted" in run.out) == (True, True), run.out


def test_a_narrowed_assertion_is_reported(change_checkout):
    text = "template <int N> void _llk_mine_() { static_assert(N <= (true ? 9 : 3)); TTI_SETADCXX(4, N, 0); }"
    run = change_checkout(("<=", "<"), file=ROUTINES, text=text)
    assert "refuses template arguments" in run.out
    assert run.status == 3


IN_PLACE = """template <int ITERATIONS> void _calculate_mine_(unsigned dst_index_in, unsigned dst_index_out) {
    if (dst_index_out == dst_index_in) {
        for (int d = 0; d < ITERATIONS; d++) { TT_SFPSTORE(9, 0, 3, dst_index_in * 64); TTI_INCRWC(0, 2, 0, 0); }
    } else {
        for (int i = 0; i < ITERATIONS; i++) { TT_SFPSTORE(10, 0, 3, dst_index_out * 64); TTI_INCRWC(0, 2, 0, 0); }
    }
}"""


def test_each_path_meets_more_than_one_count(change_checkout):
    run = change_checkout(("d < ITERATIONS; d++) {", "d < 8; d++) { TTI_SFPNOP;"), file=KERNELS, text=IN_PLACE)
    assert run.status == 1


def test_a_harmless_edit_hides_no_stride_that_depends_on_the_count(change_checkout):
    text = """template <int ITERATIONS> void _calculate_mine_(unsigned dst_index_in, unsigned dst_index_out) {
        for (int d = 0; d < ITERATIONS; d++) {
            TT_SFPLOAD(0, 4, 3, dst_index_in * 64); TT_SFPSTORE(0, 4, 3, dst_index_out * 64); TTI_INCRWC(0, 2, 0, 0);
        }
    }"""
    edit = (
        "TT_SFPSTORE(0, 4, 3, dst_index_out * 64)",
        "TTI_SFPNOP; TT_SFPSTORE(0, 4, 3, dst_index_out * ITERATIONS * 8)",
    )
    assert change_checkout(edit, file=KERNELS, text=text).status == 1


@pytest.mark.parametrize("added", ["TTI_SFPCONFIG(0, 12, 1);", "TTI_REPLAY(0, 1, 1, 1); TTI_SFPNOP;"])
def test_a_kernel_may_not_start_to_use_what_other_inits_set(change_checkout, added):
    run = change_checkout(("for (", f"{added} for ("), file=KERNELS, text=LOOP)
    assert (run.status, "another kernel's set-up" in run.out) == (3, True)
