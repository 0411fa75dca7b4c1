from pathlib import Path

import pytest

SOURCE = """\
#include "api/compute/common.h"
#include "api/compute/compute_kernel_hw_startup.h"
#include "api/compute/tile_move_copy.h"
void kernel_main() {
    compute_kernel_hw_startup(0, 16);
    copy_tile_init(0);
    cb_wait_front(0, 2);
    cb_reserve_back(16, 1);
    tile_regs_acquire();
    copy_tile(0, 0, 0);
    if (get_arg_val<uint32_t>(0)) copy_tile(0, 1, 1);
    tile_regs_commit();
    tile_regs_wait();
    pack_tile(0, 16);
    tile_regs_release();
    cb_push_back(16, 1);
    cb_pop_front(0, 2);
}
"""
MANIFEST = """\
[compute.copy]
tree = "ttnn==0.81.1"
source = "copy.cpp"
chips = ["wormhole"]
runtime_args = [0]
buffers.0 = { format = "bf16", pages = 2, input = true }
buffers.16 = { format = "bf16", pages = 1 }
"""


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        pytest.param("(0, 0, 0)", "(0, 1 - 1, 0)", 0, marks=pytest.mark.slow),
        pytest.param("(0, 0, 0)", "(0, 1, 0)", 1, marks=pytest.mark.slow),
        ("(0, 1, 1)", "(0, 1, 0)", 3),
    ],
)
def test_a_compute_kernel_is_compared_and_accounted_for(project, commit, cli, old, new, status):
    project({"copy.cpp": SOURCE, "verify.toml": MANIFEST})
    commit()
    Path("copy.cpp").write_text(SOURCE.replace(old, new))
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, bool(run.results(property="change-covered"))) == (status, status != 0), run.out + run.err


@pytest.mark.slow
def test_a_changed_buffer_hides_no_dropped_wait(project, commit, cli):
    project({"copy.cpp": SOURCE, "verify.toml": MANIFEST})
    commit()
    resident = MANIFEST.replace("input = true", "input = true, resident = true")
    project(
        {
            "copy.cpp": SOURCE.replace("cb_wait_front(0, 2);", "").replace("cb_pop_front(0, 2);", ""),
            "verify.toml": resident,
        }
    )
    assert cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16").status == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("cb_pop_front(0, 1);", "frees 1 pages of the input buffer 0, not 2"),
        ("cb_pop_front(0, 2); MATH(({ TTI_SFPLOADI(0, 0, 0x3f00); TTI_SFPCONFIG(0, 11, 0); }));", "L11 is not left"),
    ],
)
def test_the_reader_and_the_next_kernel_must_find_things_as_before(project, commit, cli, ending, words):
    project({"copy.cpp": SOURCE, "verify.toml": MANIFEST})
    commit()
    project({"copy.cpp": SOURCE.replace("cb_pop_front(0, 2);", ending)})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, words in run.out) == (1, True)


@pytest.mark.slow
def test_state_that_both_versions_leave_changed_must_be_left_alike(project, commit, cli):
    ending = "cb_pop_front(0, 2); MATH(({ TTI_SFPLOADI(0, 0, %d); TTI_SFPCONFIG(0, 11, 0); }));"
    project({"copy.cpp": SOURCE.replace("cb_pop_front(0, 2);", ending % 0x3F00), "verify.toml": MANIFEST})
    commit()
    project({"copy.cpp": SOURCE.replace("cb_pop_front(0, 2);", ending % 0x4000)})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "L11 is not left" in run.out) == (1, True)


