"""Finds source whose instructions may depend on our compiler being clang, and not the vendor's GCC."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.frontend.build import Build
from verifier.frontend.vectors.release import Release

AnyBuild = TypeVar("AnyBuild", bound=Build)
VENDOR_TYPES, _AS_THE_VENDOR = "TENSIX_VERIFY_VENDOR_TYPES", "TENSIX_VERIFY_AS_THE_VENDOR"
_NOT_PORTABLE = (
    "the vendor's GCC would give other instructions than clang, by a macro such as `__clang__`, its `int32_t` being"
    " `long`, or its -ffast-math: set `compiler` to that compiler's folder, or `elf` to a program built with it"
)
_NO_ASSERTIONS = "TENSIX_VERIFY_NO_ASSERTIONS"
_ASSERTION_MATTERS = "the condition of an LLK_ASSERT has an effect, but the vendor's default build does not evaluate it"
# What tells the two compilers apart, and what it is with the vendor's.
_TELLING = {
    r"\b__(clang|llvm)\w*": "TENSIX_VERIFY_UNSET",
    r"\b__GNU[CG]__\b": "15",
    r"\b__has_builtin\s*\(\s*__builtin_rvtt\w+\s*\)": "1",
}
_TELLS_TYPES_APART = re.compile(r"is_same|same_as|template\s*<\s*>")
_CLASSIFIES = re.compile(r"\b(__builtin_)?is(nan|inf|finite)\s*\(")
_FOLDED = {"isnan": "false", "isinf": "false", "isfinite": "true"}
_ASSEMBLER_INCLUDE = re.compile(r"\.incbin\b|\.include\s*\\\"")


def require_portable(
    build: AnyBuild, files: Iterable[Path], release: Release, does_the_same: Callable[[AnyBuild], bool]
) -> None:
    """`files` are the kernel's own. `does_the_same` compiles and runs another build."""
    if build.elf or build.overlay or _AS_THE_VENDOR in build.defines:
        return
    texts = {str(path): path.read_text("utf-8", "surrogateescape") for path in files}
    everything = "\n".join([*texts.values(), *build.snippets().values()])
    twins = {_NOT_PORTABLE: None if build.compiler else _as_the_vendor_builds(build, texts, everything, release)}
    if not build.tree and "LLK_ASSERT" in everything and "ENABLE_LLK_ASSERT" not in build.defines:
        twins[_ASSERTION_MATTERS] = replace(build, defines=build.defines | {_NO_ASSERTIONS: "1"})
    for reason, twin in twins.items():
        try:
            is_portable = twin is None or does_the_same(twin)
        except InputError:  # The vendor's compiler may take what clang then refuses.
            is_portable = False
        if not is_portable:
            raise UnsupportedError(reason)


def _as_the_vendor_builds(build: AnyBuild, texts: dict[str, str], everything: str, release: Release) -> AnyBuild | None:
    """The same build with each difference undone that these files could notice. None if there is none."""
    for name, text in texts.items():
        if _ASSEMBLER_INCLUDE.search(text):
            raise UnsupportedError(f"{name} has the assembler read a file, whose changes would go unnoticed")
    overlay = {name: theirs for name, text in texts.items() if (theirs := _as_gcc_reads(text)) != text}
    defines = {}
    if "__FAST_MATH__" in everything and release.math_options == ("-ffast-math",):
        defines["__FAST_MATH__"] = "1"
    if "int32_t" in everything and _TELLS_TYPES_APART.search(everything):  # The vendor's is `long`.
        defines[VENDOR_TYPES] = "1"
    if "-fno-finite-math-only" not in release.math_options and _CLASSIFIES.search(everything):
        defines |= {f"__builtin_{name}(x)": f"((void)(x), {value})" for name, value in _FOLDED.items()}
    if not (overlay or defines):
        return None
    return replace(build, defines=build.defines | defines | {_AS_THE_VENDOR: "1"}, overlay=overlay)


def _as_gcc_reads(text: str) -> str:
    text = re.sub(r"(defined\s*\(?|#\s*ifn?def)\s*__GNU[CG]__", r"\1 __cplusplus", text)  # Both compilers define it.
    for pattern, meaning in _TELLING.items():
        text = re.sub(pattern, meaning, text)
    return text
