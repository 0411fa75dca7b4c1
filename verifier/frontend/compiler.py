"""From a build to an ELF file."""

import os
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from verifier.base.errors import InputError, UnsupportedError
from verifier.chip.description import Chip
from verifier.frontend import limits
from verifier.frontend.build import NEEDS_COMPILER, Build
from verifier.frontend.harness import define_options, include, write_harness
from verifier.frontend.sfpi import Sfpi
from verifier.frontend.tools import ToolError
from verifier.frontend.trees import COMMON, LENDER, Headers
from verifier.frontend.zig import Zig

Compiler = Zig | Sfpi

_OPTIONS = """-std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -ffunction-sections
    -fdata-sections -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-optimize-sibling-calls -Werror=date-time"""
_LINK = ["--gc-sections", "-T", str(COMMON / "harness/link.ld"), "-o", "kernel.elf"]
# Parts of SFPI that our stand-ins lack. Names in capitals are constants, and more likely misspelt.
_VECTOR_NAMES = re.compile(r"named '[a-z]\w*' in namespace 'sfpi'|sfpi::stub|'(sfpi::)?v[A-Z]\w+'|__builtin_rvtt")
_REDEFINITION = re.compile(r"^(/.*?):\d+:\d+: (?:error: (?:.* )?redefin|note: previous )", re.MULTILINE)
_MISSING = re.compile(r"file not found|undeclared identifier|unknown type name|no member named")
_TREE_HINT = f'\nIf that is one of the vendor\'s names, set `tree`, such as "{LENDER}".'
_STAND_IN = "tensix_verify_copy.h"


@dataclass(frozen=True)
class Compiled:
    elf: bytes
    included: list[Path]
    # The same program with zeros in its unset variables, where `elf` has ones. None if the compiler fills none.
    zeroed_elf: bytes | None = None


def choose_compiler(build: Build, chip: Chip, headers: Headers) -> Compiler:
    return Sfpi(build.path(build.compiler), headers.target, chip.name) if build.compiler else Zig(headers.target)


def read_elf(path: Path) -> Compiled:
    if not path.is_file():
        raise InputError(f"cannot find the program {path}")
    if path.stat().st_size > limits.ELF_BYTES:
        raise InputError(f"{path} is larger than the limit of {limits.ELF_BYTES >> 20} MB")
    return Compiled(path.read_bytes(), [path])


def compile_kernel(
    build: Build,
    chip: Chip,
    headers: Headers,
    source: Path | None,
    compiler: Compiler,
    surround: Callable[[Path], None] | None = None,
) -> Compiled:
    """`surround` writes another harness than the usual one into the folder that it is given."""
    if source and source.stat().st_size > limits.SOURCE_BYTES:
        raise InputError(f"{source} is larger than the limit of {limits.SOURCE_BYTES >> 20} MB")
    search = [f"{flag}{path}" for flag in ("-iquote", "-I") for path in (*headers.folders, compiler.headers, ".")]
    options = [*_OPTIONS.split(), *define_options(build, headers), *search]
    with tempfile.TemporaryDirectory(prefix="tensix-verify-") as name:
        folder = Path(name)
        write_harness(folder, build, chip, headers, source)
        if surround:
            surround(folder)
        for number, (path, text) in enumerate(build.overlay.items()):
            (folder / f"overlay{number}.h").write_text(text, "utf-8")
            options += ["-Xclang", "-remap-file", "-Xclang", f"{path};overlay{number}.h"]
        try:
            objects = _compile_in_context(partial(_compile_copy, compiler, folder, headers, source), options)
            elves = []
            for object_file in objects:
                compiler.link(folder, object_file, _LINK)
                elves.append((folder / "kernel.elf").read_bytes())
        except ToolError as error:
            if isinstance(compiler, Zig) and _VECTOR_NAMES.search(str(error).partition("\n")[0]):
                raise UnsupportedError(f"{NEEDS_COMPILER}\n{error}") from None
            hint = "" if build.tree or not _MISSING.search(str(error)) else _TREE_HINT
            raise InputError(f"cannot compile {source or 'the call'} for {chip.name}:\n{error}{hint}") from None
        return Compiled(elves[0], _included(folder / "kernel.d"), elves[-1] if isinstance(compiler, Zig) else None)


def _compile_copy(
    compiler: Compiler, folder: Path, headers: Headers, source: Path | None, options: list[str]
) -> list[str]:
    """A user's copy of a header takes the place of its original, if the tree's other headers include that too."""
    try:
        return compiler.compile(folder, options)
    except ToolError as error:
        clashing = {Path(name).resolve() for name in _REDEFINITION.findall(str(error))}
        originals = {path for path in clashing - {source} if any(map(path.is_relative_to, headers.library))}
        if isinstance(compiler, Zig) and len(clashing) == 2 and len(originals) == 1:
            (copy,), (original,) = clashing - originals, originals
            (folder / _STAND_IN).write_text(include(copy) + "\n", "utf-8", "surrogateescape")
            with suppress(ToolError):
                remap = ["-Xclang", "-remap-file", "-Xclang", f"{original};{_STAND_IN}"]
                return compiler.compile(folder, [*options, *remap])
        raise


def _compile_in_context(build: Callable[[list[str]], list[str]], options: list[str]) -> list[str]:
    """Some headers lean on what the vendor's build includes before them, which is slow and can clash."""
    try:
        return build(options)
    except ToolError as alone:
        try:
            return build([*options, "-DTENSIX_VERIFY_WHOLE_PRELUDE"])
        except ToolError as in_context:
            prelude_at_fault = re.search("redefinition|file not found", str(in_context))
            raise alone if prelude_at_fault else in_context from None


def _included(makefile: Path) -> list[Path]:
    """The files that the compiler read, but for the harness, whose paths are relative."""
    words = re.findall(r"(?:\\ |[^ \n])+", os.fsdecode(makefile.read_bytes()))
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words if word.startswith("/")]
