"""Finds source whose instructions may depend on our compiler being clang, and not the vendor's GCC."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from verifier.base.errors import UnsupportedError
from verifier.frontend.build import Build
from verifier.frontend.vectors.release import Release

VENDOR_TYPES = "TENSIX_VERIFY_VENDOR_TYPES"
_CLANG = re.compile(r"\b__(clang|llvm)\w*")
_TELLS_TYPES_APART = re.compile(r"is_same|same_as|template\s*<\s*>")
_CLASSIFIES = re.compile(r"\b(__builtin_)?is(nan|inf|finite)\s*\(")
_FOLDED = {"isnan": "false", "isinf": "false", "isfinite": "true"}
_ASSEMBLER_INCLUDE = re.compile(r"\.incbin\b|\.include\s*\\\"")


def as_the_vendor_builds(build: Build, files: Iterable[Path], release: Release) -> Build | None:
    """The same build with each difference undone that these files could notice. None if there is none."""
    texts = {str(path): path.read_text("utf-8", "surrogateescape") for path in files}
    for name, text in texts.items():
        if _ASSEMBLER_INCLUDE.search(text):
            raise UnsupportedError(f"{name} has the assembler read a file, whose changes would go unnoticed")
    everything = "\n".join([*texts.values(), build.init, build.call])
    overlay = {name: _CLANG.sub("TENSIX_VERIFY_UNSET", text) for name, text in texts.items() if _CLANG.search(text)}
    defines = {}
    if "int32_t" in everything and _TELLS_TYPES_APART.search(everything):  # The vendor's is `long`.
        defines[VENDOR_TYPES] = "1"
    if "-fno-finite-math-only" not in release.math_options and _CLASSIFIES.search(everything):
        defines |= {f"__builtin_{name}(x)": f"((void)(x), {value})" for name, value in _FOLDED.items()}
    return replace(build, defines=build.defines | defines, overlay=overlay) if overlay or defines else None
