"""From a build to an ELF file."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from verifier.errors import InputError
from verifier.frontend import limits
from verifier.frontend.build import Build
from verifier.frontend.harness import define_options, write_harness
from verifier.frontend.trees import COMMON, Headers
from verifier.frontend.zig import Zig
from verifier.machine.chip import Chip

_OPTIONS = """-std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -ffunction-sections
    -fdata-sections -fno-asynchronous-unwind-tables -fno-unwind-tables -MD -MF kernel.d -MT kernel"""


@dataclass(frozen=True)
class Compiled:
    elf: bytes
    included: list[Path]


def compile_kernel(build: Build, chip: Chip, headers: Headers, source: Path | None, compiler: Zig) -> Compiled:
    if source and source.stat().st_size > limits.SOURCE_BYTES:
        raise InputError(f"{source} is larger than the limit of {limits.SOURCE_BYTES >> 20} MB")
    with tempfile.TemporaryDirectory(prefix="tensix-verify-") as name:
        folder = Path(name)
        write_harness(folder, build, chip, headers, source)
        search = [*headers.folders, compiler.headers, folder]
        options = [*_OPTIONS.split(), *define_options(build, headers), *(f"-I{path}" for path in search)]
        compiler.compile(folder, options)
        compiler.link(folder, ["--gc-sections", "-T", str(COMMON / "harness/link.ld"), "-o", "kernel.elf"])
        return Compiled((folder / "kernel.elf").read_bytes(), [])
