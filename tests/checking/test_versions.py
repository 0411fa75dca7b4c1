"""What a new version may change, beside giving the same outputs."""

import pytest

pytestmark = pytest.mark.evidence
LOAD, STORE = "TTI_SFPLOAD({0}, 0, 3, 0);", "TTI_SFPSTORE({0}, 0, 3, 0);"
COPY = LOAD.format(0) + STORE.format(0)
SQUARE = "TTI_SFPMUL(0, 0, 9, 1, 0);"


@pytest.fixture
def diff(project, cli):
    def diff(old, new, call="f(0);"):
        head = '#include "ckernel.h"\ninline void f(int later) {{\n{}\n}}\n'
        project({"old.h": head.format(old), "new.h": head.format(new)})
        return cli("diff", "old.h", "new.h", "--chip=wormhole", f"--call={call}", "--output=y=0:4:dst", "--only=prove")

    return diff


@pytest.mark.slow
@pytest.mark.parametrize(
    ("more", "status"),
    [
        ("TTI_SFPCONFIG(0, 12, 0);", 0),
        ("TTI_SFPLOADI(0, 0, 0xbf80); TTI_SFPCONFIG(0, 11, 0);", 0),
        ("sfpi::dst_reg++;", 0),
        ("lltt::record(15, 1); TTI_SFPNOP;", 0),
        ("lltt::record(15, 2); TTI_SFPNOP; TTI_SFPNOP;", 1),
        ("TTI_SFPCONFIG(0x100, 8, 1);", 1),
        ("TTI_SFPCONFIG(0, 11, 0);", 1),
        ("TTI_SFPENCC(0, 0, 0, 2);", 1),
        ("TTI_SFPCONFIG(0x100, 15, 1);", 1),
        ("ckernel::addr_mod_t{.dest = {.incr = 4}}.set(ckernel::ADDR_MOD_2);", 1),
        ("ckernel::math::inc_dst_addr<2>();", 1),
        ("TTI_INCRWC(0, 0, 0, 8);", 1),
        ("TTI_SETC16(11, 0);", 1),
        ("ckernel::addr_mod_t{}.set(ckernel::ADDR_MOD_6);", 0),
        ("TTI_SETDMAREG(0, 0, 0, 56); TTI_SETDMAREG(0, 0, 0, 57); TTI_WRCFG(28, 0, 20); TTI_NOP;", 1),
    ],
)
def test_state_that_later_kernels_rely_on_is_left_as_before(diff, more, status):
    run = diff(COPY, COPY + more)
    assert (run.status, "for later kernels" in run.out) == (status, bool(status))


@pytest.mark.parametrize(
    ("both", "old", "new"),
    [
        ("TTI_INCRWC(0, 0, 0, 8);", "TTI_SETRWC(0, 0, 0, 0, 0, 7);", "TTI_SETRWC(0, 0, 0, 0, 0, 4);"),
        ("", "TTI_SETC16(28, 0);", "TTI_SETC16(28, 1 << 13);"),
        ("TTI_SFPCONFIG(0x100, 8, 1);", "TTI_SFPCONFIG(0, 8, 1);", ""),
    ],
    ids=["source counters", "fidelity step", "macro options"],
)
def test_state_that_the_old_version_put_back_is_put_back(diff, both, old, new):
    run = diff(COPY + both + old, COPY + both + new)
    assert (run.status, "for later kernels" in run.out) == (1, True)


@pytest.mark.parametrize(("old", "new", "status"), [(16, 20, 0), (20, 16, 1)])
def test_the_matrix_units_replay_slots_are_free_only_where_the_old_version_spoilt_them(diff, old, new, status):
    code = COPY + "lltt::record(%d, 1); TTI_SFPNOP;"
    assert diff(code % old, code % new).status == status


WAIT = "TTI_STALLWAIT(ckernel::p_stall::STALL_SFPU, ckernel::p_stall::%s);"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (WAIT % "PACK" + COPY, COPY, 3),
        (WAIT % "PACK" + COPY, COPY + WAIT % "PACK", 3),
        (WAIT % "PACK" + COPY, LOAD.format(0) + WAIT % "PACK" + STORE.format(0), 3),
        (LOAD.format(0) + WAIT % "PACK" + STORE.format(0), WAIT % "PACK" + COPY, 0),
        (WAIT % "PACK" + COPY, (WAIT % "PACK").replace("STALL_SFPU", "STALL_MATH") + COPY, 3),
        (WAIT % "MATH" + COPY, COPY, 0),
    ],
)
def test_a_wait_for_another_threads_unit_must_stay(diff, old, new, status):
    assert diff(old, new).status == status


