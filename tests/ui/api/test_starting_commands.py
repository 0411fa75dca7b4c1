import tomllib
from pathlib import Path

import pytest

from verifier.apps.scaffold.functions import code_of, functions

VENDOR_STYLE = """\
// void commented_out() {}
#define OPEN { \\
    "}"
namespace ckernel { namespace sfpu {
struct Helper { void method() {} };
inline void step() { if (true) { const char brace = '}'; } }
template <bool APPROX, Layout layout = Layout::TILE> inline void init_scale() {}
template <bool APPROX, bool is_fp32_dest_acc_en, int ITERATIONS, int SHIFT = 1 << 2>
__attribute__((always_inline)) inline void _calculate_scale_(
    const std::uint32_t in, [[maybe_unused]] const uint out, float by = 2) { step(); }
}}
namespace mine::detail { template <Mode mode> void pick_int32(Table<int, 2>& table) {} }
"""


def manifest(path="verify.toml"):
    return tomllib.loads(Path(path).read_text("utf-8"))


def test_init_writes_a_manifest_that_runs_and_never_overwrites(larger, cli):
    larger()
    before = Path("verify.toml").read_bytes()
    refused = cli("init", "larger.h")
    assert (refused.status, Path("verify.toml").read_bytes()) == (2, before)
    assert "--out" in refused.err
    assert cli("init", "larger.h", "--out", 'né "w"').status == 0
    assert manifest('né "w"/verify.toml') == {
        "defaults": {"source": "../larger.h", "chips": ["wormhole", "blackhole"], "formats": ["bf16"]},
        "kernel": {"larger": {"call": "larger<false>(0, 1);"}},
    }
    assert cli("check", 'né "w"', "--chip", "blackhole").verdicts() == {"hazard-free": "proved"}


def test_only_functions_outside_classes_and_comments_count():
    found = [(function.scope, function.name) for function in functions(code_of(VENDOR_STYLE))]
    names = ("step", "init_scale", "_calculate_scale_")
    assert found == [*(("ckernel::sfpu", name) for name in names), ("mine::detail", "pick_int32")]


def test_init_guesses_arguments_and_says_what_it_cannot_guess(project, cli):
    project({"scale.h": "\ufeff" + VENDOR_STYLE.replace("\n", "\r\n")})
    assert "Fill in FILL_IN_mode, FILL_IN_table in [kernel.pick_int32]" in cli("init", "scale.h").out
    call = "_calculate_scale_<false, DST_32BIT, 8>(0, 1);"
    assert manifest()["kernel"] == {"_calculate_scale_": {"init": "init_scale<false>();", "call": call}}
    assert '# call = "::mine::detail::pick_int32<FILL_IN_mode>(FILL_IN_table);"' in Path("verify.toml").read_text()


def test_init_takes_enumerators_from_the_kernel_and_sets_a_borrowed_modifier(project, cli):
    project({"k.h": "auto other = Op::MIN; template <Op op> void sum() { static_assert(op == ADD); f(ADDR_MOD_6); }"})
    cli("init", "k.h")
    init = "addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6);"
    assert manifest()["kernel"] == {"sum": {"init": init, "call": "sum<ADD>();"}}


def test_init_finds_the_tree_and_the_chip(project, cli):
    header = "metal/tt_metal/tt-llk/tt_llk_blackhole/common/inc/sfpu/scale.h"
    project({header: VENDOR_STYLE, "metal/tt_metal/hw/inc/tensix.h": ""})
    cli("init", header)
    cli("init", "scale.h", "--tree", "metal", "--chip", "blackhole", "--out", "by_name.toml")
    wanted = {"tree": "metal", "source": "scale.h", "chips": ["blackhole"], "formats": ["bf16"]}
    assert manifest()["defaults"] == manifest("by_name.toml")["defaults"] == wanted


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["init", "missing.h", "--out", "new"], "missing.h: no such file"),
        (["init", "verify.toml", "--out", "new"], "defines no `void` function"),
        (["init", "larger.h", "--chip", "wormhol"], "did you mean 'wormhole'?"),
        (["list", "nowhere"], "no such file or folder"),
        (["trace", ".", "-k", "rihgt"], "did you mean 'right'?"),
        (["trace", ".", "-k", "right", "--format", "fp32"], "unknown format 'fp32'"),
        (["trace", ".", "-k", "right", "--chunk", "1"], "--chunk must be from 0 to 0"),
    ],
)
def test_bad_usage_names_its_cause(larger, cli, args, cause):
    larger()
    outcome = cli(*args)
    assert outcome.status == 2
    assert cause in outcome.err


def test_list_shows_chips_specs_and_kernels(project, larger, cli):
    assert "No kernels here" in cli("list").out
    larger()
    project({"mine.py": 'from verifier.spec import spec\n@spec\ndef mine(k, a, b=1):\n    """My own."""\n'})
    text = cli("list").out
    assert "grayskull: 64 lanes, 4 registers of 19 bits" in text
    assert "  mine(a, b=1)\n    My own." in text
    assert "  wrong on wormhole (bf16); spec max_with_index" in text


def test_trace_lists_instructions_costs_needs_and_state(larger, cli):
    larger('[kernel.right_and_tidy]\ncall = "larger<true>(0, 2);"\n')
    outcome = cli("trace", ".", "-k", "right")
    lines = outcome.out.splitlines()
    assert outcome.status == 0
    assert "right_and_tidy" not in outcome.out
    assert [line.split()[0] for line in lines if "SFPSWAP" in line and "larger.h:14 " in line] == ["5", "13"]
    assert "call: 15 instructions, 8 loads, 4 stores, 17 cycles" in lines
    assert {"hazards: none", "needs: index_tracking, swap", "leaves changed: lane configuration"} <= set(lines)


def test_trace_shows_hazards_and_stops_at_what_is_not_modelled(larger, cli):
    larger('[kernel.bad]\ncall = "TTI_SFPMAD(0, 1, 2, 3, 0); TTI_SFPMOV(0, 3, 0, 0); TTI_INSN(0xfe000000);"\n')
    outcome = cli("trace", ".", "-k", "bad")
    assert outcome.status == 3
    assert "hazards:\n  <call>:1: " in outcome.out
    assert "unsupported: <call>:1: instruction 0xfe000000" in outcome.out
