"""From a build to an ELF file."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from verifier.errors import InputError, UnsupportedError
from verifier.frontend import limits
from verifier.frontend.build import NEEDS_COMPILER, Build
from verifier.frontend.harness import define_options, write_harness
from verifier.frontend.sfpi import Sfpi
from verifier.frontend.tools import ToolError
from verifier.frontend.trees import COMMON, Headers
from verifier.frontend.zig import Zig
from verifier.machine.chip import Chip

Compiler = Zig | Sfpi

_OPTIONS = """-std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -ffunction-sections
    -fdata-sections -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-optimize-sibling-calls -Werror=date-time"""
_LINK = ["--gc-sections", "-T", str(COMMON / "harness/link.ld"), "-o", "kernel.elf"]
# Parts of SFPI that our stand-ins lack. Names in capitals are constants, and more likely misspelt.
_VECTOR_NAMES = re.compile(r"named '[a-z]\w*' in namespace 'sfpi'|sfpi::stub|'(sfpi::)?v[A-Z]\w+'|__builtin_rvtt")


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


def compile_kernel(build: Build, chip: Chip, headers: Headers, source: Path | None, compiler: Compiler) -> Compiled:
    if source and source.stat().st_size > limits.SOURCE_BYTES:
        raise InputError(f"{source} is larger than the limit of {limits.SOURCE_BYTES >> 20} MB")
    search = [f"-I{path}" for path in (*headers.folders, compiler.headers, ".")]
    options = [*_OPTIONS.split(), *define_options(build, headers), *search]
    with tempfile.TemporaryDirectory(prefix="tensix-verify-") as name:
        folder = Path(name)
        write_harness(folder, build, chip, headers, source)
        try:
            objects = _compile_in_context(compiler, folder, options, headers)
            elves = []
            for object_file in objects:
                compiler.link(folder, object_file, _LINK)
                elves.append((folder / "kernel.elf").read_bytes())
        except ToolError as error:
            if isinstance(compiler, Zig) and _VECTOR_NAMES.search(str(error).partition("\n")[0]):
                raise UnsupportedError(f"{NEEDS_COMPILER}\n{error}") from None
            raise InputError(f"cannot compile {source or 'the call'} for {chip.name}:\n{error}") from None
        return Compiled(elves[0], _included(folder / "kernel.d"), elves[-1] if isinstance(compiler, Zig) else None)


def _compile_in_context(compiler: Compiler, folder: Path, options: list[str], headers: Headers) -> list[str]:
    """Some of a tree's headers lean on what the vendor's build includes before them, which is slow and can clash."""
    try:
        return compiler.compile(folder, options)
    except ToolError as alone:
        if not headers.vendor:
            raise
        try:
            return compiler.compile(folder, [*options, "-DTENSIX_VERIFY_WHOLE_PRELUDE"])
        except ToolError as in_context:
            raise alone if "redefinition" in str(in_context) else in_context from None


def _included(makefile: Path) -> list[Path]:
    """The files that the compiler read, but for the harness, whose paths are relative."""
    words = re.findall(r"(?:\\ |[^ \n])+", os.fsdecode(makefile.read_bytes()))
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words if word.startswith("/")]
