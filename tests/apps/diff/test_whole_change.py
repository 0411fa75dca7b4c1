"""`diff` passes only if it has compared all that changed."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.evidence
HEADER = """\
#include "ckernel.h"
#include "sfpi.h"
constexpr int N = sfpi::SFPLOAD_ADDR_MODE_NOINC;
constexpr int RARE = 1, SPARE = 2;
constexpr int DERIVED = RARE + 0;
namespace other { constexpr int SPARE = 3; }
constexpr int TABLE[] = {0, 1};
struct Shape { int used = 0; int unused = 1; };
enum class Mode { PLAIN, FANCY };
#define RARE_STORE(reg) TT_SFPSTORE(reg, 0, N, 0)
#define PICK(first) ((first) ? 0 : 1)
#ifdef TRACED
#define TRACE(action) action
constexpr int SOURCE = 1;
#else
#define TRACE(action)
constexpr int SOURCE = 0;
#endif
constexpr int folded(bool first) { if (first) return 0; return 1; }
inline void step(int rows) { TT_INCRWC(0, rows, 0, 0); }
inline void never() { TTI_SFPNOP; }
template <bool MAX, int TILE = 0>
inline void k(int mode = 7) {
    constexpr int result = (MAX ? 0 : 1) + folded(MAX) + PICK(MAX) + TABLE[0] + Shape{}.used + SOURCE;
    const int local = 4;
    TTI_SFPLOAD(0, 0, N, TILE);
    TTI_SFPLOAD(SPARE, 0, N, 64);
    TTI_SFPSWAP(0, 0, SPARE, 1);
    TRACE(step(2));
    if (mode == 1) {
        RARE_STORE(DERIVED + other::SPARE + local + Shape{}.unused);
        TTI_SFPMOV(0, 5, 6, 0);
    }
    switch (mode) {
        case 0: break;
        case 2: TTI_SFPMOV(0, 1, 0, 1); break;
    }
#if defined(SLOW)
    TTI_SFPMOV(0, 3, 0, 0);
#endif
    if constexpr (MAX) TTI_SFPSTORE(result, 0, N, 0);
    else TTI_SFPSTORE(1, 0, N, 0);
    if constexpr (MAX) return;
    TTI_SFPMOV(0, 7, 7, 0);
}
"""
MANIFEST = '[kernel.k]\nsource = "k.h"\nchips = ["wormhole"]\ncall = "k<true, 0>(0);"\nchunks = 1\n'
BREAK = "SFPSWAP(0, 0, SPARE, 1)", "SFPSWAP(0, SPARE, 0, 1)"


@pytest.fixture
def change(project, commit, cli):
    def run(*edits, before=None, after=None, options=()):
        project({"k.h": HEADER, "verify.toml": MANIFEST} | (before or {}))
        commit()
        text = Path("k.h").read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        project({"k.h": text} | (after or {}))
        return cli("diff", "--base", "HEAD", "--jobs", "1", *options)

    return run


def listed(numbers):
    runs = [run.split("-") for run in numbers.split(",")]
    return [line for run in runs for line in range(int(run[0]), int(run[-1]) + 1)]


def line_of(text):
    return HEADER[: HEADER.index(text)].count("\n") + 1


def test_each_kind_of_unreached_change_is_named_with_its_line(change):
    cases = [
        ("else TTI_SFPSTORE(1,", "else TTI_SFPSTORE(5,", "the `else` of `if constexpr (MAX)`"),
        ("SFPMOV(0, 3, 0, 0)", "SFPMOV(0, 3, 0, 1)", "#if defined ( SLOW )"),
        ("SFPMOV(0, 5, 6, 0)", "SFPMOV(0, 6, 5, 0)", "the body of `if (mode == 1)`"),
        ("SFPMOV(0, 1, 0, 1)", "SFPMOV(0, 1, 0, 0)", "`case 2`"),
        ("SFPMOV(0, 7, 7, 0)", "SFPMOV(0, 7, 7, 1)", "this statement"),
        ("RARE = 1", "RARE = 2", "uses `RARE`"),
        ("SPARE = 3", "SPARE = 4", "uses `SPARE`"),
        ("unused = 1", "unused = 2", "uses `unused`"),
        ("local = 4", "local = 5", "uses `local`"),
        ("PLAIN, FANCY", "FANCY, PLAIN", "uses `FANCY`"),
        ("SOURCE = 1", "SOURCE = 2", "#ifdef TRACED"),
        ("TT_SFPSTORE(reg, 0, N, 0)", "TT_SFPSTORE(reg, 0, N, 2)", "uses `RARE_STORE`"),
        ("{0, 1}", "{0, 2}", "element 1 of `TABLE`"),
        ("(MAX ? 0 : 1)", "(MAX ? 0 : 2)", "`MAX` is false"),
        ("? 0 : 1)\n", "? 0 : 2)\n", "`(first)` is false"),
        ("return 1;", "return 2;", "`folded`"),
        ("TILE = 0", "TILE = 64", "the default of `TILE`"),
        ("mode = 7", "mode = 1", "the default of `mode`"),
        ("step(2)", "step(4)", "the argument of `TRACE`"),
        ("{ TTI_SFPNOP; }", "{ }", "`never`"),
    ]
    run = change(*[(old, new) for old, new, _ in cases])
    assert (run.status, run.verdicts()["equivalent"]) == (3, "proved")
    lines = [line.split(":", 2) for line in run.result("change-covered")["reason"].splitlines() if line[:4] == "k.h:"]
    for old, _, wish in cases:
        assert any(line_of(old) in listed(numbers) and wish in text for _, numbers, text in lines), old


def test_changes_that_are_reached_or_are_none_pass(change):
    run = change(
        ("    if (mode == 1) {", "    if (mode ==   /* rare */ 1)\r\n    {  // A comment."),
        ("inline void never() { TTI_SFPNOP; }\n", ""),
        ("constexpr int folded", "inline void never() { TTI_SFPNOP; }\nconstexpr int folded"),
        ('#include "ckernel.h"', '#ifndef K_H\n#define K_H\n#include "ckernel.h"'),
        ("7, 7, 0);\n}", "7, 7, 0);\n}\n#endif"),
        ("SPARE = 2", "SPARE = 3"),
        ("(MAX ? 0 : 1)", "(MAX ? 1 - 1 : 1)"),
        ("return 0;", "return 0 * 2;"),
        ("{0, 1}", "{0u, 1}"),
        ("case 0: break;", "case 0: TTI_SFPNOP; break;"),
    )
    assert (run.status, run.out.count("change-covered")) == (0, 0)


@pytest.mark.parametrize(
    "edits",
    [
        [("mode == 1", "mode == 3")],
        [("#if defined(SLOW)", "#if defined(SLOWER)")],
        [("        TTI_SFPMOV(0, 5, 6, 0);\n    }", "    }\n    TTI_SFPMOV(0, 5, 6, 0);")],
        [("SPARE = 2", "SPARE = 3")],
    ],
    ids=["condition", "directive", "moved", "constant of both"],
)
@pytest.mark.slow
def test_a_branch_changes_with_its_condition_and_its_constants(change, edits):
    run = change(*edits, before={"k.h": HEADER.replace("SFPMOV(0, 1, 0, 1)", "SFPMOV(0, SPARE, 0, 1)")})
    assert (run.status, run.verdicts()["change-covered"]) == (3, "unknown")


def test_a_changed_value_is_followed_to_the_code_that_it_steers(change):
    header = """\
