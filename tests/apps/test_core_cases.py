import gzip
import json
from pathlib import Path

import msgspec
import pytest

from verifier.apps.core_cases import CoreCase, final_l1, run_case
from verifier.apps.simulate import simulate_file
from verifier.chip.loading import load_chip
from verifier.terms import forget

CORES = Path(__file__).resolve().parents[3] / "shared/cores"
needs_recordings = pytest.mark.skipif(not CORES.is_dir(), reason="the recorded cores are not beside the checkout")
CONFIGURATION = 0xFFEF0000
# The packer writes one row of the cleared Dst, as bf16.
CASE = {
    "id": "zeros",
    "chip": "wormhole",
    "threads": [
        [],
        [],
        [
            ["store", CONFIGURATION + 4 * 1, 5 << 25],
            ["store", CONFIGURATION + 4 * 57, 0x100],
            ["store", CONFIGURATION + 4 * 58, 0x551],
            0x5E803C00,
            0x41000101,
            ["sync", 0xFFE80004],
        ],
    ],
    "l1": {"0x100F": "a5" * 34},
}


def simulate(tmp_path, *cases):
    path = tmp_path / "cases.jsonl"
    path.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return list(simulate_file(path))


def recordings(chip):
    return [json.loads(line) for line in gzip.decompress((CORES / f"{chip}.jsonl.gz").read_bytes()).splitlines()]


def expected(case):
    return {"l1": case["l1"] | case["expect"]["l1"]}


def test_the_answer_has_every_range_that_the_case_lists(tmp_path):
    assert simulate(tmp_path, CASE) == [{"id": "zeros", "expect": {"l1": {"0x100F": "a5" + "00" * 32 + "a5"}}}]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"threads": [[], []]}, "threads"),
        ({"threads": [[["stor", 0, 0]], [], []]}, r"$.threads[0][0]"),
        ({"threads": [[-1], [], []]}, r"$.threads[0][0]"),
        ({"threads": [[0x02000000, 0x40000000], [], []]}, "unpack events:2: XMOV is not modelled"),
        ({"threads": [[], [["wait", 0xFFE80024, 1, 15]], []]}, "(math events:1) waits for ever for semaphore 1"),
        ({"l1": {"0x10": "abc"}}, "whole bytes"),
        ({"l1": {"0xFFFFFF": "ab"}}, "end within L1"),
        ({"l1": {"16": "ab"}}, "l1"),
        ({"chip": "grayskull"}, "no model of the whole core"),
    ],
)
def test_a_bad_case_gets_an_error_and_the_next_still_runs(tmp_path, change, message):
    bad, good = simulate(tmp_path, CASE | change, CASE)
    assert message in bad["error"]
    assert "expect" in good


@needs_recordings
@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_a_recording_of_each_kernel_matches(tmp_path, chip):
    cases = list({case["about"]["kernel"]: case for case in reversed(recordings(chip))}.values())
    assert simulate(tmp_path, *cases) == [{"id": case["id"], "expect": expected(case)} for case in cases]


@pytest.mark.evidence
@needs_recordings
@pytest.mark.parametrize(
    "reset", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["from reset", "from unset state"]
)
@pytest.mark.parametrize(("chip", "count"), [("wormhole", 275), ("blackhole", 291)])
def test_every_recording_matches_and_raises_no_alarm(chip, count, reset):
    cases, model = recordings(chip), load_chip(chip)
    for case in cases:
        parsed = msgspec.convert(case, CoreCase)
        core, outcome = run_case(parsed, model, reset=reset)
        assert final_l1(parsed, core) == expected(case), case["id"]
        # Some of these kernels end with the packer still accumulating, which Blackhole's set-up does not undo.
        leak = "leaves the pack accumulates" if case["id"].startswith("blackhole-pack_modes") else None
        unfinished = [each for each in outcome.unfinished if not (leak and each.reason.startswith(leak))]
        assert (outcome.races, unfinished, outcome.hazards) == ([], [], []), case["id"]
        ranges = [(int(address, 16), len(text) // 2) for address, text in case["expect"]["l1"].items()]
        assert all(any(0 <= line - start <= size - 16 for start, size in ranges) for line in outcome.written), case[
            "id"
        ]
        forget()
    assert len(cases) == count
