"""Our lowering beside SFPI 6.12, whose folder TENSIX_VERIFY_SFPI names. Both programs run on the same model."""

import csv
import os
from pathlib import Path

import pytest

from tests.frontend.vectors.comparing import difference
from tests.frontend.vectors.programs import float_kernel
from tests.frontend.vectors.running import Run
from verifier.terms import forget

pytestmark = [
    pytest.mark.evidence,
    pytest.mark.skipif("TENSIX_VERIFY_SFPI" not in os.environ, reason="run `tox -e sfpi`"),
]
COMPILER = os.environ.get("TENSIX_VERIFY_SFPI", "")
TREE = "ttnn==0.60.1"
CRASHING = {"wormhole": (), "blackhole": (18, 22, 23, 27)}  # The seeds of random kernels that crash that compiler.
CALLS = csv.DictReader(Path(__file__).with_name("calls_of_0_60_1.tsv").read_text().splitlines(), delimiter="\t")


@pytest.fixture(autouse=True)
def forgotten_terms():
    yield
    forget()


def calls():
    pairs = [(row, chip) for row in CALLS for chip in row["chips"].split()]
    for number, (row, chip) in enumerate(pairs):
        marks = pytest.mark.slow if number % 10 else ()  # CI has time for a tenth.
        yield pytest.param(row, chip, id=f"{row['call']}-{chip}", marks=marks)


@pytest.mark.parametrize(("row", "chip"), list(calls()))
def test_the_vendors_kernels_give_the_same_bits(make, row, chip):
    settings = {"chip": chip, "tree": TREE, "source": row["source"], "init": row["init"], "dst_bits": 32}
    ours, theirs = (make(row["call"], compiler=compiler, **settings) for compiler in ("", COMPILER))
    assert any(word.lowered for word in ours.call(0))
    assert difference(Run(ours, chip), Run(theirs, chip)) == ""


def seeds():
    for chip, crashes in CRASHING.items():
        for seed in sorted(set(range(30)) - set(crashes)):
            yield pytest.param(seed, chip, marks=pytest.mark.slow if seed % 3 else ())


@pytest.mark.parametrize(("seed", "chip"), list(seeds()))
def test_random_kernels_give_the_same_bits(vectors, seed, chip):
    settings = {"chip": chip, "tree": TREE, "dst_bits": 32}
    ours, theirs = (vectors(float_kernel(seed), compiler=compiler, **settings) for compiler in ("", COMPILER))
    assert difference(Run(ours, chip), Run(theirs, chip)) == ""
