"""A change that runs in every entry can still matter only to calls that no entry makes."""

import pytest

LONG = pytest.mark.slow
HEADER = """\
#include <type_traits>
#include "ckernel.h"
#include "sfpi.h"
using namespace sfpi;
%s
template <int A, int B = 1> inline void k() {
    vFloat x = dst_reg[0];
    %s
    dst_reg[0] = x;
    dst_reg++;
}
"""
EITHER = "if constexpr (A) x = x * 2.0f; else x = x * %s;"
TRAITS = "struct P { static constexpr float s = 2; }; struct Q { static constexpr float s = @; };"
RAW = "TTI_SFPLOADI(2, 0, @); TTI_SFPLOAD(0, 0, 3, 4); if (!A) TTI_SFPMOV(0, 2, 0, 0); TTI_SFPSTORE(0, 0, 3, 4);"
SWITCH = "switch (A) { case 0: case @: x = -x; break; default: x = abs(x); }"


@pytest.fixture
def edit(project, commit, cli):
    def run(text, old, new, call, init=""):
        manifest = f'[kernel.k]\nsource = "k.h"\nchips = ["wormhole"]\ninit = "{init}"\ncall = "{call}"\nchunks = 1\n'
        project({"k.h": text.replace("@", old), "verify.toml": manifest})
        commit()
        project({"k.h": text.replace("@", new)})
        return cli("diff", "--base", "HEAD", "--jobs", "1")

    return run


@pytest.mark.parametrize(
    ("body", "old", "new", "call", "wish"),
    [
        ("@ x = -x;", "", "if constexpr (A)", "k<1>();", "decide by `A` being false"),
        pytest.param("@ x = -x;", "if (A)", "", "k<1>();", "decide by `A` being false", marks=LONG),
        pytest.param("if constexpr (@) x = -x;", "A", "A && B", "k<1>(); k<0>();", "`B` being false", marks=LONG),
        pytest.param("x = x * (@ ? 2.0f : 3.0f);", "A", "A || !B", "k<1>(); k<0>();", "`B` being false", marks=LONG),
        pytest.param("if (A) { x = x + x; @", "} x = -x;", "x = -x; }", "k<1>();", "`A` being false", marks=LONG),
        pytest.param(SWITCH, "1", "2", "k<0>(); k<7>();", "jump to `case 2`", marks=LONG),
    ],
)
def test_a_changed_condition_must_go_each_way(edit, body, old, new, call, wish):
    run = edit(HEADER % ("", body), old, new, call)
    assert (run.status, run.verdicts()["equivalent"]) == (3, "proved")
    assert wish in run.result("change-covered")["reason"]


@pytest.mark.parametrize(
    ("body", "old", "new", "call"),
    [
        ("if constexpr (@) x = -x;", "A && B", "!(!B || !A)", "k<1, 1>(); k<0, 1>(); k<1, 0>();"),
        pytest.param(SWITCH, "1", "2 - 1", "k<1>(); k<7>();", marks=LONG),
        pytest.param(f"x = @; {EITHER % '3.0f'}", "-x", "-(-(-x))", "k<1>();", marks=LONG),
    ],
)
def test_a_sound_change_passes(edit, body, old, new, call):
    assert edit(HEADER % ("", body), old, new, call).status == 0


@pytest.mark.parametrize(
    ("before", "body", "init"),
    [
        ("inline void init() { vConstFloatPrgm1 = @; }", EITHER % "vConstFloatPrgm1", "init();"),
        pytest.param("inline float get() { return @; }", f"float s = get(); {EITHER % 's'}", "", marks=LONG),
        pytest.param(TRAITS, "x = x * std::conditional_t<A, P, Q>::s;", "", marks=LONG),
    ],
)
def test_a_changed_value_that_only_another_call_reads_is_undecided(edit, before, body, init):
    run = edit(HEADER % (before, body), "4.0f", "5.0f", "k<1>();", init)
    assert (run.status, run.verdicts()["change-covered"]) == (3, "unknown")


