import pytest

SPEC, SAME = 'spec = "copy_tiles"', 'equivalent_to = "plain"'
BOTH_CHIPS = '["wormhole", "blackhole"]'


def test_a_right_kernel_is_proved_and_then_cached(mine, cli):
    run = mine(keys=f"{SPEC}\n{SAME}")
    properties = ["copied", "equivalent", "terminates", "race-free", "frame", "hazard-free"]
    assert (run.status, run.verdicts()) == (0, dict.fromkeys(properties, "proved"))
    assert all(result["cached"] for result in cli("check", "-k", "mine").results())


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("fault", "calls"),
    [
        ("NO_WAIT_FOR_DST", ["copy_tile(0,", "pack_tile<true>(tile"]),
        ("NO_WAIT_FOR_INPUT", ["copy_tile(0,"]),
        ("EARLY_POP", ["copy_tile(0,", "if (fault == EARLY_POP && !tile)"]),
        ("EARLY_PUSH", ["pack_tile<true>(tile", "if (fault == EARLY_PUSH)"]),
        ("POPS_BEFORE_ANY_WAIT", ["copy_tile(0,"]),
    ],
)
def test_a_race_is_refuted_with_its_lines_and_proves_no_result(mine, line_of, fault, calls):
    run = mine(fault, SPEC, pages=8 if fault.startswith("POPS") else 4)
    faults = run.result("race-free")["counterexample"]["faults"]
    assert {fault["location"]["line"] for fault in faults if fault["location"]} >= set(map(line_of, calls))
    assert run.status == 1
    assert run.verdicts()["copied"] != "proved"


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("NO_COMMIT", "pack thread"),
        ("NO_LAST_PUSH", "never pushed"),
        ("WAITS_FOR_TOO_MANY", "unpack thread"),
        ("WAITS_FOR_MAIL", "unpack thread"),
        ("LEAVES_MAIL", "never read"),
        ("SENDS_TOO_MUCH_MAIL", "room in its mailboxes"),
        ("ONE_BLOCK_LESS", "leaves 2 pages"),
    ],
)
def test_unfinished_work_is_refuted(mine, fault, words):
    run = mine(fault, SPEC)
    assert words in run.result("terminates")["counterexample"]["summary"]
    assert run.status == 1


@pytest.mark.parametrize(("fault", "words"), [("PACKS_FAR_AWAY", "past the end of"), ("PACKS_INTO_INPUT", "input")])
def test_a_stray_write_breaks_the_frame(mine, fault, words):
    assert words in mine(fault).result("frame")["counterexample"]["summary"]


@pytest.mark.evidence
@pytest.mark.parametrize(("resident", "verdict"), [("false", "refuted"), ("true", "proved")])
def test_a_page_must_be_reserved_unless_it_is_resident(mine, resident, verdict):
    output = f'buffers.16 = {{ format = "bf16", pages = 4, resident = {resident} }}'
    keys = f'buffers.0 = {{ format = "bf16", pages = 4, input = true }}\n{output}'
    assert mine("RESERVES_TOO_FEW", keys).verdicts()["race-free"] == verdict


@pytest.mark.evidence
def test_a_wrong_element_is_placed_in_l1_and_replays(mine, copies, cli, line_of):
    run = mine("WRONG_TILE", f"{SPEC}\n{SAME}")
    assert run.verdicts()["copied"] == "refuted"
    example = run.result("equivalent")["counterexample"]
    assert (example["actual"]["name"], example["actual"]["row"], example["actual"]["buffer"]) == ("y", 96, 16)
    assert {(value["row"], value["buffer"]) for value in example["inputs"]} == {(64, 0), (96, 0)}
    assert example["location"]["line"] == line_of("pack_tile<true>(tile")
    assert "pack thread" in example["summary"]
    assert cli("replay", example["file"]).status == 1
    copies(keys=f"{SPEC}\n{SAME}")
    assert cli("replay", example["file"]).status == 0


@pytest.mark.parametrize("fault", ["RELU", "ONE_BLOCK_LESS", "NO_LAST_PACK"])
def test_with_no_spec_every_output_is_compared(mine, fault):
    assert mine(fault, SAME).verdicts()["equivalent"] == "refuted"


