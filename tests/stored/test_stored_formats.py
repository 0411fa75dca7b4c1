"""Files as each released format wrote them. They are never regenerated."""

import json
from pathlib import Path

import msgspec

from verifier.base.results import Report

FOLDER = Path(__file__).parent / "format_1"


def test_a_manifest_and_its_counterexample_still_run(cli, monkeypatch):
    monkeypatch.chdir(FOLDER)
    run = cli("replay", "counterexample.json")
    assert (run.status, "out[0][0] is 1.0, not 2.0" in run.out) == (1, True)


def test_a_counterexample_that_names_registers_left_by_earlier_calls_still_fails(cli, monkeypatch):
    monkeypatch.chdir(FOLDER)
    run = cli("replay", "later_call.json")
    assert (run.status, "only in call 2" in run.out) == (1, True)


def test_a_report_opens_whole():
    text = (FOLDER / "report.json").read_bytes()
    assert (
        json.loads(msgspec.json.encode(msgspec.json.decode(text, type=Report)))["results"]
        == json.loads(text)["results"]
    )


def test_an_accepted_finding_stays_accepted(cli):
    run = cli("check", FOLDER / "known.toml")
    assert (run.status, run.result("value")["verdict"]) == (0, "refuted")