@LONG
def test_so_is_a_changed_constant_in_a_register(edit):
    text = f'#include "ckernel.h"\ntemplate <int A> inline void k() {{ {RAW} }}'
    assert edit(text, "0x4080", "0x40a0", "k<1>();").verdicts()["change-covered"] == "unknown"


@LONG
def test_a_sequence_is_checked_when_one_of_its_kernels_changes(project, commit, cli):
    header = """#include "ckernel.h"
inline void a() { TTI_SFPLOADI(0, 0, 0x3f00); TTI_SFPCONFIG(0, 12, 0); TTI_SFPSTORE(9, 0, 3, 0); }
inline void b() { TTI_SFPMOV(0, %s, 0, 0); TTI_SFPSTORE(0, 0, 3, 0); }"""
    manifest = """
        defaults = { source = "k.h", chips = ["wormhole"] }
        kernel = { a = { call = "a();" }, b = { call = "b();" } }
        sequence.both = { kernels = ["a", "b"] }
    """
    project({"k.h": header % 9, "verify.toml": manifest})
    commit()
    assert cli("diff", "--base", "HEAD").results(property="isolated") == []
    project({"k.h": header % 12})
    assert cli("diff", "--base", "HEAD").result("isolated")["verdict"] == "refuted"


@pytest.mark.parametrize(("old", "new", "status"), [("0", "2", 3), pytest.param("2", "0", 0, marks=LONG)])
def test_a_newly_named_format_is_wrong_for_float16(edit, old, new, status):
    text = '#include "ckernel.h"\nvoid k() { TTI_SFPLOAD(0, 0, 3, 0); TTI_SFPSTORE(0, @, 3, 4); }'
    run = edit(text, old, new, "k();")
    assert (run.status, "Float16" in run.out) == (status, status == 3)


STRIDED = """#include "ckernel.h"
template <int N> void k(int out) { for (int d = 0; d < %s; d++) TT_SFPSTORE(9, 4, 3, %s + 2 * d); }"""


@pytest.mark.parametrize(
    ("text", "old", "new", "status"),
    [
        (STRIDED % ("N", "@"), "out * 64", "out * 32", 3),
        pytest.param(STRIDED % ("@", "out * 64"), "N", "2", 3, marks=LONG),
        pytest.param(STRIDED % ("N", "@"), "out * 64", "(out << 6)", 0, marks=LONG),
    ],
    ids=["stride", "count", "harmless"],
)
def test_the_arguments_of_an_entry_may_hide_an_edit(edit, text, old, new, status):
    run = edit(text, old, new, "k<2>(0);")
    assert (run.status, "its own instructions are as before" in run.out) == (status, status == 3)


@LONG
@pytest.mark.parametrize(
    ("text", "old", "new", "call"),
    [
        (STRIDED % ("N", "@"), "out * 64", "out * 32", "k<2>(0x0u);"),
        (STRIDED % ("N", "@"), "out * 64", "out * 32", "(void)(1 + 1 + 1 + 1 + 1 + 1 + 1 + 1); k<2>(0);"),
        (STRIDED % ("N", "@"), "out * 64", "out * 64 / (1 - out)", "k<2>(0);"),
        ('#include "ckernel.h"\nvoid k() { TTI_SFPLOAD(0, @, 3, 0); TTI_SFPSTORE(0, 2, 3, 4); }', "0", "2", "k();"),
    ],
    ids=["hexadecimal", "tenth number", "new fault", "second bf16"],
)
def test_no_form_of_a_call_escapes_those_doubts(edit, text, old, new, call):
    assert edit(text, old, new, call).status == 3


@LONG
@pytest.mark.parametrize(("old", "new"), [("0, 3, out", "2, 3, out"), ("out * 64", "out * 32")], ids=["bf16", "stride"])
def test_two_files_get_those_doubts_too(project, cli, old, new):
    text = '#include "ckernel.h"\nvoid k(int out) { TTI_SFPLOAD(0, 0, 3, 4); TT_SFPSTORE(0, 0, 3, out * 64); }'
    project({"old.h": text, "new.h": text.replace(old, new)})
    assert cli("diff", "old.h", "new.h", "--chip", "wormhole", "--call", "k(0);").status == 3
