"""The vendor's compiler, for kernels written with SFPI's vector types.

Its passes are called directly: the g++ driver crashes in some packaged builds, and would hide them from our limits.
"""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from verifier.base.errors import InputError
from verifier.frontend.harness import MAIN
from verifier.frontend.tools import run_tool
from verifier.frontend.trees import Target

# The optimisation options are those of the vendor's own builds.
_OPTIONS = """-quiet -O3 -g1 -gdwarf-4 -mno-relax -fno-crossjumping -fno-tree-tail-merge -w -fmax-errors=1
    -ftemplate-backtrace-limit=4 -MD kernel.d"""


class Sfpi:
    def __init__(self, path: Path, target: Target, chip: str, math_options: tuple[str, ...]) -> None:
        if not target.sfpi_cpus:
            raise InputError(f"the vendor's compiler cannot be used for {chip}")
        roots = [path, path / "sfpi"] if path.is_dir() else path.parents[:3] if path.is_file() else []
        patterns = ("compiler/libexec/gcc/*/*/cc1plus", "libexec/gcc/*/*/cc1plus")
        found = [program for root in roots for pattern in patterns for program in sorted(root.glob(pattern))]
        if not found:
            raise InputError(f"compiler {path} is neither an SFPI folder (with compiler/ and include/) nor its g++")
        self.program = found[0]
        self.home = self.program.parents[4]
        self.headers = self.home.parent / "include"
        self._triple, version = self.program.parts[-3:-1]
        self._library = self.home / "lib/gcc" / self._triple / version
        self._target, self._math_options = target, math_options

    def compile(self, folder: Path, options: list[str]) -> list[str]:
        machine, variant = self._machine
        places = ["-iprefix", f"{self._library}/", "-imultilib", variant]
        own = [*_OPTIONS.split(), *self._math_options]
        run_tool([self.program, *machine, *places, *own, *options, MAIN, "-o", "kernel.s"], folder)
        encoding = [option for option in machine if option.startswith(("-march", "-mabi"))]
        run_tool([self._tool("as"), *encoding, "-mno-relax", "kernel.s", "-o", "kernel.o"], folder)
        return ["kernel.o"]

    def link(self, folder: Path, object_file: str, options: list[str]) -> None:
        run_tool([self._tool("ld"), *options, object_file, f"-L{self._library / self._machine[1]}", "-lgcc"], folder)

    def _tool(self, name: str) -> Path:
        return self.home / "bin" / f"{self._triple}-{name}"

    @cached_property
    def _machine(self) -> tuple[list[str], str]:
        """The options that select the chip, and the folder of its libraries: from the driver, if that runs."""
        for cpu in self._target.sfpi_cpus:
            with suppress(InputError), TemporaryDirectory() as folder:
                plan = run_tool([self._tool("g++"), "-###", f"-mcpu={cpu}", "-S", "-xc++", "-"], Path(folder))
                if line := re.search(r"cc1plus\"? (.*)", plan):
                    words = line[1].replace('"', "").split()
                    variant = words[words.index("-imultilib") + 1] if "-imultilib" in words else "."
                    return [word for word in words if word.startswith("-m")], variant
        architecture = self._target.sfpi_architecture
        return [f"-mcpu={self._target.sfpi_cpus[-1]}", f"-march={architecture}", "-mabi=ilp32"], f"{architecture}/ilp32"
