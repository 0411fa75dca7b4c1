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
    """Follows links. A folder is entered once, by its own name if it lies below `top`."""
    if top.is_file():
        yield top
    seen: set[Path] = set()
    starts = [top] if top.is_dir() else []
    for start in starts:
        for name, children, files in os.walk(start, onerror=_refuse):
            folder = Path(name)
            if folder.resolve() in seen or "pyvenv.cfg" in files:
                children.clear()
                continue
            seen.add(folder.resolve())
            children[:] = sorted(child for child in children if not child.startswith("."))
            links = [folder / child for child in children if (folder / child).is_symlink()]
            starts += [link for link in links if not top.resolve().is_relative_to(link.resolve())]
            if NAME in files and not (folder / NAME).is_file():
                raise InputError(f"{folder / NAME} is a link that leads to no file")
            if NAME in files:
                yield folder / NAME


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: cannot search this folder for manifests: {error.strerror}")