#include "sfpi.h"
constexpr int CHECKED = 1, LIMIT = 1;
static_assert(CHECKED < 8);
template <bool> struct Traits { static constexpr int SIGN = 0; };
template <> struct Traits<false> { static constexpr int SIGN = 1; };
template <bool MAX, int> void k(int mode) {
    const bool rare = mode == 1;
    int sign = 0;
    sign = 1;
    TTI_SFPMOV(0, 0, 0, Traits<MAX>::SIGN);
    if (mode) TTI_SFPMOV(0, CHECKED, 0, 0);
    if (mode > LIMIT) TTI_SFPMOV(0, 0, 0, 1);
    if (rare) TTI_SFPMOV(0, 0, 0, 1);
    if (mode) TT_SFPMOV(0, 0, 0, sign);
}
"""
    edits = [(f"{start} 1", f"{start} 2") for start in ("CHECKED =", "LIMIT =", "SIGN =", "mode ==", "sign =")]
    reason = change(*edits, before={"k.h": header}).result("change-covered")["reason"]
    assert {line.split(":")[1] for line in reason.splitlines() if line[:4] == "k.h:"} == {
        "2",
        "5",
        "9",
        "11",
        "12",
        "13",
    }


@pytest.mark.slow
def test_another_using_directive_changes_all_of_its_file(change):
    before = {"k.h": "namespace a {}\nnamespace b {}\nusing namespace a;\n" + HEADER}
    assert change(("using namespace a", "using namespace b"), before=before).status == 3


def test_a_change_in_what_leads_to_a_branch_needs_that_branch(change):
    header = """\
