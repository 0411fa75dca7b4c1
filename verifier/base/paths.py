"""Where the shipped data and the user's cache live."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries arch/, kernels/ and specs/ inside the package; a checkout has them beside it.
_DATA = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent
ARCH = _DATA / "arch"
KERNELS = _DATA / "kernels"
SPECS = _DATA / "specs"


def cache_folder() -> Path:
    return Path(os.environ.get("TENSIX_VERIFY_CACHE") or user_cache_path("tensix-verify"))


def trees_folder() -> Path:
    """Where the headers of ttnn releases are unpacked."""
    return cache_folder().resolve() / "trees"
