"""Right kernels are proved, and each way of being wrong is caught."""

import json
from pathlib import Path

import pytest

from verifier.base.formats import FP32

NEEDLE = """
    TTI_SFPLOADI(1, 8, 0x9234); TTI_SFPLOADI(1, 10, 0x5678); TTI_SFPXOR(0, 0, 1, 0); TTI_SFPSETCC(0, 1, 0, 6);
    TTI_SFPIADD(-14 & 0xfff, 15, 1, 5); TTI_SFPSETCC(0, 1, 0, 6);
    TTI_SFPLOADI(0, 2, 0); TTI_SFPENCC(0, 0, 0, 0);
"""
SMALL = ("-k", "max_pool_9_fast", "--chip", "wormhole")


def test_a_right_kernel_is_proved(negate, cli):
    negate()
    run = cli("check")
    assert (run.status, run.verdicts()) == (0, dict.fromkeys(["negated", "frame", "hazard-free"], "proved"))
    assert run.report["format"] == 1
    assert run.result("negated")["cases"] == 4096


def test_the_prover_finds_one_wrong_value_in_one_lane(negate, cli):
    negate(NEEDLE)
    fuzzed = cli("check", "--only", "fuzz")
    assert (fuzzed.status, fuzzed.result("negated")["verdict"]) == (0, "tested")
    run = cli("check")
    (value,) = run.result("negated")["counterexample"]["inputs"]
    assert (run.status, value["bits"], value["row"], value["channel"]) == (1, "0x12345678", 0, 14)


@pytest.mark.evidence
@pytest.mark.parametrize("only", ["fuzz", "prove"])
def test_a_broken_line_gives_a_two_row_tie_and_that_line(max_pool, cli, only):
    max_pool("swapping/max_pool_fast.h", "keep_first_max<0, 2>();", "TTI_SFPSWAP(0, 0, 2, 1);")
    run = cli("check", *SMALL, "--only", only)
    example = run.result("lowest-index", format="bf16")["counterexample"]
    deciding = [value for value in example["inputs"] if value.get("deciding")]
    assert run.status == 1
    assert [value["number"] for value in deciding] == ["-1.0", "-1.0"]
    assert [int(example[side]["number"]) for side in ("expected", "actual")] == [value["row"] for value in deciding]
    assert example["location"]["text"].strip() == "TTI_SFPSWAP(0, 0, 2, 1);"
    assert run.result("equivalent", format="bf16")["verdict"] == "refuted"


def test_a_store_outside_the_tiles_breaks_the_frame(negate, cli):
    negate("store(0, 64);")
    run = cli("check")
    assert run.verdicts() == {"negated": "proved", "frame": "refuted", "hazard-free": "proved"}
    assert run.result("frame")["counterexample"]["actual"]["cell"][0] == 64


def test_reading_a_dirty_register_is_caught(negate, cli):
    negate("TTI_SFPOR(0, 3, 0, 0);")
    names = [value["name"] for value in cli("check").result("negated")["counterexample"]["inputs"]]
    assert names == ["x", "L3[0]"]


def test_every_broken_rule_is_listed(negate, cli):
    negate("TTI_SFPPOPC(0, 0, 0, 0);\nTTI_REPLAY(0, 1, 0, 0);")
    run = cli("check")
    faults = run.result("hazard-free")["counterexample"]["faults"]
    assert {fault["location"]["text"].strip()[:10] for fault in faults} == {"TTI_SFPPOP", "TTI_REPLAY"}


def test_what_is_not_modelled_is_undecided_and_names_its_line(negate, cli):
    negate("ckernel::instrn_buffer[0] = 0xfe000000;")
    run = cli("check")
    assert (run.status, set(run.verdicts().values())) == (3, {"unsupported"})
    assert "negate.h:12" in run.result("negated")["reason"]


@pytest.mark.parametrize(("more", "status"), [("store(0, 64);", 0), ("", 1)])
def test_a_known_finding_must_stay_refuted(negate, cli, more, status):
    negate(more, 'known = { frame = "on purpose" }')
    cli("accept")
    assert cli("check").status == status


def test_a_run_repeats_from_its_seed(negate, cli):
    negate("TTI_SFPLZ(0, 0, 1, 0); TTI_SFPXOR(0, 1, 0, 0);")

    def example(seed):
        return cli("check", "--no-cache", "--only", "fuzz", "--seed", seed).result("negated")["counterexample"]

    assert example(5) == example(5)


def test_cases_counts_only_inputs_that_meet_the_assumptions(negate, cli):
    negate("TTI_SFPSETSGN(1, 0, 0, 1);", 'assume = ["1 <= x < 2"]')
    run = cli("check", "--cases", 1000)
    assert (run.status, run.result("negated")["cases"]) == (0, 1000)
    assert "1 <= x < 2" in run.result("negated")["assumptions"]


def test_a_fault_in_one_late_chunk_is_found(max_pool, cli):
    max_pool("swapping/max_pool_fast.h", "if (chunk > 0) {", "if (chunk > 0 && chunk != 3000) {")
    manifest = Path("verify.toml")
    manifest.write_text(manifest.read_text().replace("<32", "<8").replace("= 32", "= 8").replace(', "fp32"', ""))
    run = cli("check", "-k", "max_pool_chunked_fast", "--chip", "wormhole")
    assert run.result("chunk-invariant")["counterexample"]["chunk"] == 3000
    assert any("chunks 0 to 4095" in text for text in run.result("chunk-invariant")["assumptions"])
    assert run.verdicts()["equivalent"] == "refuted"


