"""Kernels run as the vendor's launch code runs them."""

import pytest
from msgspec.structs import replace

from verifier.checking.execution import with_faces
from verifier.checking.launcher import Launcher, entry_machine
from verifier.frontend import build_program
from verifier.machine import addressing
from verifier.run.manifest import Manifest
from verifier.terms.inlining import inline

HEADER = """
#include "ckernel.h"
#include "sfpi.h"
constexpr int N = sfpi::SFPLOAD_ADDR_MODE_NOINC;
template <int STEPS = 8, int LOAD = 0, int STORE = 0> inline void negate(int to = 0) {
    for (int step = 0; step < STEPS; step++) {
        TTI_SFPLOAD(0, LOAD, N, 0); TTI_SFPMOV(0, 0, 0, 1); TT_SFPSTORE(0, STORE, N, 64 * to);
        sfpi::dst_reg++;
    }
}
"""
FACE = 'spec = { name = "unary", op = "neg", rows = 16, channels = 16 }'
TILE = 'spec = { name = "unary", op = "neg" }'
BASE = "TT_SETC16(DEST_TARGET_REG_CFG_MATH_Offset_ADDR32, {});"


@pytest.fixture
def check(project, cli):
    def check(call, keys, init="", format="bf16"):
        head = f'[kernel.k]\nsource = "k.h"\nchips = ["wormhole"]\nformats = ["{format}"]\n'
        project({"k.h": HEADER, "verify.toml": f'{head}init = "{init}"\ncall = "{call}"\n{keys}'})
        return cli("check", "--only", "prove")

    return check


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
@pytest.mark.parametrize("format", ["bf16", "fp32"])
def test_the_launcher_does_what_the_vendors_does(project, chip, format):
    """The routine leaves both counters moved and hands a register on, and its `init` moves the counter too."""
    face = "negate<3>(); ckernel::math::inc_dst_addr<2>(); TTI_SFPIADD(0, 0, 1, 4); TTI_SFPSTORE(1, 0, N, 0);"
    keys = {"tree": "ttnn==0.81.1", "source": "k.h", "chips": [chip], "init": "sfpi::dst_reg++;", "faces": 4}
    vendors = keys | {
        "init": "_llk_math_eltwise_unary_sfpu_init_<SfpuType::abs>(); sfpi::dst_reg++;",
        "call": f"_llk_math_eltwise_unary_sfpu_params_([] {{ {face} }}, 0);",
        "faces": 1,
    }
    folder = project({"k.h": f'#include "cmath_common.h"\n{HEADER}'})
    manifest = Manifest(folder / "verify.toml", {"kernel": {"ours": keys | {"call": face}, "vendors": vendors}})

    def states(name):
        subject = manifest.subject(name, chip, format)
        subject = replace(subject, program=build_program(subject.build, subject.chip))
        for other_half in (False, True):
            launcher, machine = Launcher(replace(with_faces(subject), other_half=other_half)), entry_machine(subject)
            for number in range(2):
                launcher.prepare(machine, number)
                launcher.call(machine, number)
                assert not machine.hazards
                if name == "ours":
                    machine.end_call()
                settings = [
                    machine.state.settings.get(n) for n in (addressing.COUNTER, addressing.SAVED, addressing.BANK)
                ]
                cells = machine.dst.cells()
                yield settings, dict(zip(cells, inline(list(cells.values())), strict=True))

    assert list(states("ours")) == list(states("vendors"))


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("call", "keys", "status"),
    [
        ("negate();", FACE, 0),
        ("negate(); TTI_SETRWC(0, 0, 0, 0, 0, 4);", FACE, 1),
        ("negate(); TTI_SETRWC(0, 0, 0, 0, 0, 4);", f"{FACE}\nfaces = 1", 0),
        ("negate(); TTI_SFPLOAD(1, 6, N, 0); TTI_SFPSTORE(1, 6, N, 0); TTI_SETRWC(0, 0, 0, 0, 0, 4);", FACE, 1),
        ("negate();", f"{TILE}\nfaces = 4", 0),
        ("negate();", TILE, 2),
        ("static int n; if (++n != 7) negate(); else negate<7>();", FACE, 1),
        ("static int n; if (++n != 5000) negate(); else negate<7>();", FACE, 3),
        ("static int n; n = (n + 1) % 3; negate();", FACE, 0),
        ("static int n; if (++n % 4) negate(); else negate<7>();", f"{FACE}\nchunks = 1", 3),
    ],
)
def test_a_routine_for_one_face_runs_on_all_four(check, call, keys, status):
    assert check(call, keys).status == status


OWN_SPEC = """
from verifier.spec import flush, spec

@spec
def face(k):
    x, y = k.input("x", 0, rows=16, channels=16), k.output("y", 0, rows=16, channels=16)
    y.expect_each("value", lambda value: flush(value, k.format) ^ 0x8000, x)
"""


@pytest.mark.parametrize(("steps", "status"), [(9, 1), (32, 3)], ids=["it runs over", "it handles a tile"])
def test_a_spec_of_one_face_asks_for_four_calls(check, project, steps, status):
    project({"own.py": OWN_SPEC})
    assert check(f"negate<{steps}>();", 'spec = "face"').status == status


REFERENCE = 'equivalent_to = "r"\n[kernel.r]\nsource = "k.h"\nchips = ["wormhole"]\ncall = "{}"\n'