@pytest.mark.slow
def test_a_dropped_init_is_undecided_while_a_branch_may_need_it(project, commit, cli):
    init = "MATH(({ TTI_SFPLOADI(0, 0, 0x3f00); TTI_SFPCONFIG(0, 12, 0); }));"
    project({"copy.cpp": SOURCE.replace("copy_tile_init(0);", f"copy_tile_init(0); {init}"), "verify.toml": MANIFEST})
    commit()
    project({"copy.cpp": SOURCE})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "copy.cpp:11" in run.result("change-covered")["reason"]) == (3, True)


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "verdict"), [("", "unknown"), (", scratch = true", "proved")])
def test_a_buffer_that_is_read_back_and_keeps_pages_may_be_an_output(project, cli, keys, verdict):
    second = "cb_reserve_back(17, 1); pack_tile(0, 17); cb_push_back(17, 1); cb_wait_front(17, 1); tile_regs_release();"
    manifest = MANIFEST + f'buffers.17 = {{ format = "bf16", pages = 1{keys} }}'
    project({"copy.cpp": SOURCE.replace("tile_regs_release();", second), "verify.toml": manifest})
    assert cli("check", "--cases", "16").verdicts()["race-free"] == verdict


@pytest.mark.slow
def test_a_hoisted_init_may_be_for_a_branch_that_no_table_takes(project, commit, cli):
    init, copy = "    copy_tile_init(0);\n", "    copy_tile(0, 0, 0);\n"
    source = SOURCE.replace(init, "").replace(copy, f"for (int i = 0; i < 2; i++) {{{init}{copy}}}\n")
    project({"copy.cpp": source, "verify.toml": MANIFEST})
    commit()
    project({"copy.cpp": source.replace(init, "").replace("for (", f"{init}for (")})
    assert cli("diff", "--base", "HEAD").status == 3


@pytest.mark.slow
def test_a_new_setting_may_spoil_the_init_of_another_table(project, commit, cli):
    source = SOURCE.replace("void kernel_main() {", "inline void other() { MATH(TTI_SFPNOP); }\nvoid copy() {")
    keys = 'startup = "compute_kernel_hw_startup(0, 16);"\ninit = "MATH(TTI_SFPCONFIG(1, 12, 1));"\n'
    tables = f'{MANIFEST.replace("[0]", "[1]")}{keys}call = "copy();"\n'
    tables += tables.replace(".copy]", ".other]").replace('"copy();"', '"other(); copy();"')
    project({"copy.cpp": source, "verify.toml": tables})
    commit()
    project({"copy.cpp": source.replace("MATH(TTI_SFPNOP)", "MATH(TTI_SFPCONFIG(1, 12, 1))")})
    assert cli("diff", "--base", "HEAD").status == 0  # That table calls both.
    project({"verify.toml": tables.replace('"copy();"', '"copy(); MATH(TTI_NOP);"')})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, "their common init" in run.out) == (3, True)


