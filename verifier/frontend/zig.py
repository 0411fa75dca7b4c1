"""The default compiler: the clang and lld inside the `ziglang` package."""

from importlib.util import find_spec
from pathlib import Path

from verifier.base.errors import InputError
from verifier.frontend.fills import with_zeros
from verifier.frontend.harness import MAIN, PRELUDE
from verifier.frontend.tools import ToolError, run_tool
from verifier.frontend.trees import COMMON, Target

# The chips have no floating point; using the emulator's saves a run-time library.
_CODE = """--target=riscv32-linux-musl -march=rv32imfd -mabi=ilp32 -mno-relax -O1 -gline-tables-only -gdwarf-4
    -gno-column-info -fno-pic -fno-c++-static-destructors -ffp-contract=off -fno-math-errno -fdeclspec"""
# Each instruction keeps its own source line and callers.
_LINES = """-mllvm -enable-tail-merge=false -mllvm -simplifycfg-sink-common=false
    -mllvm -simplifycfg-hoist-common=false"""
# Undefined behaviour traps or keeps its plain meaning, so that the optimiser cannot pick an outcome.
_CHECKS = """-fsanitize=array-bounds,object-size,local-bounds,return,unreachable,integer-divide-by-zero,shift-exponent
    -fsanitize-trap=all -fstrict-flex-arrays=2 -fwrapv -fno-strict-aliasing -fno-finite-loops
    -fno-delete-null-pointer-checks"""
_MESSAGES = """-Wno-everything -Wtrivial-auto-var-init -Werror=uninitialized -Werror=sometimes-uninitialized
    -Werror=null-character -ferror-limit=1 -ftemplate-depth=512 -fmacro-backtrace-limit=1
    -ftemplate-backtrace-limit=4"""
# What `zig c++` would pass. Calling `zig clang` avoids zig's own cache, which grows with every build.
_LIBRARY_FOLDERS = "libcxx/include include libc/include/riscv32-linux-musl libc/include/generic-musl"
_LIBRARY_DEFINES = """ABI_VERSION=1 ABI_NAMESPACE=__1 HAS_THREADS=0 HAS_MUSL_LIBC=1 HAS_LOCALIZATION=0 HAS_FILESYSTEM=0
    HAS_WIDE_CHARACTERS=0 HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0 PSTL_BACKEND_SERIAL DISABLE_VISIBILITY_ANNOTATIONS
    REMOVE_TRANSITIVE_INCLUDES"""
# The index of a `std::array` is checked only by the library.
_LIBRARY_CHECKS = """HARDENING_MODE=_LIBCPP_HARDENING_MODE_FAST
    ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_QUICK_ENFORCE"""
_TO_IR = ("-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes")
ONES, ZEROS = "pattern", "zero"  # What clang may put into variables that are not set.


class Zig:
    def __init__(self, target: Target) -> None:
        package = find_spec("ziglang")
        if package is None or package.origin is None:
            raise InputError("the compiler is missing: install the package `ziglang`")
        self.home = Path(package.origin).resolve().parent
        self.program = self.home / "zig"
        self.headers = COMMON / "sfpi"
        library = f"{_LIBRARY_DEFINES} {_LIBRARY_CHECKS}".split()
        self._defines = [*target.zig_defines, *(f"_LIBCPP_{define}" for define in library)]

    def compile(self, folder: Path, options: list[str]) -> list[str]:
        """Returns the object file, with ones in its unset variables, and a second with zeros if it has any."""
        # With nothing precompiled, reading the headers takes three quarters of the time, so it is done only once.
        through_ir = "-include-pch" not in options
        output = [*_TO_IR, "-o", "kernel.ll"] if through_ir else ["-o", "kernel.o"]
        has_filled = self.compile_filled(folder, [*options, "-MD", *output], ONES)
        try:
            if through_ir:
                self._from_ir(folder, options, "kernel")
        except ToolError:  # Only a plain build names the source line of faulty assembly code.
            self.compile_filled(folder, [*options, "-o", "kernel.o"], ONES)
        if not has_filled:
            return ["kernel.o"]
        if zeroed := through_ir and with_zeros((folder / "kernel.ll").read_text("utf-8", "surrogateescape")):
            (folder / "zeroed.ll").write_text(zeroed, "utf-8", "surrogateescape")
            self._from_ir(folder, options, "zeroed")
        else:
            self.compile_filled(folder, [*options, "-g0", "-o", "zeroed.o"], ZEROS)
        return ["kernel.o", "zeroed.o"]

    def _from_ir(self, folder: Path, options: list[str], name: str) -> None:
        run_tool([*self._clang(options), "-c", f"{name}.ll", "-o", f"{name}.o"], folder)

    def compile_filled(self, folder: Path, options: list[str], fill: str) -> bool:
        """Returns whether there was an unset variable to fill. Given a limit on those, clang says so at the first."""
        filling = [f"-ftrivial-auto-var-init={fill}", "-ftrivial-auto-var-init-stop-after=1000000000"]
        return "auto-var-init" in run_tool([*self._clang([]), "-c", MAIN, *filling, *options], folder)

    def precompile(self, folder: Path, options: list[str], name: str) -> None:
        """With the text of its files inside, so that it outlives the folder."""
        header = ["-x", "c++-header", PRELUDE, "-Xclang", "-fmodules-embed-all-files", "-fpch-instantiate-templates"]
        run_tool([*self._clang(options), *header, "-MD", "-o", name], folder)

    def _clang(self, options: list[str]) -> list[str]:
        # Ahead of the other folders, where a header of the same name would break the library's own includes.
        library = (f"-I{self.home / 'lib' / name}" for name in _LIBRARY_FOLDERS.split())
        fixed = [*f"{_CODE} {_LINES} {_CHECKS} {_MESSAGES}".split(), "-nostdinc", *library]
        return [str(self.program), "clang", *fixed, *(f"-D{define}" for define in self._defines), *options]

    def link(self, folder: Path, object_file: str, options: list[str]) -> None:
        run_tool([self.program, "ld.lld", "--threads=1", object_file, *options], folder)
