"""Makes sure that a vendor's header has not answered a call that was meant for the user's copy."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from verifier.base.errors import InputError
from verifier.base.program import Program
from verifier.frontend.stacks import KERNEL_HEADER

# Strings and comments are matched too, so that what they hold is passed over.
_INCLUDE = re.compile(rb'"[^"\n]*"|//[^\n]*|/\*.*?\*/|#\s*include(?:_next)?\s*[<"]([^>"\n]+)', re.DOTALL)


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
    halves = filter(None, (program, program.other_half))
    stacks = {word.stack for half in halves for stream in (half.init, *half.calls) for word in stream}
    for stack in stacks:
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
    # A helper's lines are in no stack, so its copy can only be missed as a whole.
    has_run = {Path(frame.file) for stack in stacks for frame in stack}
    is_copy = source.name in copies and any((folder / source.name).is_file() for folder in folders)
    if is_copy and not any(path in includes or path.name in asked_for for path in has_run):
        raise InputError(f"no instruction comes from {source}, so the tree's {source.name} would run in its place")


def _included_names(path: Path) -> set[str]:
    return {Path(os.fsdecode(name)).name for name in _INCLUDE.findall(path.read_bytes()) if name}
