"""From a build to an ELF file."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from verifier.base.errors import InputError, UnsupportedError
from verifier.chip.description import Chip
from verifier.frontend import limits
from verifier.frontend.build import Build
from verifier.frontend.dialect import for_clang
from verifier.frontend.harness import define_options, include, refuse_switches_left_on, write_harness
from verifier.frontend.portability import VENDOR_TYPES
from verifier.frontend.preludes import Prelude, shared_prelude
from verifier.frontend.sfpi import Sfpi
from verifier.frontend.tools import ToolError, files_read
from verifier.frontend.trees import COMMON, LENDER, Headers
from verifier.frontend.zig import Zig

Compiler = Zig | Sfpi

_OPTIONS = """-std=c++17 -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-stack-protector -ffunction-sections
    -fdata-sections -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-optimize-sibling-calls -Werror=date-time"""
_LINK = ["--gc-sections", "-T", str(COMMON / "harness/link.ld"), "-o", "kernel.elf"]
_BUILTIN = re.compile(r"undeclared identifier '(__builtin_rvtt\w+)'")
_REDEFINITION = re.compile(r"^(/.*?):\d+:\d+: (?:error: (?:.* )?redefin|note: previous )", re.MULTILINE)
_MISSING = re.compile(r"file not found|undeclared identifier|unknown type name|no member named")
_TREE_HINT = f'\nIf that is one of the vendor\'s names, set `tree`, such as "{LENDER}".'
# The vendor's compiler lets C++17 take structures as template parameters, which ttnn's kernel library relies on.
_NEWER_STANDARD = "-std=c++20"
_LONG_DIVISION = re.compile(r"undefined symbol: __u?(div|mod)di3")
_FAULTY_FILE = re.compile(r"(/.*?):\d+:\d+: error: ")


@dataclass(frozen=True)
class Compiled:
    elf: bytes
    included: list[Path]
    # The same program with zeros in its unset variables, where `elf` has ones. None if the compiler fills none.
    zeroed_elf: bytes | None = None


def choose_compiler(build: Build, chip: Chip, headers: Headers) -> Compiler:
    if build.compiler:
        return Sfpi(build.path(build.compiler), headers.target, chip.name, headers.release.math_options)
    return Zig(headers.target)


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
    *,
    keeps_prelude: bool = False,
) -> Compiled:
    """`surround` writes another harness than the usual one into the folder that it is given.

    With `keeps_prelude`, that harness still reads the usual prelude before any other header.
    """
    if source and source.stat().st_size > limits.SOURCE_BYTES:
        raise InputError(f"{source} is larger than the limit of {limits.SOURCE_BYTES >> 20} MB")
    search = [f"{flag}{path}" for flag in ("-iquote", "-I") for path in (*headers.folders, compiler.headers, ".")]
    options = [*_OPTIONS.split(), *define_options(build, headers), *search]
    if VENDOR_TYPES in build.defines:
        options += ["-include", str(COMMON / "harness/vendor_types.h")]
    with tempfile.TemporaryDirectory(prefix="tensix-verify-") as name:
        folder = Path(name)
        write_harness(folder, build, chip, headers, source)
        if surround:
            surround(folder)
        overlay = {Path(path): text for path, text in build.overlay.items()}
        attempts = _Attempts(
            compiler, folder, headers, source, overlay, has_usual_prelude=keeps_prelude or not surround
        )
        try:
            elves = attempts.programs(options)
        except ToolError as error:
            if isinstance(compiler, Zig) and (builtin := _BUILTIN.search(str(error))):
                advice = "set `compiler` to that compiler's folder, or `elf` to a program built with it"
                raise UnsupportedError(f"only the vendor's compiler has {builtin[1]}: {advice}\n{error}") from None
            hint = "" if build.tree or not _MISSING.search(str(error)) else _TREE_HINT
            raise InputError(f"cannot compile {source or 'the call'} for {chip.name}:\n{error}{hint}") from None
        refuse_switches_left_on(build, attempts.included())
        return Compiled(elves[0], attempts.included(), elves[-1] if isinstance(compiler, Zig) else None)


@dataclass
class _Attempts:
    """Compiles, and tries again where an error is one of the known ways in which our build is not the vendor's."""

    compiler: Compiler
    folder: Path
    headers: Headers
    source: Path | None
    overlay: dict[Path, str]  # Text that clang reads in place of a file's own.
    has_usual_prelude: bool
    _prelude: Prelude | None = None  # That of the last attempt.

    def included(self) -> list[Path]:
        harness = self._prelude and self._prelude.folder
        return [path for path in files_read(self.folder / "kernel.d") if path.parent != harness]

    def programs(self, options: list[str]) -> list[bytes]:
        """Few kernels divide 64-bit numbers, and compiling the routines for it takes as long as a small kernel does."""
        try:
            return self._linked([*options, "-DTENSIX_VERIFY_NO_LONG_DIVISION"])
        except ToolError as error:
            if not _LONG_DIVISION.search(str(error)):
                raise
        return self._linked(options)

    def _linked(self, options: list[str]) -> list[bytes]:
        elves = []
        for object_file in self._in_context(options):
            self.compiler.link(self.folder, object_file, _LINK)
            elves.append((self.folder / "kernel.elf").read_bytes())
        return elves

    def _in_context(self, options: list[str]) -> list[str]:
        """Some headers lean on what the vendor's build includes before them, which is slow and can clash."""
        try:
            return self._with_replacements(options)
        except ToolError as alone:
            try:
                return self._with_replacements([*options, "-DTENSIX_VERIFY_WHOLE_PRELUDE"])
            except ToolError as in_context:
                own_places = ("<init>", "<call>", *([str(self.source)] if self.source else []))
                got_further = any(place in str(in_context) for place in own_places)
                clashes = re.search("redefinition|file not found", str(in_context))
                raise in_context if got_further and not clashes else alone from None

    def _with_replacements(self, options: list[str]) -> list[str]:
        overlay, clash = dict(self.overlay), None
        while True:
            remaps = []
            for number, (path, text) in enumerate(overlay.items()):
                (self.folder / f"overlay{number}.h").write_text(text, "utf-8", "surrogateescape")
                remaps += ["-Xclang", "-remap-file", "-Xclang", f"{path};overlay{number}.h"]
            self._prelude = None
            if self.has_usual_prelude and isinstance(self.compiler, Zig):
                shared = shared_prelude(self.compiler, self.folder, options, self.headers)
                self._prelude = shared if shared and not shared.holds_any(overlay) else None
            precompiled = self._prelude.options(self.folder) if self._prelude else []
            try:
                return self.compiler.compile(self.folder, [*options, *remaps, *precompiled])
            except ToolError as error:
                if not isinstance(self.compiler, Zig):
                    raise
                if "before C++20" in str(error) and _NEWER_STANDARD not in options:
                    options = [*options, _NEWER_STANDARD]
                elif translated := _translated(str(error), overlay):
                    overlay |= translated
                elif not clash and (copied := self._copy_for_original(str(error))):
                    overlay, clash = overlay | copied, error
                else:
                    raise clash or error from None

    def _copy_for_original(self, error: str) -> dict[Path, str]:
        """A user's copy of a header takes the place of its original, if the tree's other headers include that too."""
        clashing = {Path(name).resolve() for name in _REDEFINITION.findall(error)}
        originals = {path for path in clashing - {self.source} if any(map(path.is_relative_to, self.headers.library))}
        if len(clashing) != 2 or len(originals) != 1:
            return {}
        (copy,), (original,) = clashing - originals, originals
        return {original: include(copy) + "\n"}


def _translated(error: str, overlay: dict[Path, str]) -> dict[Path, str]:
    """The file that has the error, if it holds something that only GCC accepts."""
    found = _FAULTY_FILE.match(error)
    if not found or not (path := Path(found[1]).resolve()).is_file():
        return {}
    text = overlay.get(path) or path.read_text("utf-8", "surrogateescape")
    return {} if for_clang(text) == text else {path: for_clang(text)}
