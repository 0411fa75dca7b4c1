from dataclasses import replace

import pytest

from verifier.frontend import driver, trees
from verifier.frontend.vectors.release import Release

FLOATS = "vFloat a = dst_reg[0], b = dst_reg[32], c = dst_reg[64];"


@pytest.fixture
def vectors(make, monkeypatch):
    """Builds a kernel with no tree, whose body starts on line 2, as that release of SFPI would."""

    def vectors(body, version=None, *, floats=True, latest=None, **settings):
        def find_headers(build, chip):
            headers = trees.find_headers(build, chip)
            return replace(headers, release=Release(version, latest or version)) if version else headers

        monkeypatch.setattr(driver, "find_headers", find_headers)
        header = f"using namespace sfpi; inline void kernel(unsigned chunk) {{ {FLOATS * floats}\n{body}\n}}"
        return make(header=header, **settings)

    return vectors