@pytest.mark.parametrize(("more", "status"), [("TTI_SFPNOP;", 0), ("TTI_SETRWC(0, 0, 0, 0, 0, 4);", 1)])
def test_outputs_of_a_whole_tile_do_not_hide_a_routine_for_one_face(check, more, status):
    outputs = 'outputs = { face = { tile = 1, rows = 16, layout = "dst" }, tile = { tile = 0 } }\n'
    assert check(f"negate(); {more}", outputs + REFERENCE.format("negate();")).status == status


def test_scratch_past_the_first_face_does_not_hide_a_routine_for_one_face(check):
    call = "TTI_SFPSTORE(0, 0, N, 96); negate();"
    assert check(f"{call} TTI_SETRWC(0, 0, 0, 0, 0, 4);", REFERENCE.format(call)).status == 1


def test_a_fault_is_shown_at_its_place_in_the_tile(check):
    found = check("static int n; if (++n != 4) negate(); else negate<7>();", FACE).result("value")["counterexample"]
    assert (found["actual"]["row"] in range(28, 32), found["actual"]["channel"] in range(16, 32)) == (True, True)


def test_faces_are_joined_with_no_wait(check):
    """What one face leaves recording takes the launcher's steps."""
    assert check("negate(); sfpi::dst_reg++; lltt::record(0, 2);", FACE).status == 1


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("offset", "keys", "status"),
    [
        ("get_dest_buffer_base()", "", 0),
        ("0", "", 1),
        ("0", 'dst = "full"', 0),
        ("0", 'defines = ["DST_SYNC_MODE=DstSync::SyncFull"]', 0),
        ("[] { static int base = get_dest_buffer_base(); return base; }()", "", 1),
        ("[] { static int n; static int b; if (n < 3 && ++n) b = get_dest_buffer_base(); return b; }()", "", 3),
    ],
)
@pytest.mark.parametrize("format", ["bf16", "fp32"])
def test_both_halves_of_dst_are_covered(check, offset, keys, status, format):
    run = check(f"{BASE.format(offset)} negate<32>();", f"{TILE}\n{keys}", format=format)
    assert run.status == status


@pytest.mark.parametrize(
    ("call", "format", "keys", "verdict"),
    [
        ("negate<32>(7);", "bf16", "", "proved"),
        ("negate<32>(8);", "bf16", "", "refuted"),
        ("negate<32>(4);", "fp32", "", "refuted"),
        ("negate<32>(7);", "fp32", 'dst = "full"', "proved"),
        ("TTI_SFPSTORE(1, 0, N, 0); TTI_SFPLOAD(1, 0, N, 1020);", "bf16", "", "refuted"),
        ("TTI_SFPLOAD(0, 0, N, 1020); negate<32>();", "bf16", "", "proved"),
        ("TTI_SFPLOAD(1, 0, N, 1020); TTI_SFPSTORE(1, 0, N, 0);", "bf16", "", "refuted"),
    ],
)
def test_a_kernel_keeps_to_its_half(check, call, format, keys, verdict):
    assert check(call, keys, format=format).result("hazard-free")["verdict"] == verdict


def test_init_can_move_the_counter_of_the_first_call(check):
    assert check("negate<32>();", TILE, init="sfpi::dst_reg++;").status == 1


def test_init_finds_no_offset_and_the_lower_modifiers(check):
    run = check("negate<32>();", TILE, init="TTI_SFPLOAD(1, 0, N, 0);")
    faults = " ".join(fault["message"] for fault in run.result("hazard-free")["counterexample"]["faults"])
    assert ("Dst offset" in faults, "address modifier 3" in faults) == (True, True)


CAST = 'spec = {{ name = "typecast", format = "bf16", to = "{}" }}\ndebug_bit_11 = {}'
COPY = "for (int i = 0; i < 32; i++) {{ TTI_SFPLOAD(0, 2, N, 0); TTI_SFPSTORE(0, {}, N, 0); sfpi::dst_reg++; }}"


@pytest.mark.parametrize(
    ("store", "to", "bit", "verdict"),
    [(3, "fp32", "true", "proved"), (3, "fp32", "false", "refuted"), (2, "bf16", "true", "refuted")],
)
def test_debug_bit_11_steers_narrow_accesses_and_leaves_garbage_for_the_packer_to_round(check, store, to, bit, verdict):
    assert check(COPY.format(store), CAST.format(to, bit), format="fp32").result("value")["verdict"] == verdict


def test_the_trees_debug_bit_11_holds_in_both_halves(project):
    folder = project({"k.h": HEADER})
    keys = {"source": "k.h", "chips": ["wormhole"], "call": BASE.format("get_dest_buffer_base()")}
    subject = Manifest(folder / "verify.toml", {"kernel": {"k": keys}}).subject("k", "wormhole", "fp32")
    program = replace(build_program(subject.build, subject.chip), debug_bit_11=True)
    machine = entry_machine(subject)
    Launcher(replace(subject, program=program, other_half=True)).prepare(machine, 0)
    assert program.other_half
    assert machine.dst.debug_bit_11


@pytest.mark.parametrize(("rounding", "verdict"), [("nearest_away", "proved"), ("toward_zero", "refuted")])
def test_the_packer_rounds_a_bf16_result_with_the_low_half_of_its_cell(check, rounding, verdict):
    keys = f'spec = {{ name = "typecast", to = "bf16", rounding = "{rounding}" }}\nassume = ["finite(a)"]'
    run = check("negate<32>(); TTI_SETRWC(0, 0, 0, 0, 0, 4); negate<32>();", keys, format="fp32")
    assert run.result("value")["verdict"] == verdict
