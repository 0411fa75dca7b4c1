"""Guesses a header's tree and chips from where it lies and what it includes."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from verifier.apps.cpp.tokens import lex, read_source, verb
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.paths import ARCH, trees_folder
from verifier.chip.description import Chip
from verifier.chip.loading import chip_names, load_chip
from verifier.frontend import Build, resolve_source
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.frontend.trees import LENDER, tree_holding

_LARGEST_BYTES = 1 << 20
# The vendor's folders for one chip, whose name is in the group.
_CHIP_FOLDER = re.compile(r"/(?:tt_llk_|hw/ckernels/)([a-z]+)[^/]*/")


class Header(NamedTuple):
    path: Path
    source: str  # As a manifest names it.
    chip: str


class Found(NamedTuple):
    tree: str
    headers: list[Header]
    remarks: list[str]


def headers(target: Path, folder: Path, tree: str, chips: Sequence[str]) -> Found:
    """The target is a header, the name of one in the tree, or a folder. The manifest will lie in `folder`."""
    if tree and "==" not in tree:
        tree = str(Path(tree).resolve())
    if tree and not target.exists():
        return Found(tree, _by_name(str(target), folder, tree, chips), [])
    paths = _below(target) if target.is_dir() else [target.resolve()]
    lacking = grouped(filter(missing_chip, paths), missing_chip)
    remarks = [
        f"There is no model of {chip}, so {len(own)} of the headers are left out." for chip, own in lacking.items()
    ]
    paths = [path for path in paths if not missing_chip(path)]
    if not paths:
        cause = f"it is for {', '.join(lacking)}, of which there is no model" if lacking else "it holds no header"
        raise InputError(f"{target}: {cause}")
    trees = [tree or _tree_of(path) for path in map(_checked, paths)]
    tree = next(filter(None, trees), "")
    found = [
        Header(path, source_name(path, folder, tree, chip), chip)
        for path in paths
        for chip in _chips_for(path, chips, is_chosen=not target.is_dir())
    ]
    return Found(tree, found, remarks)


def source_name(header: Path, folder: Path, tree: str, chip: str) -> str:
    return _name_in_tree(header, tree, load_chip(chip, [folder])) or relative(header, folder)


def vendors_chip(path: Path) -> str:
    """The chip for which the vendor's folders say that a file is."""
    return "".join(_CHIP_FOLDER.findall(path.as_posix())[-1:])


def missing_chip(path: Path) -> str:
    return "" if vendors_chip(path) in ("", *chip_names()) else vendors_chip(path).capitalize()


def usual_chips() -> list[str]:
    return [name for name in reversed(chip_names()) if "dst32" in load_chip(name).features]


def _below(folder: Path) -> list[Path]:
    """In a vendor's tree, only the SFPU's headers hold kernels that can be checked alone."""
    paths = sorted(path.resolve() for suffix in ("h", "hpp") for path in folder.rglob(f"*.{suffix}") if path.is_file())
    return [path for path in paths if KERNEL_HEADER.fullmatch(path.name) or not tree_holding(path)]


def _checked(header: Path) -> Path:
    if not header.is_file():
        raise InputError(f"{header}: no such file; for one of the vendor's headers, add --tree {LENDER}")
    if header.stat().st_size > _LARGEST_BYTES:
        raise InputError(f"{header}: it has more than {_LARGEST_BYTES:,} bytes")
    return header


def _by_name(name: str, folder: Path, tree: str, chips: Sequence[str]) -> list[Header]:
    """For each chip that has it."""
    found, errors = [], []
    for chip in chips or usual_chips():
        model = load_chip(chip, [folder])
        try:
            found.append(Header(_checked(_find(name, tree, model)), name, chip))
        except InputError as error:
            errors.append(error)
    if errors and (chips or not found):
        raise errors[0]
    return found


def _tree_of(header: Path) -> str:
    """The tree that holds the header; else a release, if it includes headers that only the vendor has."""
    if header.is_relative_to(trees_folder()):
        return header.relative_to(trees_folder()).parts[0].replace("-", "==", 1)
    if tree := tree_holding(header):
        return tree
    ours = {path.name for path in ARCH.rglob("*.h")}
    lines = [line for line in lex(read_source(header)).directives if verb(line) == "include"]
    included = [token.text.strip('"') for line in lines for token in line if token.text.startswith('"')]
    return "" if all(Path(name).name in ours or (header.parent / name).is_file() for name in included) else LENDER


def _chips_for(header: Path, names: Sequence[str], *, is_chosen: bool) -> list[str]:
    """Those named; else the one that the header's folders name; else all whose registers hold 32 bits."""
    own = [chip for part in reversed(header.parts[:-1]) for chip in chip_names() if chip in re.split(r"[_-]", part)]
    if names:
        return [name for name in names if is_chosen or own[:1] in ([], [name])]
    return own[:1] or usual_chips()


def _find(name: str, tree: str, chip: Chip) -> Path:
    return resolve_source(Build(origin="", folder=str(Path.cwd()), source=name, call="", tree=tree), chip)


def _name_in_tree(header: Path, tree: str, chip: Chip) -> str:
    """The header's name on the tree's include path, if it has one. That holds for any chip and any machine."""
    for name in ["/".join(header.parts[-depth:]) for depth in (1, 2, 3)] if tree else ():
        with suppress(InputError):
            if not Path(name).is_file() and _find(name, tree, chip) == header:
                return name
    return ""


def relative(path: Path, folder: Path) -> str:
    """From the folder, unless the two have only the root in common."""
    return os.path.relpath(path, folder) if path.parts[:2] == folder.parts[:2] else str(path)
