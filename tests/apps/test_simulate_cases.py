import gzip
import json
from pathlib import Path

import pytest

from verifier.apps.simulate import simulate_file
from verifier.base.errors import InputError

VECTORS = Path(__file__).resolve().parents[3] / "shared/vectors"
# Loads the even columns of rows 0 to 3, negates them, and stores them in the odd ones.
CASE = {
    "id": "négate",
    "chip": "wormhole",
    "dst_bits": 16,
    "lreg": {"1": ["00000001"] * 32},
    "dst": {"0": ["3f80"] * 16},
    "words": ["70000000", "7c000001", "72000002", "7b000104"],
}
EXPECT = {
    "lreg": {"0": ["bf800000"] * 8 + ["80000000"] * 24},
    "dst": {"0": ["3f80", "bf80"] * 8} | {row: ["0000", "8000"] * 8 for row in "123"},
    "lanes_enabled": "ffffffff",
}
LINE = json.dumps(CASE, ensure_ascii=False)


@pytest.fixture
def simulate(tmp_path):
    def simulate(content, name="my cases.jsonl"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(simulate_file(tmp_path / name))

    return simulate


@pytest.mark.skipif(not VECTORS.is_dir(), reason="the recorded vectors are not beside the checkout")
@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_every_recorded_vector_matches(chip):
    path = VECTORS / f"{chip}.jsonl.gz"
    cases = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    answers = zip(cases, simulate_file(path), strict=True)
    assert [case["id"] for case, answer in answers if answer != {"id": case["id"], "expect": case["expect"]}] == []
    assert len(cases) > 1000


def test_files_as_people_save_them(simulate):
    text = f"\ufeff{LINE}\r\n\r\n{LINE}"
    answers = [{"id": "négate", "expect": EXPECT}] * 2
    assert simulate(text) == simulate(gzip.compress(text.encode()), "cases.jsonl.gz") == answers


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"chip": "wormhol"}, "did you mean 'wormhole'"),
        ({"dst_bits": 8}, "dst_bits"),
        ({"words": ["xyz"]}, "words"),
        ({"words": ["26000000"]}, "not modelled"),
        ({"words": ["88000000"]}, "empty flag stack"),
        ({"words": ["7c000908"]}, "random generator"),
        ({"lreg": {"8": ["0"] * 32}}, "no register 8"),
        ({"lreg": {"0": []}}, "needs 32 values"),
        ({"dst": {"1024": ["0"] * 16}}, "no row 1024"),
        ({"dst": {"0": ["10000"] * 16}}, "of 16 bits"),
    ],
)
def test_a_bad_case_gets_an_error_and_the_rest_still_run(simulate, change, message):
    bad, good = simulate(f"{json.dumps(CASE | change)}\n{LINE}\n")
    assert (bad["id"], good["expect"]) == ("négate", EXPECT)
    assert "cases.jsonl:1: " in bad["error"]
    assert message in bad["error"]


def test_a_line_that_is_no_case_has_no_id(simulate):
    assert [answer["id"] for answer in simulate(f"[1]\nnonsense\n{LINE}")] == [None, None, "négate"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cut.jsonl", LINE[:-9]),
        ("cut.jsonl.gz", gzip.compress(LINE.encode(), mtime=0)[:-12]),
        ("plain.jsonl.gz", LINE),
        ("binary.jsonl", b"\xff\xfe\x00"),
    ],
    ids=range(4),
)
def test_a_damaged_file_is_an_input_error(simulate, name, content):
    with pytest.raises(InputError, match=name):
        simulate(content, name)