def test_steps_prove_nothing_without_the_invariant(max_pool, cli):
    max_pool("swapping/max_pool_fast.h", "running.store(best, 0);", "")
    manifest = Path("verify.toml")
    manifest.write_text(manifest.read_text().replace("<32", "<8").replace("= 32", "= 8").replace(', "fp32"', ""))
    verdicts = cli("check", "-k", "max_pool_chunked_fast", "--chip", "wormhole").verdicts()
    assert (verdicts["chunk-invariant"], verdicts["max-value"]) == ("refuted", "unknown")


@pytest.mark.parametrize(("kept", "verdict"), [(0, "proved"), (4, "refuted")])
def test_what_two_kernels_carry_between_chunks_is_not_taken_to_be_equal(negate, cli, kept, verdict):
    table = '[kernel.{}]\nsource = "negate.h"\nchips = ["wormhole"]\ncall = "if (chunk) store(3, 8); load(3, {});"\n'
    negate(files={"verify.toml": table.format("a", 0) + table.format("b", kept) + 'equivalent_to = "a"'})
    assert cli("check").result("equivalent")["verdict"] == verdict


def test_chips_that_differ_are_told_apart(negate, cli):
    negate("#ifdef ARCH_BLACKHOLE\nTTI_SFPSETSGN(0, 0, 0, 1);\n#endif".join("\n\n"))
    manifest = Path("verify.toml")
    manifest.write_text(manifest.read_text().replace('["wormhole"]', '["wormhole", "blackhole"]'))
    result = cli("check").result("chips-agree")
    assert (result["verdict"], result["counterexample"]["sides"]) == ("refuted", ["wormhole", "blackhole"])


def test_a_failure_that_rests_on_an_unspecified_result_is_not_called_a_finding(project, cli):
    table = '[kernel.{}]\nchips = ["grayskull"]\ncall = "TTI_SFPLOAD(0, 0, 0); {} TTI_SFPSTORE(0, 0, 0);"\n'
    square, wait = "TTI_SFPMAD(0, 0, 4, 0, 0);", "TTI_NOP; TTI_NOP; TTI_NOP;"
    negative = f"TTI_SFPMOV(0, 0, 0, 1); {wait}"
    tables = table.format("a", square + wait) + table.format("b", negative + square + wait)
    project({"verify.toml": tables + 'equivalent_to = "a"'})
    result = cli("check").result("equivalent")
    assert (result["verdict"], "unspecified" in result["reason"]) == ("unknown", True)


def test_a_counterexample_replays_until_the_kernel_is_mended(negate, cli):
    negate(NEEDLE)
    file = cli("check").result("negated")["counterexample"]["file"]
    assert [value["bits"] for value in json.loads(Path(file).read_text())["inputs"]] == ["0x12345678"]
    again = cli("replay", file)
    assert (again.status, "0x12345678" in again.out) == (1, True)
    negate()
    assert cli("replay", file).status == 0


@pytest.mark.parametrize(("test", "verdict"), [(0, "proved"), (4, "refuted")])
def test_two_kernels_share_random_numbers_only_if_the_same_lanes_drew_before(negate, cli, test, verdict):
    draw = "TTI_SFPMOV(0, 9, 1, 8);"
    call = f"load(0, 0); TTI_SFPSETCC(0, 0, 0, {{}}); {draw} TTI_SFPENCC(0, 0, 0, 0); {draw} store(1, 0);"
    table = '[kernel.{}]\nsource = "negate.h"\nchips = ["wormhole"]\ncall = "' + call + '"\n'
    negate(files={"verify.toml": table.format("a", 0) + table.format("b", test) + 'equivalent_to = "a"'})
    assert cli("check").result("equivalent")["verdict"] == verdict


def test_large_floats_are_shown_with_all_their_digits():
    assert [FP32.show(bits) for bits in (0x4F000000, 0x3DCCCCCD)] == ["2147483648.0", "0.100000001"]


@pytest.mark.evidence
@pytest.mark.parametrize("only", ["fuzz", "prove"])
def test_a_tie_between_two_late_rows_and_no_other_is_found(max_pool, cli, only):
    folded = "if (row == 26) { TTI_SFPTRANSP(0, 0, 0, 0); TTI_SFPSWAP(0, 0, 2, 0); TTI_SFPTRANSP(0, 0, 0, 0); }"
    manifest = max_pool("swapping/max_pool.h", "fold_row_pairs();", f"{folded} fold_row_pairs();") / "verify.toml"
    manifest.write_text(manifest.read_text().replace(', "fp32"', ""))
    run = cli("check", "-k", "max_pool_3[2]", "--chip", "wormhole", "--only", only)
    inputs = run.result("lowest-index")["counterexample"]["inputs"]
    assert [value["row"] for value in inputs if value.get("deciding")] == [26, 27]


def test_a_chip_that_is_listed_by_its_file_is_also_known_by_its_name(negate, cli):
    defaults = '[defaults.on.lite]\ninit = "TTI_SFPSETCC(0, 0, 0, 0);"'
    manifest = negate(keys=defaults, files={"lite/chip.toml": 'based_on = "wormhole"'}) / "verify.toml"
    manifest.write_text(manifest.read_text().replace('"wormhole"', '"lite/chip.toml"'))
    example = cli("check").result("negated")["counterexample"]
    assert "x.bits" in cli("export", example["file"], "case.npz").out