PART = """\
#include "api/compute/common.h"
#include "api/compute/reduce.h"
inline void column_max() {
    reduce_init<PoolType::MAX, ReduceDim::REDUCE_COL>(0, 1, 16);
    cb_wait_front(0, 1);
    cb_wait_front(1, 1);
    tile_regs_acquire();
    reduce_tile<PoolType::MAX, ReduceDim::REDUCE_COL>(0, 1, 0, 0, 0);
    cb_pop_front(0, 1);
    tile_regs_commit();
    cb_reserve_back(16, 1);
    tile_regs_wait();
    pack_tile(0, 16);
    tile_regs_release();
    cb_push_back(16, 1);
    reduce_uninit();
}
"""
CALLED = """\
startup = "compute_kernel_hw_startup(0, 1, 16);"
call = "column_max();"
buffers.1 = { format = "bf16", pages = 1, input = true, fill = 1.0 }
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "status", "words"),
    [
        ("reduce_uninit(); reduce_uninit();", 0, "PASSED"),
        ("", 3, "as it was first set"),
        ("cb_pop_front(1, 1); reduce_uninit();", 3, "other pages in buffer 1"),
        ("reduce_uninit(); PACK(({ TTI_SETDMAREG(0, 1, 0, 0); }));", 1, "scalar register 0 is not left"),
    ],
)
def test_the_rest_of_a_kernel_must_find_things_as_before(project, commit, cli, ending, status, words):
    project({"copy.cpp": PART, "verify.toml": MANIFEST + CALLED})
    commit()
    project({"copy.cpp": PART.replace("reduce_uninit();", ending)})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, words in run.out) == (status, True), run.out + run.err


@pytest.mark.slow
def test_a_fill_of_several_pages_must_be_freed_as_before(project, commit, cli):
    project({"copy.cpp": SOURCE, "verify.toml": MANIFEST.replace("input = true", "input = true, fill = 1.0")})
    commit()
    project({"copy.cpp": SOURCE.replace("cb_pop_front(0, 2);", "cb_pop_front(0, 1);")})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "frees 1 pages of the input buffer 0, not 2" in run.out) == (1, True)


@pytest.mark.slow
def test_a_width_of_dst_that_the_table_gives_up_is_still_compared(project, commit, cli):
    source = SOURCE.replace("copy_tile(0, 0, 0)", "copy_tile(0, DST_ACCUM_MODE ? 0 : 0, 0)")
    project({"copy.cpp": source, "verify.toml": MANIFEST + "dst_bits = 32"})
    commit()
    project({"copy.cpp": source.replace("? 0 : 0", "? 1 : 0"), "verify.toml": MANIFEST})
    assert cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16").status == 1


@pytest.mark.slow
def test_a_copy_of_a_header_that_comes_after_a_cached_build_is_refused(project, cli):
    project({"copy.cpp": SOURCE, "verify.toml": MANIFEST})
    assert cli("check", "--jobs", "1", "--cases", "16").status == 0
    project({"llk_lib/llk_pack.h": "// An edited copy."})
    run = cli("check", "--jobs", "1", "--cases", "16")
    assert (run.status, "would be built in place of" in run.out + run.err) == (2, True)


@pytest.mark.slow
def test_a_branch_in_the_projects_header_may_need_a_dropped_init(project, commit, cli):
    init = "MATH(({ TTI_SFPLOADI(0, 0, 0x3f00); TTI_SFPCONFIG(0, 12, 0); }));"
    header = SOURCE.replace("void kernel_main() {", f"static void step() {{ {init}")
    project(
        {"step.h": header, "copy.cpp": '#include "step.h"\nvoid kernel_main() { step(); }', "verify.toml": MANIFEST}
    )
    commit()
    project({"step.h": header.replace(init, "")})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "step.h:11" in run.result("change-covered")["reason"]) == (3, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [
        "MATH(({ TTI_REPLAY(0, 1, 0, 1); TTI_SFPLOADI(0, 0, %d); }));",
        "MATH(({ TTI_SFPLOADI(0, 0, %d); TTI_SFPCONFIG(0, 12, 0); }));",
        "MATH((addr_mod_t{.dest = {.incr = %d}}.set(ADDR_MOD_6)));",
    ],
    ids=["replay slot", "constant", "address modifier"],
)
def test_a_call_must_still_restore_its_init(project, commit, cli, setting):
    source = PART.replace("reduce_uninit();", f"reduce_uninit(); {setting % 2} {setting % 4}")
    project({"copy.cpp": source, "verify.toml": f'{MANIFEST}{CALLED}init = "{setting % 4}"'})
    commit()
    project({"copy.cpp": source.replace(setting % 4, "")})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "as its `init` does" in run.out) == (3, True), run.out + run.err


BY_TILE = (
    SOURCE[: SOURCE.index("    cb_wait_front")]
    + """\
    /* hoisted */
    for (int tile = 0; tile < 2; ++tile) {
        cb_wait_front(0, 1);
        tile_regs_acquire(); copy_tile(0, 0, 0); tile_regs_commit();
        cb_pop_front(0, 1);
        cb_reserve_back(16, 1);
        tile_regs_wait(); pack_tile(0, 16); tile_regs_release();
        cb_push_back(16, 1);
    }
}
"""
)


@pytest.mark.slow
@pytest.mark.parametrize("wait", ["cb_wait_front(0, %d);", "cb_reserve_back(16, %d);"])
@pytest.mark.parametrize(("capacity", "status"), [("", 3), (", capacity = 1", 1), (", capacity = 2", 0)])
def test_a_hoisted_wait_needs_a_larger_buffer(project, commit, cli, wait, capacity, status):
    manifest = MANIFEST.replace("pages = 1", "pages = 2").replace("pages = 2", f"pages = 2{capacity}")
    project({"copy.cpp": BY_TILE, "verify.toml": manifest})
    commit()
    project({"copy.cpp": BY_TILE.replace(wait % 1, "").replace("/* hoisted */", wait % 2)})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "is for 2 pages of buffer" in run.out) == (status, status != 0), run.out + run.err


@pytest.mark.slow
def test_a_buffers_number_may_come_at_run_time(project, cli):
    """The compiler then checks a bound inside the loop that waits."""
    source = SOURCE.replace("cb_reserve_back(16,", "cb_reserve_back(get_arg_val<uint32_t>(1),")
    source = source.replace("cb_wait_front(0,", "cb_wait_front(get_arg_val<uint32_t>(0),")
    project({"copy.cpp": source, "verify.toml": MANIFEST.replace("[0]", "[0, 16]")})
    assert cli("check", "--cases", "16").status == 0


IN_BLOCKS = (
    SOURCE[: SOURCE.index("    cb_wait_front")]
    + """\
    for (int step = 0; step < 2; ++step) {
        const int input = %s, tiles = %s;
        cb_wait_front(input, tiles);
        cb_pop_front(input, tiles);
    }
    cb_wait_front(0, 1);
    tile_regs_acquire(); copy_tile(0, 0, 0); tile_regs_commit();
    cb_reserve_back(16, 1);
    tile_regs_wait(); pack_tile(0, 16); tile_regs_release();
    cb_push_back(16, 1);
}
"""
)


@pytest.mark.slow
@pytest.mark.parametrize(("capacity", "status"), [("", 3), (", capacity = 3", 1), (", capacity = 4", 0)])
def test_a_block_may_not_lie_across_the_end_of_its_ring(project, commit, cli, capacity, status):
    manifest = MANIFEST.replace("pages = 2", f"pages = 5{capacity}")
    project({"copy.cpp": IN_BLOCKS % (0, "3 - 2 * step"), "verify.toml": manifest})
    commit()
    project({"copy.cpp": IN_BLOCKS % (0, 2)})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "across the end of buffer 0" in run.out) == (status, status != 0), run.out + run.err


@pytest.mark.slow
@pytest.mark.parametrize(("order", "status"), [("1 - step / 2", 3), ("1 - step % 2", 0)], ids=["fission", "swap"])
def test_one_reader_may_fill_two_buffers_in_the_old_order(project, commit, cli, order, status):
    source = IN_BLOCKS.replace("step < 2", "step < 4")
    manifest = MANIFEST.replace("pages = 2", "pages = 3") + 'buffers.1 = { format = "bf16", pages = 2, input = true }'
    project({"copy.cpp": source % ("step % 2", 1), "verify.toml": manifest})
    commit()
    project({"copy.cpp": source % (order, 1)})
    run = cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "16")
    assert (run.status, "if one reader fills" in run.out) == (status, status == 3), run.out + run.err


@pytest.mark.slow
def test_a_buffer_of_the_kernels_own_takes_no_capacity(project, cli):
    own = 'buffers.24 = { format = "bf16", pages = 4, capacity = 1, scratch = true }'
    project({"copy.cpp": SOURCE, "verify.toml": MANIFEST + own})
    run = cli("check")
    assert (run.status, "buffer 24: no reader or writer" in run.err) == (2, True)
