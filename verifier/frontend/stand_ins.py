"""Makes sure that a vendor's header has not answered a call that was meant for the user's copy."""

import os
from collections.abc import Iterable
from pathlib import Path

from verifier.base.errors import InputError
from verifier.base.program import Program
from verifier.frontend.cache import INCLUDE
from verifier.frontend.stacks import KERNEL_HEADER


def refuse_stand_ins(program: Program, source: Path, library: Iterable[Path]) -> None:
    """The launch code and the whole prelude bring all of a tree's kernels into scope, whatever `source` holds."""
    folders = tuple(library)

    def in_tree(path: Path) -> bool:
        return any(map(path.is_relative_to, folders))

    if in_tree(source):
        return
    includes = {path: _included_names(path) for path in map(Path, program.files) if not in_tree(path)}
    asked_for = set[str]().union(*includes.values())
    # A wrapper includes its namesake. Any other file of that name is a copy.
    copies = {path.name: path for path, names in includes.items() if path.name not in names}
    for stack in {word.stack for stream in (program.init, *program.calls) for word in stream}:
        for frame in stack:
            file = Path(frame.file)
            if not (KERNEL_HEADER.fullmatch(file.name) and in_tree(file)):
                continue
            if file.name in copies:
                raise InputError(f"{frame}: the tree's {frame.function} would run in place of {copies[file.name]}")
            if frame is stack[-1] and file.name not in asked_for:
                raise InputError(
                    f"{frame}: the tree's {frame.function} would run, which {source} neither defines nor includes"
                )


def _included_names(path: Path) -> set[str]:
    return {Path(os.fsdecode(name)).name for name in INCLUDE.findall(path.read_bytes())}
