"""A kernel is called again and again after one `init`, so a right first call is not enough."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.evidence
NEGATIVE_LANES_ONLY = "TTI_SFPSETCC(0, 0, 0, 0);"
RECORD = "lltt::record(0, 1); TTI_SFPMOV(0, 0, 0, {});"
PLAYED = "for (uint32_t address : {0, 2}) { load(0, address); lltt::replay(0, 1); store(0, address); }"
XORED = "for (uint32_t address : {0, 2}) { load(0, address); TTI_SFPXOR(0, 1, 0, 0); store(0, address); }"
PRELOADED = "TTI_SFPMOV(0, 2, 0, 1); store(0, 0); TTI_SFPMOV(0, 3, 0, 1); store(0, 2);"
ONCE = "static int n; if (n < 1) { n++; " + RECORD.format(1) + "}"
SIGN = "TTI_SFPLOADI(1, 0, 0x8000);"


def table(name, call, init="", keys='spec = "negated"'):
    head = f'[kernel.{name}]\nsource = "negate.h"\nchips = ["wormhole"]\nformats = ["fp32"]\n'
    return f'{head}init = "{init}"\ncall = "{call}"\n{keys}\n'


@pytest.mark.parametrize(
    ("init", "call", "failing"),
    [
        ("", f"negate(); {NEGATIVE_LANES_ONLY}", 2),
        (RECORD.format(1), PLAYED + RECORD.format(0), 2),
        (SIGN + "TTI_SFPMOV(0, 1, 2, 0);", XORED + "TTI_SFPMOV(0, 2, 1, 0); TTI_SFPMOV(0, 9, 2, 0);", 3),
        ("load(2, 0); load(3, 2);", PRELOADED, 2),
        ("negate();", "for (uint32_t address : {0, 2}) { load(0, address); store(0, address); }", 2),
        ("", "static int calls; negate(); if (++calls == 4096) negate();", 4096),
    ],
)
def test_a_fault_that_needs_an_earlier_call_is_found(negate, cli, init, call, failing):
    negate(files={"verify.toml": table("k", call, init)})
    result = cli("check", "--only", "prove").result("negated")
    assert result["verdict"] == "refuted"
    assert f"only in call {failing};" in result["counterexample"]["summary"]


def test_a_hazard_of_the_second_call_needs_no_spec_to_be_found(negate, cli):
    then_track_indices = "TTI_SFPMOV(0, 0, 4, 0); TTI_SFPCONFIG(4, 15, 1);"
    negate(files={"verify.toml": table("k", then_track_indices, keys="")})
    summary = cli("check").result("hazard-free")["counterexample"]["summary"]
    assert "TEN-2932" in summary
    assert "only in call 2;" in summary


def test_state_may_change_if_every_call_is_right(negate, cli):
    call = "if (!recorded) {" + RECORD.format(1) + "} recorded = true;" + PLAYED + "TTI_SFPCONFIG(0x100, 15, 7);"
    manifest = table("k", call, "recorded = false;").replace("negate.h", "lazy.h")
    negate(files={"verify.toml": manifest, "lazy.h": '#include "negate.h"\ninline bool recorded;\n'})
    run = cli("check", "--only", "prove")
    assert (run.status, "up to 4096 calls after `init`" in run.result("negated")["assumptions"]) == (0, True)


@pytest.mark.parametrize(
    ("init", "call"),
    [
        ("", ONCE + PLAYED),
        (ONCE, PLAYED),
        (ONCE, f"{PLAYED} (void)chunk;"),
        ("", ONCE.replace("n < 1", "n < 2") + PLAYED),
    ],
    ids=["in the call", "in the init", "chunked", "twice"],
)
def test_set_up_that_comes_only_once_may_be_lost_to_another_kernel(negate, cli, init, call):
    negate(files={"verify.toml": table("k", call, init)})
    run = cli("check", "--only", "prove")
    assert (run.status, "reset it in `init`" in run.out) == (3, True)


@pytest.mark.parametrize(("init", "status"), [("TTI_SFPENCC(3, 0, 0, 10);", 0), ("", 1)])
def test_an_init_before_each_call_must_undo_what_the_call_leaves(negate, cli, init, status):
    negate(files={"verify.toml": table("k", f"negate(); {NEGATIVE_LANES_ONLY}", init) + "chunks = 1"})
    run = cli("check", "--only", "prove")
    assert (run.status, "up to 4096 calls, each after `init`" in run.result("negated")["assumptions"]) == (status, True)


def test_an_init_that_works_only_once_cannot_come_before_each_call(negate, cli):
    init = "static bool done; if (!done) TTI_SFPENCC(3, 0, 0, 10); done = true;"
    negate(files={"verify.toml": table("k", f"negate(); {NEGATIVE_LANES_ONLY}", init) + "chunks = 1"})
    assert cli("check").status == 3


@pytest.mark.parametrize(("rest", "verdict"), [("load(3, 0); load(5, 4);", "proved"), ("load(3, 4);", "refuted")])
def test_equivalent_kernels_hand_the_same_registers_to_their_next_call(negate, cli, rest, verdict):
    old = table("old", "store(3, 8); load(3, 0);", keys="chunks = 1")
    negate(files={"verify.toml": old + table("new", f"store(3, 8); {rest}", keys='equivalent_to = "old"')})
    assert cli("check", "--only", "prove", "-k", "new").result("equivalent")["verdict"] == verdict


def test_an_extra_random_draw_shows_in_the_next_call(negate, cli):
    draw = "TTI_SFPMOV(0, 9, 0, 8);"
    old = table("old", f"{draw} store(0, 0);", keys="")
    negate(files={"verify.toml": old + table("new", f"{draw} store(0, 0); {draw}", keys='equivalent_to = "old"')})
    assert "only in call 2;" in cli("check", "-k", "new").result("equivalent")["counterexample"]["summary"]


@pytest.mark.parametrize(
    ("hoisted", "rest"),
    [("TTI_SFPMOV(0, 9, 3, 8);", "store(3, 0);"), ("TTI_SFPMOV(0, 4, 3, 0);", "store(3, 0); load(4, 4);")],
    ids=["a random draw", "a register that the call overwrites"],
)
def test_work_that_each_call_needs_cannot_move_into_init(negate, cli, hoisted, rest):
    old = table("old", hoisted + rest, keys="")
    negate(files={"verify.toml": old + table("new", rest, hoisted, 'equivalent_to = "old"')})
    assert "only in call 2;" in cli("check", "-k", "new").result("equivalent")["counterexample"]["summary"]


def test_a_setting_that_changes_only_from_the_second_call_on_needs_its_gap(negate, cli):
    call = "TTI_SFPCONFIG(0, 4, 1); TTI_SFPLOADMACRO(0, 4, STAY, 0); TTI_SFPNOP; TTI_SFPCONFIG(2, 4, 1);"
    negate(files={"verify.toml": table("k", call, "TTI_SFPCONFIG(0, 4, 1);", keys="")})
    assert cli("check").result("hazard-free")["counterexample"]["summary"].startswith("missing-gap")


def test_a_reference_with_few_chunks_does_not_shorten_the_check(negate, cli):
    old = table("old", "negate(chunk);", keys="chunks = 2")
    new = table("new", "static int calls; negate(); if (++calls == 3) negate();") + 'equivalent_to = "old"'
    negate(files={"verify.toml": old + new})
    assert cli("check", "--only", "prove", "-k", "new").result("negated")["verdict"] == "refuted"


def test_a_counterexample_gives_the_inputs_of_earlier_calls_and_replays(negate, cli):
    negate(files={"verify.toml": table("k", f"negate(); load(0, 4); {NEGATIVE_LANES_ONLY}")})
    found = cli("check", "--only", "prove").result("negated")["counterexample"]
    assert not any(value["name"].startswith("later") for value in found["inputs"])
    assert any(value["name"].endswith("in call 1") for value in found["inputs"])
    assert cli("replay", found["file"]).status == 1


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        ("TTI_SFPIADD(0, 0, 5, 4); store(5, 4);", "proved"),
        ("TTI_SFPIADD(0, 0, 5, 4); store(5, 4); TTI_SFPIADD(1, 5, 5, 5);", "refuted"),
        # It keeps the total inverted: right, but no state of the one is a state of the other.
        ("TTI_SFPNOT(0, 5, 5, 0); TTI_SFPIADD(0, 0, 5, 4); store(5, 4); TTI_SFPNOT(0, 5, 5, 0);", "unknown"),
    ],
)
def test_a_total_may_move_to_another_register_and_only_real_runs_refute(negate, cli, step, verdict):
    old = table("old", "load(0, 0); TTI_SFPIADD(0, 0, 4, 4); store(4, 4);", "TTI_SFPLOADI(4, 2, 0);", keys="")
    init = "TTI_SFPLOADI(5, 4, 0xffff);" if verdict == "unknown" else "TTI_SFPLOADI(5, 2, 0);"
    negate(files={"verify.toml": old + table("new", f"load(0, 0); {step}", init, 'equivalent_to = "old"')})
    result = cli("check", "-k", "new").result("equivalent")
    assert (result["verdict"], "no run was found" in result.get("reason", "")) == (verdict, verdict == "unknown")


def test_a_running_result_in_a_second_place_is_not_refuted_by_values_that_it_never_has(max_pool, cli):
    (max_pool() / "verify.toml").write_text("""
        [kernel.k]
        source = "swapping/max_pool.h"
        chips = ["wormhole"]
        call = '''
        constexpr int N = sfpi::SFPLOAD_ADDR_MODE_NOINC;
        if (chunk) { TTI_SFPLOAD(0, 6, N, 320); TTI_SFPSTORE(0, 6, N, 192); }
        max_pool_chunk<2, false>(0, 2, 1, 3, chunk);
        TTI_SFPLOAD(0, 6, N, 192); TTI_SFPSTORE(0, 6, N, 320);'''
        spec = { name = "chunked_max_with_index", rows = 2, layout = "row_major" }
    """)
    assert cli("check", "--only", "prove").verdicts()["matching-index"] == "unknown"


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_distinct_calls(negate):
    def peak(chunks):
        call = "TT_SFPLOADI(5, 2, chunk); for (int at = 0; at < 16; at++) { negate(); sfpi::dst_reg += 2; }"
        keys = f'spec = {{ name = "unary", op = "neg" }}\nchunks = {chunks}'
        negate(files={"verify.toml": table("k", call, keys=keys)})
        command = subprocess.Popen([sys.executable, "-m", "verifier", "check", "--only=prove", "--no-cache"])
        _, status, usage = os.wait4(command.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak(70) < 1.2 * peak(20)


@pytest.mark.parametrize(("more", "status"), [("", 0), ("if (chunk == 3) store(0, 0);", 1)])
def test_two_chunked_kernels_that_add_to_dst_are_compared_from_one_dst(project, cli, more, status):
    header = """inline void load(int reg, int at) {{ TT_SFPLOAD(reg, 4, ADDR_MOD_3, at); }}
    inline void store(int reg, int at) {{ TT_SFPSTORE(reg, 4, ADDR_MOD_3, at); }}
    inline void k(unsigned chunk) {{ load(0, 0); load(1, 64); TTI_SFPIADD(0, 1, 0, 4); store(0, 64); {} }}"""
    project({"old.h": header.format(""), "new.h": header.format(more)})
    assert cli("diff", "old.h", "new.h", "--chip=wormhole", "--format=uint32", "--call", "k(chunk);").status == status


def test_a_macro_cannot_hide_the_chunk_number(negate, cli):
    negate("\n#define RUN() if (chunk != 7) negate()\n", files={"verify.toml": table("k", "RUN();")})
    run = cli("check")
    assert (run.status, "chunk" in run.err) == (2, True)


@pytest.mark.parametrize(("past", "status"), [("past_value", 0), ("pst_value", 2)])
def test_an_assumption_can_narrow_the_running_result(max_pool, cli, past, status):
    manifest = max_pool() / "verify.toml"
    manifest.write_text(f"""
        [kernel.k]
        source = "swapping/max_pool.h"
        chips = ["wormhole"]
        call = "max_pool_chunk<2, false>(0, 2, 1, 3, chunk);"
        spec = {{ name = "chunked_max_with_index", rows = 2, layout = "row_major", order = "torch" }}
        assume = ["value >= 1", "{past} >= 1"]
    """)
    assert cli("check", "--only", "prove").status == status


def test_chunk_0_cannot_leave_its_reset_to_init(negate, cli):
    reset, add = "TTI_SFPLOADI(4, 2, 0);", "load(0, 0); TTI_SFPIADD(0, 0, 4, 4); store(4, 4);"
    old = table("old", f"if (!chunk) {reset} {add}", keys="")
    negate(files={"verify.toml": old + table("new", add, reset, 'equivalent_to = "old"')})
    assert "when chunk 0 comes again" in cli("check", "-k", "new").result("equivalent")["counterexample"]["summary"]


SPOILT = "TTI_SFPLOADI(1, 0, 0);"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "keys", "status"),
    [
        (f"if (chunk == 1) {{ {XORED} {SPOILT} }} else negate();", "", 1),
        (f"static volatile int n; n = n + 1; if (!chunk) {{ {XORED} {SPOILT} }} else negate();", "", 3),
        (f"if (!chunk) {{ {XORED} }} else negate(); if (chunk & 1) {{ {SIGN} }} else {SPOILT}", "", 1),
        (f"if (!chunk) {{ {XORED} {SPOILT} }} else negate(); if (chunk == 3) {SIGN}", "chunks = 4", 0),
        ("static int n; if (n++ < 8) negate(); else TTI_SFPNOP; (void)chunk;", "chunks = 8", 3),
    ],
    ids=["its chunk 1", "beside a counter", "after a short window", "the last chunk tidies up", "other words"],
)
def test_a_second_window_must_be_right_too(negate, cli, call, keys, status):
    negate(files={"verify.toml": table("k", call, SIGN, f'spec = "negated"\n{keys}')})
    assert cli("check").status == status


def test_a_chunked_reference_does_not_spare_a_kernel_its_second_init(negate, cli):
    init = "TTI_SFPMOV(0, 11, 1, 0); TTI_SFPXOR(0, 10, 1, 0); TTI_SFPMOV(0, 10, 0, 0); TTI_SFPCONFIG(0, 11, 0);"
    new = table("new", XORED, init, 'spec = "negated"\nchunks = 1\nequivalent_to = "old"')
    negate(files={"verify.toml": table("old", "(void)chunk; negate();") + new})
    example = cli("check", "-k", "new").result("negated")["counterexample"]
    assert example["chunk"] == 1


@pytest.mark.parametrize(
    ("call", "status"),
    [
        ("static bool odd = true; odd = !odd; negate(); if (odd != chunk % 2) negate();", 3),
        ("static bool odd; odd = chunk && !odd; negate(); if (odd != chunk % 2) negate();", 0),
        ("static int n; n = chunk ? n + 1 : 0; negate(); if (n != chunk) negate();", 0),
        ("static int base = get_dest_buffer_base(); TT_SETC16(1, base); negate(); (void)chunk;", 3),
        ("static int base; if (!chunk) base = get_dest_buffer_base(); TT_SETC16(1, base); negate();", 0),
    ],
)
def test_a_window_may_follow_a_short_one_or_one_in_the_other_half(negate, cli, call, status):
    negate(files={"verify.toml": table("k", call)})
    assert cli("check", "--only", "prove").status == status


@pytest.mark.parametrize(("masked", "status"), [(0, 0), (1, 3)], ids=["the input", "the sum"])
def test_what_is_assumed_of_dst_is_not_assumed_of_a_running_sum(negate, cli, masked, status):
    load = "TTI_SFPLOAD(0, 4, STAY, 0); if (chunk) TTI_SFPLOAD(1, 4, STAY, 64); else TTI_SFPLOADI(1, 2, 0);"
    mask = f"TTI_SFPLOADI(2, 2, 0x1ff); TTI_SFPAND(0, 2, {masked}, 0);"
    add = "TTI_SFPIADD(0, 0, 1, 4); TTI_SFPSTORE(1, 4, STAY, 64);"
    keys = 'assume = ["dst < 256"]\nequivalent_to = "old"'
    manifest = table("old", load + add, keys="") + table("new", load + mask + add, keys=keys)
    negate(files={"verify.toml": manifest.replace("fp32", "uint32")})
    assert cli("check", "--only", "prove", "-k", "new").status == status