@pytest.mark.evidence
def test_pages_that_neither_kernel_uses_are_not_compared(mine):
    assert mine(keys=SAME, pages=6).status == 0


@pytest.mark.parametrize(
    ("fault", "keys", "status"),
    [("NO_PACK", "", 3), ("NO_PACK", SAME, 3), ("NO_LAST_PACK", "", 3), ("NO_PACK", SPEC, 1)],
)
def test_an_output_that_is_never_written_does_not_pass(mine, fault, keys, status):
    run = mine(fault, keys, plain_fault=fault)
    assert run.status == status
    assert run.verdicts().get("equivalent") != "proved"


def test_a_kernel_that_leans_on_the_one_before_it_does_not_pass(mine):
    assert "proved" not in (mine("NO_STARTUP", SPEC).verdicts()[name] for name in ("copied", "hazard-free"))


@pytest.mark.evidence
def test_chips_are_compared_without_a_spec(mine):
    assert mine("RELU_ON_BLACKHOLE", chips=BOTH_CHIPS).result("chips-agree")["verdict"] == "refuted"


@pytest.mark.evidence
def test_an_assumption_narrows_the_inputs(mine):
    assert mine("RELU", f'{SAME}\nassume = ["not negative(buffer0)"]').status == 0


def test_an_assumption_on_some_elements_does_not_cover_the_others(mine):
    spec = """
from verifier.spec import spec
from verifier.spec.tolerances import settled

@spec
def own(k):
    x, y = k.input("x", 0), k.output("y", 16)
    for at in x:
        if at != (70, 5):
            k.assume(~x[at].sign, "positive")
        y.expect("same", at, settled(x[at], x.format))
"""
    example = mine("RELU", 'spec = "own"', files={"own.py": spec}).result("same")["counterexample"]
    assert (example["actual"]["row"], example["actual"]["channel"]) == (70, 5)


@pytest.mark.evidence
def test_a_known_finding_is_forgiven_only_for_the_accepted_code(mine, cli):
    keys = f'{SPEC}\nknown.copied = "it clamps"'
    assert mine("RELU", keys).status == 3
    assert cli("accept", "--jobs", "1").status == 0
    assert mine("RELU", keys).status == 0
    assert mine("WRONG_TILE", keys).status == 1


@pytest.mark.evidence
def test_a_value_from_a_mailbox_reaches_the_other_thread(mine):
    assert mine("TAKES_TILES_FROM_MAIL", SPEC).status == 0


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("USES_POLLED_VALUE", 3, "uses the value that it has waited for"),
        ("COUNTS_ITS_WAIT", 3, "counts how long"),
        ("TESTS_A_SEMAPHORE", 3, "other than in a loop"),
        ("READS_L1", 3, "reads L1"),
        ("UNSET_VARIABLE", 2, "read before it is set"),
    ],
)
def test_what_timing_or_unset_memory_decides_is_refused(mine, fault, status, words):
    run = mine(fault, SPEC)
    assert run.status == status
    assert words in run.out + run.err
    assert "copy.cpp:" in run.out + run.err


def test_an_output_that_is_read_back_races_with_its_writer(mine, line_of):
    run = mine("READS_OUTPUT_BACK", SPEC)
    assert run.result("race-free")["counterexample"]["location"]["line"] == line_of("if (fault == READS_OUTPUT_BACK)")
    assert run.verdicts()["copied"] == "unknown"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "keys", "status"),
    [("FILLS_BUFFER_17", "", 3), ("FILLS_BUFFER_17", SAME, 0), ("FILLS_BUFFER_17_OTHERWISE", SAME, 1)],
)
def test_an_output_that_the_spec_leaves_out_must_be_compared(copies, cli, fault, keys, status):
    manifest = copies(fault, f"{SPEC}\n{keys}", plain_fault="FILLS_BUFFER_17") / "verify.toml"
    second = 'buffers.17 = { format = "bf16", pages = 1 }\n[compute.plain]'
    manifest.write_text(manifest.read_text().replace("[compute.plain]", second))
    assert cli("check", "-k", "mine", "--jobs", "1").status == status