LOOP = """#include "sfpi.h"
inline void f() {
    for (int i = 0; i < %d; i++) { sfpi::vInt a = sfpi::dst_reg[0]; sfpi::dst_reg[64] = ~a; sfpi::dst_reg++; }
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "format", "status"), [(8, "int32", 1), (16, "bf16", 1)], ids=["face", "16-bit Dst"])
def test_a_loop_that_is_cut_short_is_not_excused_by_the_launch(project, cli, steps, format, status):
    project({"old.h": LOOP % 32, "new.h": LOOP % steps})
    run = cli("diff", "old.h", "new.h", "--chip=wormhole", "--call=f();", "--output=y=2", f"--format={format}")
    assert run.status == status


FACE = '#include "sfpi.h"\ninline void f() { %s for (int i = 0; i < 8; i++) { %s sfpi::dst_reg++; } %s }'
REWIND = "TTI_SETRWC(0, 0, 0, 0, 0, 4);"
FLIP = "sfpi::vInt a = sfpi::dst_reg[0]; sfpi::dst_reg[0] = %sa;"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "format"),
    [
        ((REWIND, FLIP % "~", ""), (REWIND, FLIP % "", ""), "int32"),
        (("", FLIP % "~", ""), ("", FLIP % "~", REWIND), "bf16"),
    ],
    ids=["four calls undo each other", "a 32-bit face in a 16-bit Dst"],
)
def test_a_guess_at_the_faces_hides_no_difference(project, cli, old, new, format):
    project({"old.h": FACE % old, "new.h": FACE % new})
    assert cli("diff", "old.h", "new.h", "--chip=wormhole", "--call=f();", f"--format={format}").status == 1


@pytest.mark.parametrize(("options", "status"), [((), 3), (("--faces=1",), 0)])
def test_part_of_a_face_may_reset_the_counter_only_if_it_runs_once(project, cli, options, status):
    text = '#include "ckernel.h"\ninline void f() { %s }'
    project({"old.h": text % COPY, "new.h": text % (COPY + REWIND)})
    assert cli("diff", "old.h", "new.h", "--chip=wormhole", "--call=f();", *options).status == status


def test_an_error_bound_does_not_excuse_a_lost_wait(project, cli):
    project({"old.h": FACE % (WAIT % "PACK", COPY, ""), "new.h": FACE % ("", COPY, "")})
    spec = '--spec={ name = "function", of = "a", ulp = 1, rows = 16, channels = 16 }'
    run = cli("diff", "old.h", "new.h", "--chip=wormhole", "--call=f();", spec, "--assume=1 < a < 2")
    assert (run.status, "this wait" in run.result("equivalent")["reason"]) == (3, True)


def test_a_lone_math_thread_cannot_release_a_bank(diff):
    assert diff(COPY, COPY + "TTI_SETRWC(3, 0, 0, 0, 0, 0);").verdicts()["hazard-free"] == "unsupported"


def test_a_wait_for_a_source_bank_is_unsupported(diff):
    assert diff(COPY, COPY + "TTI_STALLWAIT(0x100, 0x400);").verdicts()["hazard-free"] == "unsupported"


def test_an_old_unfinished_recording_does_not_excuse_a_longer_one(project, cli):
    text = '#include "ckernel.h"\ninline void f() { %s lltt::record(0, %d); }'
    project({"old.h": text % (COPY, 1), "new.h": text % (COPY, 9)})
    run = cli("diff", "old.h", "new.h", "--chip=wormhole", "--call=f();", "--only=prove")
    assert (run.status, run.result("hazard-free").get("known")) == (1, None)


def test_seeding_once_is_not_seeding_in_every_call(project, cli):
    text = "inline void set_up() { %s }\ninline void f() { %s TTI_SFPMOV(0, 9, 0, 8); %s }"
    seed = "ckernel::init_prng_seed(7);"
    project({"old.h": text % (seed, "", STORE.format(0)), "new.h": text % ("", seed, STORE.format(0))})
    run = cli("diff", "old.h", "new.h", "--chip=wormhole", "--init=set_up();", "--call=f();", "--tree=ttnn==0.81.1")
    assert "seed the random numbers differently" in run.result("equivalent")["reason"]


@pytest.mark.parametrize(("seed", "status"), [("0x12345", 0), ("0x2345", 3)])
def test_both_versions_must_seed_the_random_numbers_alike(project, cli, seed, status):
    text = "inline void set_up() { ckernel::init_prng_seed(%s); }\ninline void f() { TTI_SFPMOV(0, 9, 0, 8); %s }"
    project({"old.h": text % ("74565", STORE.format(0)), "new.h": text % (seed, STORE.format(0))})
    options = "--chip=wormhole", "--tree=ttnn==0.81.1", "--init=set_up();", "--call=f();"
    assert cli("diff", "old.h", "new.h", *options).status == status


KEEP = "TTI_SFPSTORE(0, 0, 3, 64);"
RUNNING_MAX = LOAD.format(0) + "TTI_SFPLOAD(1, 0, 3, 64); TTI_SFPSWAP(0, 0, 1, 1);" + STORE.format(0)


@pytest.mark.slow
@pytest.mark.parametrize(("code", "status"), [(RUNNING_MAX, 3), (COPY, 0)], ids=["it is read", "it is not"])
def test_a_tile_with_no_output_is_not_taken_to_be_refilled(diff, code, status):
    assert diff(code + KEEP, code).status == status


def test_a_modifiers_bias_is_left_as_before(diff):
    code = COPY + "ckernel::addr_mod_t{{.bias = {{.incr = {}}}}}.set(ckernel::ADDR_MOD_2);"
    assert diff(code.format(0), code.format(1)).status == 1


EARLY = LOAD.format(0) + SQUARE + STORE.format(1)
DEAD = LOAD.format(0) + SQUARE + "TTI_SFPMOV(0, 1, 2, 0); TTI_SFPMOV(0, 1, 3, 0);"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (EARLY, f"TTI_SFPLOADI(5, 0, 0); {EARLY}", 0),
        (DEAD + STORE.format(3), DEAD + "TTI_SFPNOP;" + STORE.format(3), 0),
        (DEAD + STORE.format(3), DEAD + STORE.format(2), 1),
        ("TTI_SFPLOAD(1, 0, 3, 0);" + EARLY, "TTI_SFPLOADI(1, 0, 0);" + EARLY, 1),
    ],
    ids=["the same", "harmless as before", "it now reaches the output", "the stale value is another"],
)
def test_an_old_hazard_excuses_only_itself(diff, old, new, status):
    run = diff(old, new)
    assert (run.status, run.verdicts()["hazard-free"], run.verdicts()["equivalent"]) == (status, "refuted", "proved")


FIRST = "if (!later) {{ TTI_SFPLOAD(0, 0, 3, 0); TTI_SFPMUL(0, 0, 9, 1, 0); {} }} else "
IN_REGISTER = FIRST.format("TTI_SFPMOV(0, 1, %d, 0); TTI_SFPMOV(0, 1, %d, 0);") + "{ TTI_SFPSTORE(3, 0, 3, 0); }"
IN_SCRATCH = FIRST.format("TTI_SFPSTORE(1, 0, 3, %d); TTI_SFPSTORE(1, 0, 3, %d);")
IN_SCRATCH += "{ TTI_SFPLOAD(3, 0, 3, 16); TTI_SFPSTORE(3, 0, 3, 0); }"
IN_OTHER_TILE = "TTI_SFPLOAD(3, 0, 3, 64);" + LOAD.format(0) + SQUARE
IN_OTHER_TILE += "TTI_SFPSTORE(1, 0, 3, %d); TTI_SFPSTORE(1, 0, 3, %d);" + STORE.format(3)
IN_CONSTANT = COPY + "TTI_SFPMUL(10, 11, 9, 0, 0); TTI_SFPCONFIG(0, %d, 0); TTI_SFPCONFIG(0, %d, 0);"
IN_OTHER_HALF = COPY + "TTI_SFPSTORE(0, 0, 3, %d);"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "old", "new", "call", "status"),
    [
        (IN_REGISTER, (2, 3), (3, 2), "f(chunk);", 1),
        (IN_REGISTER, (2, 3), (4, 3), "f(chunk);", 0),
        (IN_SCRATCH, (8, 16), (16, 8), "f(chunk);", 1),
        (IN_OTHER_TILE, (8, 64), (64, 8), "f(0);", 1),
        (IN_CONSTANT, (12, 11), (11, 12), "f(0);", 1),
        (IN_OTHER_HALF, 512, 576, "f(0);", 1),
    ],
    ids=[
        "a later chunk's register",
        "a register that none reads",
        "scratch",
        "a running tile",
        "L11",
        "the packer's half",
    ],
)
def test_an_old_hazard_may_not_spoil_more_of_what_is_used_later(diff, code, old, new, call, status):
    run = diff(code % old, code % new, call)
    assert (run.status, run.verdicts()["hazard-free"], run.verdicts()["equivalent"]) == (status, "refuted", "proved")


OWN_OFFSET = "TT_SETC16(DEST_TARGET_REG_CFG_MATH_Offset_ADDR32, ckernel::get_dest_buffer_base());"
COPY_FACE = "for (int d = 0; d < 8; d++) { TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPSTORE(0, 4, 3, 0); TTI_INCRWC(0, 2, 0, 0); }"


@pytest.mark.parametrize(
    ("old", "new", "options", "said"),
    [
        ("", OWN_OFFSET, ["--faces=4"], "only one version sets the Dst offset"),
        (OWN_OFFSET, "", ["--faces=4"], "only one version sets the Dst offset"),
        (OWN_OFFSET, OWN_OFFSET + "TTI_SFPNOP;", [], "by which the launcher passes its tile"),
        (OWN_OFFSET, OWN_OFFSET + "TTI_SFPNOP;", ["--faces=4"], "PASSED"),
    ],
)
def test_the_launcher_passes_the_tile_in_the_dst_offset(project, cli, old, new, options, said):
    text = '#include "ckernel.h"\ninline void f() { %s %s }'
    project({"old.h": text % (old, COPY_FACE), "new.h": text % (new, COPY_FACE)})
    run = cli("diff", "old.h", "new.h", "--chip=wormhole", "--format=uint32", "--call=f();", *options)
    assert (run.status, said in run.out) == (0 if said == "PASSED" else 3, True)