#include "sfpi.h"
constexpr bool is_rare(int mode) { return mode == 1; }
inline bool negate(int sign) { TT_SFPMOV(0, 0, 0, sign); return true; }
template <bool, int> void k(int mode) {
    if (is_rare(mode)) TTI_SFPMOV(0, 0, 0, 1);
    negate(0); mode && negate(1);
    /* */
    if (mode) TTI_SFPMOV(0, 1, 0, 0);
}
"""
    run = change(("== 1", "== 3"), ("negate(1)", "negate(0)"), ("/* */", "return;"), before={"k.h": header})
    lines = run.result("change-covered")["reason"].splitlines()
    assert {line.split(":")[1] for line in lines if line[:4] == "k.h:"} == {"5", "6", "8"}


@pytest.mark.parametrize(("body", "status"), [("", 3), ("TTI_SFPNOP;", 0)])
@pytest.mark.slow
def test_a_header_that_takes_the_place_of_another_is_compared_with_it(change, body, status):
    files = {
        "a/f.h": "inline void f() { TTI_SFPNOP; }",
        "b/f.h": f"inline void f() {{ {body} }}",
        "k.h": '#include "f.h"\ntemplate <bool, int> void k(int mode) { TTI_SFPSTORE(0, 0, 3, 0); if (mode) f(); }',
        "verify.toml": MANIFEST + 'includes = ["a"]',
    }
    assert change(before=files, after={"verify.toml": MANIFEST + 'includes = ["b"]'}).status == status


@pytest.mark.slow
def test_renaming_a_file_with_its_function_and_tables_hides_no_fault(project, commit, cli):
    text = "template <bool MAX, int> void k(int) { TTI_SFPNOP; TTI_SFPNOP; TTI_SFPNOP; TTI_SFPSTORE(MAX, 0, 3, 0); }"
    both = MANIFEST + MANIFEST.replace("kernel.k", "kernel.k2").replace("true", "false")
    project({"k.h": text, "verify.toml": both})
    commit()
    Path("k.h").unlink()
    renamed = both.replace("kernel.k", "kernel.m").replace('"k', '"m')
    project({"m.h": text.replace("void k", "void m").replace("(MAX", "(!MAX"), "verify.toml": renamed})
    assert cli("diff", "--base", "HEAD", "--jobs", "1").status == 3


@pytest.mark.parametrize(("waiver", "status"), [("", 3), ('[diff]\nwaive = ["host/*.h"]', 0)])
def test_a_header_that_no_entry_includes_must_be_waived(change, waiver, status):
    run = change(before={"host/a.h": "int a = 1;"}, after={"host/a.h": "int a = 2;", "verify.toml": MANIFEST + waiver})
    assert run.status == status
    assert ("changed, but waived: host/a.h" if waiver else "host/a.h:1: needs an entry that includes") in run.out


@pytest.mark.parametrize(
    ("edits", "manifest"),
    [
        ([], MANIFEST.replace("kernel.k", "kernel.renamed")),
        ([("void k(", "void larger(")], MANIFEST.replace("kernel.k", "kernel.larger").replace("k<", "larger<")),
        ([], MANIFEST.replace("kernel.k", "kernel.other").replace("k<true, 0>(0)", "step(2)")),
        ([], MANIFEST + "outputs.y = { tile = 3 }"),
        ([], MANIFEST + 'assume = ["dst == 0"]'),
        ([], MANIFEST.replace("wormhole", "blackhole")),
    ],
    ids=["renamed", "function too", "removed", "outputs", "assume", "chip"],
)
@pytest.mark.slow
def test_a_changed_table_hides_no_broken_kernel(change, edits, manifest):
    run = change(BREAK, *edits, after={"verify.toml": manifest})
    assert (run.status, bool(run.results(property="equivalent", verdict="refuted"))) == (1, True)


def test_a_kernel_may_go_with_its_table_and_a_new_one_may_come(change):
    gone = '[kernel.gone]\nsource = "gone.h"\nchips = ["wormhole"]\ncall = "never();"\n'
    come = gone.replace("gone", "come").replace("never", "come").replace("wormhole", "blackhole")
    before = {"gone.h": "inline void never() { TTI_SFPNOP; }", "verify.toml": MANIFEST + gone}
    after = {"gone.h": "", "come.h": "inline void come() { TTI_SFPNOP; }", "verify.toml": MANIFEST + come}
    run = change(before=before, after=after)
    assert (run.status, "removed since HEAD: gone" in run.out, "checked in full: come" in run.out) == (0, True, True)


def test_an_entry_that_is_not_selected_still_accounts_for_its_code(change):
    both = MANIFEST + MANIFEST.replace("kernel.k", "kernel.min").replace("true", "false")
    run = change(("else TTI_SFPSTORE(1,", "else TTI_SFPSTORE(5,"), before={"verify.toml": both}, options=["-k", "k"])
    assert (run.status, "only by entries that are not selected" in run.out) == (0, True)


def test_an_entry_that_does_not_compile_costs_no_other_its_verdict(change):
    run = change(after={"verify.toml": MANIFEST + MANIFEST.replace("kernel.k", "kernel.bad").replace("k<", "gone<")})
    assert (run.status, run.verdicts()["equivalent"], "gone" in run.report["error"]) == (2, "proved", True)


@pytest.mark.parametrize(("folder", "waived", "status"), [("../lib", False, 3), ("made", False, 3), ("made", True, 0)])
@pytest.mark.slow
def test_a_header_that_git_does_not_hold_has_no_old_version(change, folder, waived, status):
    manifest = f'{MANIFEST}includes = ["{folder}"]\n[diff]\nwaive = {[folder] * waived}'
    files = {
        "k.h": '#include "made.h"\n' + HEADER,
        f"{folder}/made.h": "",
        ".gitignore": "made",
        "verify.toml": manifest,
    }
    assert change(before=files).status == status


def test_two_files_are_held_to_their_whole_difference(project, cli):
    project({"old.h": HEADER, "new.h": HEADER.replace("else TTI_SFPSTORE(1,", "else TTI_SFPSTORE(5,")})
    command = "diff", "old.h", "new.h", "--chip", "wormhole", "--call", "k<true>(0);"
    assert (cli(*command).status, cli(*command, "--waive", "new.h").status) == (3, 0)


def test_the_old_file_is_not_built_with_an_edited_helper_from_the_current_folder(project, cli):
    wrapper = '#include "sfpu/helper.h"\n'
    project({"../old/wrapper.h": "#include <sfpu/helper.h>\n", "../old/sfpu/helper.h": HEADER})
    project({"mine.h": wrapper, "sfpu/helper.h": HEADER.replace(*BREAK)})
    assert cli("diff", "../old/wrapper.h", "mine.h", "--chip", "wormhole", "--call", "k<true>(0);").status == 1


@pytest.mark.parametrize(
    ("folder", "include", "arguments"),
    [("new", "cfg.h", ["../old/src/k.h", "src/k.h", "-I", "inc"]), (".", "inc/cfg.h", ["old/src/k.h", "new/src/k.h"])],
)
def test_each_file_is_built_with_its_own_checkouts_headers(project, cli, monkeypatch, folder, include, arguments):
    kernel = f'#include "{include}"\ninline void k() {{ TTI_SFPSTORE(REG, 0, 3, 0); }}'
    constants = {f"{side}/inc/cfg.h": f"#define REG {reg}" for side, reg in (("old", 9), ("new", 10), (".", 10))}
    monkeypatch.chdir(project(constants | {"old/src/k.h": kernel, "new/src/k.h": kernel}) / folder)
    assert cli("diff", *arguments, "--chip", "wormhole", "--call", "k();").status == 1


def test_linked_folders_are_searched_once_and_a_dangling_manifest_is_an_error(project, cli):
    project({"../elsewhere/k.h": HEADER, "../elsewhere/verify.toml": MANIFEST})
    for name, aim in (("linked", "../elsewhere"), ("again", "../elsewhere"), ("loop", ".")):
        Path(name).symlink_to(aim)
    assert cli("check").verdicts() == {"hazard-free": "proved"}
    Path("verify.toml").symlink_to("gone.toml")
    run = cli("check")
    assert (run.status, "leads to no file" in run.err) == (2, True)


HANDED_ON = """\
#include "ckernel.h"
template <int FIXED> inline void inner(int mode, int source) {
    if (mode) TT_SFPMOV(0, source, FIXED, 0);
    TTI_SFPSTORE(9, 0, 3, 0);
}
inline void outer(int mode, int reg) { inner<2>(mode, reg); }
inline void k(int mode) { outer(mode, 1); }
"""


@pytest.mark.parametrize("edit", [("outer(mode, 1)", "outer(mode, 0)"), ("inner<2>", "inner<3>")])
@pytest.mark.parametrize(("mode", "status"), [(0, 3), (1, 0)])
def test_a_changed_argument_must_be_read_by_the_function_that_gets_it(change, edit, mode, status):
    run = change(edit, before={"k.h": HANDED_ON, "verify.toml": MANIFEST.replace("k<true, 0>(0)", f"k({mode})")})
    assert run.status == status
    assert ("k.h:3: " in run.out) == (status == 3)


BRANCH = "if (rare) { TT_SFPSTORE(%s, 0, 3, 0); } else { TTI_SFPSTORE(9, 0, 3, 0); }"
CALLEE = f"inline void f(bool rare, int reg) {{ {BRANCH % 'reg'} }}"
OF_A_FIELD = f"inline void f(bool rare, const P& p) {{ {BRANCH % 'p.reg'} }}"
LONG = pytest.mark.slow


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "body"),
    [
        (f"constexpr int REG = @;\n{CALLEE}", "f(rare, REG);"),
        ("", f"auto f = [](bool rare, int reg) {{ {BRANCH % 'reg'} }}; f(rare, @);"),
        ("static int saved;\ninline void save(int reg) { saved = reg; }", f"save(@); {BRANCH % 'saved'}"),
        pytest.param(f"#define REG @\n{CALLEE}", "f(rare, REG);", marks=LONG),
        pytest.param(CALLEE, "int reg = @; f(rare, reg);", marks=LONG),
        pytest.param(CALLEE.replace("int reg", "int reg = @"), "f(rare);", marks=LONG),
        pytest.param(f"inline int chosen() {{ return @; }}\n{CALLEE}", "f(rare, chosen());", marks=LONG),
        pytest.param(f"#define F(reg) do {{ {BRANCH % 'reg'} }} while (0)", "F(@);", marks=LONG),
        pytest.param(f"struct P {{ int reg; }};\n{OF_A_FIELD}", "P p; p.reg = @; f(rare, p);", marks=LONG),
        ("inline void choose(int& out) { out = @; }", f"int reg = 0; choose(reg); {BRANCH % 'reg'}"),
        pytest.param("void choose(int* out) { *out = @; }", f"int r = 0; choose(&r); {BRANCH % 'r'}", marks=LONG),
        pytest.param("void fill(int out[]) { out[0] = @; }", f"int r[1]; fill(r); {BRANCH % 'r[0]'}", marks=LONG),
        pytest.param("", f"int reg = 0; int& same = reg; same = @; {BRANCH % 'reg'}", marks=LONG),
        pytest.param("", f"int reg = 0; auto at = &reg; (*at) += @; {BRANCH % 'reg'}", marks=LONG),
        pytest.param("constexpr int REG = @;", f"TT_SFPMOV(0, 0, REG / 4, 0); {BRANCH % 'REG'}", marks=LONG),
    ],
)
def test_a_changed_value_is_followed_to_the_branch_that_reads_it(change, before, body):
    text = f'#include "ckernel.h"\n{before}\ninline void k(bool rare) {{ {body} }}\n'
    old = {"k.h": text.replace("@", "1"), "verify.toml": MANIFEST.replace("k<true, 0>(0)", "k(false)")}
    run = change(before=old, after={"k.h": text.replace("@", "2")})
    assert (run.status, run.verdicts()["change-covered"]) == (3, "unknown")
