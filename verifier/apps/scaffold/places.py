"""Guesses a header's tree and chips from where it lies and what it includes."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from verifier.base.errors import InputError
from verifier.base.paths import ARCH, trees_folder
from verifier.chip.description import Chip
from verifier.chip.loading import chip_names, load_chip
from verifier.frontend import Build, resolve_source
from verifier.frontend.trees import LENDER, tree_holding


def tree_of(header: Path, text: str) -> str:
    """The tree that holds the header; else a release, if it includes headers that only the vendor has."""
    if header.is_relative_to(trees_folder()):
        return header.relative_to(trees_folder()).parts[0].replace("-", "==", 1)
    if tree := tree_holding(header):
        return tree
    ours = {path.name for path in ARCH.rglob("*.h")}
    included = re.findall(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n\0]{1,200})"', text, re.M)
    return "" if all(Path(name).name in ours or (header.parent / name).is_file() for name in included) else LENDER


def chips_for(header: Path, folder: Path, names: Sequence[str]) -> list[Chip]:
    """Those named; else the one that the header's folders name; else all whose registers hold 32 bits."""
    if names:
        return [load_chip(name, [folder]) for name in names]
    chips = [load_chip(name) for name in reversed(chip_names())]
    named = [chip for part in reversed(header.parts[:-1]) for chip in chips if chip.name in re.split(r"[_-]", part)]
    return named[:1] or [chip for chip in chips if "dst32" in chip.features]


def find(name: str, tree: str, chip: Chip) -> Path:
    return resolve_source(Build(origin="", folder=str(Path.cwd()), source=name, call="", tree=tree), chip)


def name_in_tree(header: Path, tree: str, chip: Chip) -> str:
    """The header's name on the tree's include path, if it has one. That holds for any chip and any machine."""
    for name in ["/".join(header.parts[-depth:]) for depth in (1, 2, 3)] if tree else ():
        with suppress(InputError):
            if not Path(name).is_file() and find(name, tree, chip) == header:
                return name
    return ""


def relative(path: Path, folder: Path) -> str:
    """From the folder, unless the two have only the root in common."""
    return os.path.relpath(path, folder) if path.parts[:2] == folder.parts[:2] else str(path)
