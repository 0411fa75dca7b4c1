"""Chips that have no model. Their headers can still be compiled, and so shown to do the same in both versions."""

import re
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.scaffold.places import usual_chips
from verifier.base.paths import ARCH
from verifier.chip.description import Chip
from verifier.chip.loading import load_chip
from verifier.frontend.trees import LENDER
from verifier.frontend.wheels import wheel_headers


def stand_in(name: str, trees: tuple[Path, Path]) -> Chip | None:
    """A description that is good only for compiling. None if either tree cannot be built for that chip."""
    if (ARCH / name / "build.toml").is_file() and all((t / f"tt_llk_{name}/common/inc").is_dir() for t in trees):
        return replace(load_chip(usual_chips()[0]), name=name, support=name)
    return None


def include_folders(name: str, tree: Path) -> tuple[str, ...]:
    """The tree's own register maps come first. The rest is borrowed from a release, which is unpacked apart."""
    maps = re.compile(rf"ttnn/tt_metal/hw/inc/internal/[^/]+/{name}/[^/]+\.h")
    borrowed = wheel_headers(LENDER, maps, f"-{name}").glob(f"ttnn/tt_metal/hw/inc/internal/*/{name}")
    folders = (tree / f"tests/hw_specific/{name}/inc", ARCH / name / "include", *borrowed)
    return tuple(str(folder) for folder in folders if folder.is_dir())
