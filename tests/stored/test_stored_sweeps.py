"""What `sweep` wrote in each released format. The files are never regenerated."""

import json
from pathlib import Path

import msgspec
import numpy as np

from verifier.base.results import Report

FOLDER = Path(__file__).parent / "format_1"


def test_a_report_with_profiles_opens_whole():
    text = (FOLDER / "sweep_report.json").read_bytes()
    report = msgspec.json.decode(text, type=Report)
    assert json.loads(msgspec.json.encode(report))["results"] == json.loads(text)["results"]
    assert (report.results[0].max_ulp, report.results[0].profile.worst.operands) == (128, ["-0.0"])


def test_the_outputs_are_the_results_bits_by_input():
    arrays = np.load(FOLDER / "logical_not-wormhole-bf16.npz")
    assert (arrays["format"], arrays["output"].dtype, arrays["output"].shape) == (1, np.uint16, (1 << 16,))
    assert arrays["output"][[0, 0x3F80]].tolist() == [0x3F80, 0]
