"""The largest errors that Tenstorrent measured on a Wormhole chip. README.md beside this file has the method."""

import csv
import math
from pathlib import Path

import numpy as np
import pytest

from tests.frontend.vectors.running import Run, chip_named
from verifier.frontend import Build, build_program

with (Path(__file__).parent / "accuracy.tsv").open(encoding="utf-8", newline="") as table:
    FIGURES = list(csv.DictReader(table, delimiter="\t"))
SIGN, INFINITY = 0x80000000, 0x7F800000
QUICK = {"Exp-No-Yes", "Floor-No-No", "Softshrink-No-No", "Tanh-Yes-No"}  # These run with the default tests too.


def cases():
    for number, figure in enumerate(FIGURES):
        name = f"{figure['op']}-{figure['approx']}-{figure['dest_32bit']}"
        long = pytest.mark.slow if number % 6 else pytest.mark.evidence  # CI has time for a sixth.
        yield pytest.param(figure, id=name, marks=() if name in QUICK else long)


def evaluated(expression, x):
    names = {"np": np, "math": math, "x": x}
    if "scipy" in expression:
        import scipy.special

        names["scipy"] = scipy
    with np.errstate(all="ignore"):
        return eval(expression, names)


def largest_distance(ours, reference, bits):
    """Of fp32 patterns, in steps of a format of that width, where subnormals count as zero."""

    def position(values):
        size = ((values & ~np.uint32(SIGN)) >> 32 - bits).astype(np.int64) - ((1 << bits - 9) - 1)
        return np.where(values >= SIGN, -1, 1) * np.maximum(size, 0)

    finite = (ours & INFINITY != INFINITY) & (reference & INFINITY != INFINITY)
    return int(np.abs(position(ours) - position(reference))[finite].max())


def to_bf16(values, addend):
    special = values & INFINITY == INFINITY
    return np.where(special, values, values + addend) & 0xFFFF0000


@pytest.mark.parametrize("figure", list(cases()))
def test_figure_from_silicon(figure, tmp_path):
    bits = 32 if figure["dest_32bit"] == "Yes" else 16
    entry = {key: figure[key] for key in ("source", "init", "call")}
    build = Build(origin=figure["op"], folder=str(tmp_path), tree="ttnn==0.81.1", dst_bits=bits, **entry)
    program = build_program(build, chip_named("wormhole"))

    inputs = np.arange(1 << 16, dtype=np.uint32) << 16
    inputs = inputs[(inputs & INFINITY != INFINITY) & ((inputs & INFINITY != 0) | (inputs == 0))]
    if figure["domain"] != "all":
        inputs = inputs[evaluated(figure["domain"], inputs.view(np.float32).astype(np.float64))]
    with np.errstate(over="ignore"):
        exact = evaluated(figure["function"], inputs.view(np.float32).astype(np.float64))
        reference = np.asarray(exact, np.float32).view(np.uint32)

    for reading in (program, *program.alternatives):
        run = Run(reading, dst_bits=bits)
        ours = run(inputs >> 32 - bits) << 32 - bits
        assert not [hazard for hazard in run.machine.hazards if hazard.word.lowered]
        packed, rounded = to_bf16(ours, 0x8000), to_bf16(reference, 0x7FFF + (reference >> 16 & 1))
        assert largest_distance(packed, rounded, 16) == int(figure["max_ulp"]), reading.reading
        if figure["max_ulp_fp32_out"]:
            assert largest_distance(ours, reference, 32) == int(figure["max_ulp_fp32_out"]), reading.reading
