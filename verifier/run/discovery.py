"""Finds the manifests below some folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from verifier.base.errors import InputError
from verifier.run.manifest import NAME


def find_manifests(paths: Iterable[Path]) -> list[Path]:
    """The named files, and each verify.toml below the named folders but for hidden ones and virtual environments."""
    found = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
        below = list(manifests_below(path))
        if not below:
            raise InputError(f"{path.resolve()}: no {NAME} in or below this folder")
        found += below
    return list(dict.fromkeys(Path(os.path.abspath(path)) for path in found))  # noqa: PTH100 (keeps symbolic links)


def manifests_below(top: Path) -> Iterator[Path]:
    if top.is_file():
        yield top
    for folder, children, files in os.walk(top):
        children[:] = [] if "pyvenv.cfg" in files else sorted(name for name in children if not name.startswith("."))
        if NAME in files and Path(folder, NAME).is_file():
            yield Path(folder, NAME)
