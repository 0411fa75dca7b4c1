"""Counterexamples to a pooling as release 0.2.0 wrote them. They are never regenerated."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("file", "fault"),
    [("pooling_input.json", "values[0][0][0][0] is -1.0, not 0.0"), ("pooling_shape.json", "more elements than")],
)
def test_it_still_fails(cli, monkeypatch, file, fault):
    monkeypatch.chdir(Path(__file__).parent / "format_1")
    run = cli("replay", file)
    assert (run.status, fault in run.out) == (1, True)
