"""The vendor's kernel under a schedule like ttnn's."""

from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from verifier.apps.pool2d.checker import schedule_of
from verifier.apps.pool2d.driver import Driver
from verifier.apps.pool2d.inner_kernel import inner_kernel
from verifier.apps.pool2d.inputs import Domain
from verifier.apps.pool2d.reference import PROPERTIES
from verifier.apps.pool2d.runs import Runs
from verifier.apps.pool2d.shape import ShapeText
from verifier.apps.pool2d.variant import Pooling, Variant
from verifier.base.formats import BF16
from verifier.frontend import build_program
from verifier.run.manifest import Manifest

ANY = Pooling(Variant(kernel="any"))


@pytest.fixture(scope="module")
def kernel():
    manifest = Manifest(Path(__file__).parents[3] / "upstream" / "max_pool" / "verify.toml")
    subject = manifest.subject("max_pool_accumulating", "wormhole", "bf16")
    return inner_kernel(replace(subject, program=build_program(subject.build, subject.chip)))


@pytest.mark.parametrize(("schedule", "width", "index"), [("ttnn", 64, 1), ("ttnn", 65, 65), ("default", 65, 1)])
def test_a_stale_maximum_returns_under_a_new_index(kernel, schedule, width, index):
    shape = ShapeText(f"1x1x1x{width}", f"1x{width}", indices=True).parse()
    input = np.zeros((width, 1), np.uint16)
    input[1] = BF16.encode(1)
    values, indices = Driver(kernel, schedule_of(replace(ANY, schedule=schedule), kernel), shape).run(
        input.__getitem__, np.array([0])
    )
    assert (values.item(), indices.item()) == (BF16.encode(1), index)


@pytest.mark.parametrize(
    ("window", "refuted"),
    [("3x3", []), ("6x6", []), ("2x33", []), ("2x64", []), ("1x96", []), ("2x65", ["matching-index"])],
)
def test_on_finite_data_only_a_short_third_chunk_goes_wrong(kernel, window, refuted):
    shape, finite = ShapeText("1x32x7x100", window, "3x17", indices=True).parse(), Domain(BF16, ["finite(value)"])
    runs = Runs(kernel, schedule_of(replace(ANY, schedule="ttnn"), kernel), finite, PROPERTIES[:2], shape.__eq__, 0)
    for input in finite.probes(shape, 0):
        runs.run(shape, input)
    assert list(runs.found) == refuted
