from functools import cache

import pytest
from msgspec.structs import replace

from verifier.apps.pool2d.inner_kernel import inner_kernel
from verifier.base.paths import KERNELS
from verifier.frontend import build_program
from verifier.run.manifest import Manifest


@pytest.fixture(scope="session")
def compiled():
    @cache
    def subject(kernel, chip="wormhole", format="bf16"):
        planned = Manifest(KERNELS / "max_pool" / "verify.toml").subject(kernel, chip, format)
        return replace(planned, program=build_program(planned.build, planned.chip))

    return subject


@pytest.fixture(scope="session")
def inner(compiled):
    return lambda *where: inner_kernel(compiled(*where))
