import numpy as np
import pytest

from tests.frontend.vectors.programs import INPUTS, IntegerKernel
from tests.frontend.vectors.running import Run


@pytest.mark.parametrize(
    ("seed", "variables", "chip", "version"),
    [
        (1, 3, "wormhole", (6, 12)),
        (2, 12, "wormhole", (7, 89)),
        (3, 12, "blackhole", (7, 43)),
        (4, 7, "blackhole", (7, 89)),
    ],
)
def test_integer_kernel_does_what_its_source_says(vectors, seed, variables, chip, version):
    """With twelve variables, eight registers are too few."""
    inputs = np.random.default_rng(seed).integers(-4, 5, (INPUTS, 500), np.int32)
    kernel = IntegerKernel(seed, variables, inputs)
    run = Run(vectors(kernel.body, version, floats=False, chip=chip), chip)
    assert not run.machine.hazards
    for number, expected in enumerate(kernel.results):
        assert (run(*inputs.view(np.uint32), row=4 * number).view(np.int32) == expected).all()
