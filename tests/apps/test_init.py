import tomllib
from pathlib import Path

from verifier.apps.cpp.functions import functions
from verifier.apps.cpp.source import Source, Sources
from verifier.apps.scaffold.library import Library
from verifier.apps.scaffold.values import template_choice
from verifier.chip.loading import load_chip
from verifier.frontend import Build

VENDOR_STYLE = """\
#include "ckernel.h"
// void commented_out() {}
#define OPEN { \\
    "}"
namespace ckernel { namespace sfpu {
struct Helper { void method() {} };
enum class Op { ADD, SUB, BANNED };
inline void step() { if (true) { const char brace = '}'; } }
template <bool APPROX, Op op = Op::ADD> inline void init_scale() {}
template <bool APPROX, bool is_fp32_dest_acc_en, Op op, int ITERATIONS, bool IDLE = false>
__attribute__((always_inline)) inline void _calculate_scale_(
    const std::uint32_t in, [[maybe_unused]] const std::uint32_t out, float by = 2) {
    static_assert(op != Op::BANNED);
    step();
    TT_SFPLOAD(APPROX, op == Op::SUB, ADDR_MOD_6, in);
#ifdef SLOW
    if (APPROX && op == Op::ADD) TTI_SFPNOP;
#endif
}
inline void cast_fp32_to_fp16b() { TTI_SFPNOP; }
}}
namespace mine::detail { struct Table {}; inline void pick_int32(Table& table) {} }
"""


def manifest(path="verify.toml"):
    return tomllib.loads(Path(path).read_text("utf-8"))


def test_only_functions_outside_classes_and_comments_count(project):
    found = functions(Source(project({"k.h": VENDOR_STYLE}) / "k.h"))
    names = ("step", "init_scale", "_calculate_scale_", "cast_fp32_to_fp16b")
    wanted = [*((("ckernel", "sfpu"), name) for name in names), (("mine", "detail"), "pick_int32")]
    assert [(function.scope, function.name) for function in found] == wanted


def test_init_covers_what_leads_to_other_code_and_says_what_it_cannot_guess(project, cli):
    project({"scale.h": "\ufeff" + VENDOR_STYLE.replace("\n", "\r\n")})
    assert "Fill in FILL_IN_table in [kernel.pick_int32]" in cli("init", "scale.h", "--chip", "wormhole").out
    tables = manifest()["kernel"]
    assert {name: table["call"] for name, table in tables.items()} == {
        "_calculate_scale_": "_calculate_scale_<false, DST_32BIT, Op::SUB, 8, false>(0, 1);",
        "_calculate_scale__ADD": "_calculate_scale_<false, DST_32BIT, Op::ADD, 8, false>(0, 1);",
        "_calculate_scale__APPROX": "_calculate_scale_<true, DST_32BIT, Op::SUB, 8, false>(0, 1);",
        "_calculate_scale__APPROX_ADD_IDLE": "_calculate_scale_<true, DST_32BIT, Op::ADD, 8, true>(0, 1);",
        "_calculate_scale__SLOW": "_calculate_scale_<true, DST_32BIT, Op::ADD, 8, false>(0, 1);",
        "cast_fp32_to_fp16b": "cast_fp32_to_fp16b();",
    }
    modifier = "addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6);"
    assert tables["_calculate_scale__APPROX"]["init"] == f"{modifier} init_scale<true, Op::SUB>();"
    assert [tables[name]["formats"] for name in ("_calculate_scale_", "cast_fp32_to_fp16b")] == [
        ["bf16", "fp32"],
        ["fp32"],
    ]
    assert '# call = "::mine::detail::pick_int32(FILL_IN_table);"' in Path("verify.toml").read_text()


def test_init_takes_a_folder_and_never_overwrites(project, cli):
    kernel = '#include "ckernel.h"\ninline void k() { TTI_SFPNOP; }'
    project({"a/blackhole/k.h": kernel, "a/wormhole/k.h": kernel, "a/wormhole/bad.h": "void bad() { missing(); }"})
    run = cli("init", "a", "--out", 'né "w"')
    assert (run.status, "[kernel.bad] does not build on wormhole" in run.out) == (0, True)
    tables = manifest('né "w"/verify.toml')["kernel"].values()
    assert [(t["source"], t["chips"]) for t in tables] == [(f"../a/{c}/k.h", [c]) for c in ("blackhole", "wormhole")]
    assert cli("check", 'né "w"').status == 0
    refused = cli("init", "a", "--out", 'né "w"')
    assert (refused.status, "--out" in refused.err) == (2, True)


def test_init_says_which_chip_it_lacks(project, cli):
    project({"llk/tt_llk_quasar/common/inc/sfpu/ckernel_sfpu_k.h": "inline void k() {}"})
    run = cli("init", "llk/tt_llk_quasar/common/inc/sfpu/ckernel_sfpu_k.h")
    assert (run.status, "it is for Quasar, of which there is no model" in run.err) == (2, True)


def test_init_finds_the_tree_and_the_chip(project, cli):
    header = "metal/tt_metal/tt-llk/tt_llk_blackhole/common/inc/sfpu/k.h"
    project({header: "inline void k_int32() {}", "metal/tt_metal/hw/inc/tensix.h": ""})
    cli("init", header)
    cli("init", "k.h", "--tree", "metal", "--out", "by_name.toml")
    wanted = {"tree": "metal", "source": "k.h", "chips": ["blackhole"]}
    assert manifest()["defaults"] == manifest("by_name.toml")["defaults"] == wanted


def test_a_call_that_issues_nothing_costs_no_other_its_verdict(project, cli):
    wide = "template <bool is_fp32_dest_acc_en> inline void calculate_wide() { if (is_fp32_dest_acc_en) TTI_SFPNOP; }"
    project({"k.h": f'#include "ckernel.h"\n{wide}'})
    assert cli("init", "k.h", "--chip", "wormhole").status == 0
    assert cli("check").verdicts() == {"hazard-free": "proved"}
    Path("verify.toml").write_text(Path("verify.toml").read_text().replace('["fp32"]', '["bf16", "fp32"]'))
    run = cli("check")
    assert (run.status, run.verdicts()) == (2, {"hazard-free": "proved"})
    assert "issues no instruction" in run.report["error"]


def test_a_templates_type_is_one_that_its_callers_pass(project):
    text = """template <typename T> void copy() {}
    inline void caller() { copy<sfpi::vUInt>(); }"""
    header = project({"k.h": text}) / "k.h"
    build = Build(origin="", folder=str(header.parent), source="", call="")
    library = Library(build, load_chip("wormhole"), Sources(), [header])
    assert template_choice(library.functions(header)[0], 0, library).values[0] == "sfpi::vUInt"
