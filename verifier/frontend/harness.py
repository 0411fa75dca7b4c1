"""The C++ that surrounds a kernel: its defines, the instruction macros and the two entry points."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from verifier.base.errors import InputError
from verifier.chip.description import Chip
from verifier.frontend.build import FALSE, Build
from verifier.frontend.macros import checked_macros, instruction_macros
from verifier.frontend.trees import COMMON, Headers

INIT = "tensix_verify_init"
CALL = "tensix_verify_call"
MAIN = "tensix_verify_main.cpp"
PRELUDE = "tensix_verify_prelude.h"
MACROS = "tensix_verify_macros.h"

_DEFINES = ("TENSIX_FIRMWARE", "KERNEL_BUILD", "COMPILE_FOR_TRISC=1")
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_FULL_SYNC = "DST_SYNC_MODE=::ckernel::DstSync::SyncFull"
_LAUNCH_HEADERS = [f"llk_math_eltwise_{kind}_sfpu_params.h" for kind in ("unary", "binary", "ternary")]
# Kernels include these from habit. Without a tree, what we have of them is in the prelude.
_HABITUAL_HEADERS = """ckernel_globals.h ckernel_include.h ckernel_sfpu.h ckernel_template.h llk_assert.h tensix.h
    tensix_types.h llk_math_eltwise_unary_sfpu.h llk_math_eltwise_binary_sfpu.h llk_math_eltwise_ternary_sfpu.h"""


def write_harness(folder: Path, build: Build, chip: Chip, headers: Headers, source: Path | None) -> None:
    if headers.vendor:
        macros = checked_macros(_text(headers, "ckernel_ops.h"))
    else:
        macros = instruction_macros(chip)
        macros += checked_macros(macros)
        for name in _HABITUAL_HEADERS.split():
            (folder / name).touch()
    (folder / MACROS).write_text(macros, "utf-8")
    (folder / PRELUDE).write_text("\n".join(_prelude(build, headers)), "utf-8", "surrogateescape")
    lines = [*_includes(build, headers, source), *_entry_points(build), ""]
    (folder / MAIN).write_text("\n".join(lines), "utf-8", "surrogateescape")


def define_options(build: Build, headers: Headers) -> list[str]:
    for name, value in build.defines.items():
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name) or re.search(r"[\0\r\n]", value):
            raise InputError(f"the define {name!r} needs a macro's name and a value on one line")
    own = (f"{name}={value}" for name, value in build.defines.items())
    sync = [_FULL_SYNC] if build.whole_dst and "DST_SYNC_MODE" not in build.defines else []
    return [f"-D{define}" for define in (*headers.target.defines, *_DEFINES, headers.release.define, *sync, *own)]


def refuse_switches_left_on(build: Build, files: Iterable[Path]) -> None:
    """A macro that is 0 is still defined."""
    names = [name for name, value in build.defines.items() if value == FALSE]
    text = "\n".join(path.read_text("utf-8", "replace") for path in files if path.is_file()) if names else ""
    for name in names:
        asked = re.findall(rf"(#\s*(?:el)?ifn?def\s+|\bdefined[\s(]+)?\b{re.escape(name)}\b", _COMMENT.sub("", text))
        if asked and all(asked):
            raise InputError(
                f"`{name} = false` defines it as 0, but the code only asks whether it is defined: leave it out"
            )


def _prelude(build: Build, headers: Headers) -> Iterator[str]:
    # Not `#pragma once`: a precompiled copy comes from another folder.
    yield "#ifndef TENSIX_VERIFY_PRELUDE\n#define TENSIX_VERIFY_PRELUDE"
    # Some kernels are empty unless they are built for a thread that has the vector unit.
    yield "#if !defined(TRISC_MATH) && !defined(TRISC_PACK) && !defined(TRISC_UNPACK)\n#define TRISC_MATH\n#endif"
    if headers.vendor:  # Ours do not read it, so both widths share one precompiled prelude.
        yield _dst_width(build)
    if re.search(r"uint(32_t)? short", _text(headers, "ckernel.h")):
        yield "#define TENSIX_VERIFY_UINT_SHORT"
    yield include(COMMON / "harness" / ("vendor_prelude.h" if headers.vendor else "prelude.h"))
    yield "#endif\n"


def _dst_width(build: Build) -> str:
    """A macro, since `#if` would take a constant for 0."""
    return f"#define DST_32BIT {str(build.dst_bits == 32).lower()}"


def _includes(build: Build, headers: Headers, source: Path | None) -> Iterator[str]:
    yield include(Path(PRELUDE))
    if not headers.vendor:
        yield _dst_width(build)
    if "llk_math_" in build.init + build.call:
        yield from (f"#include <{name}>" for name in _LAUNCH_HEADERS if headers.find(name))
    if source:
        yield include(source)


def _entry_points(build: Build) -> Iterator[str]:
    yield "using namespace ckernel; using namespace ckernel::sfpu;"
    for symbol, name in ((INIT, "<init>"), (CALL, "<call>")):
        place, text = f'#line 1 "{name}"', build.snippets()[name]
        # SFPI has a DataLayout too, which many headers make visible.
        scope = "using ckernel::DataLayout;" if re.search(r"(?<![:\w])DataLayout::(TILE|ROW_MAJOR)", text) else ""
        # A macro from a header must not use the number unnoticed, since only chunk 0 would be checked.
        number = "chunk" if symbol == INIT or build.chunks > 1 or re.search(r"\bchunk\b", text) else ""
        yield from (place, f'extern "C" void {symbol}(uint32_t {number}) {{ {scope}', place, text, ";}")


def _text(headers: Headers, name: str) -> str:
    path = headers.find(name)
    return path.read_text("utf-8-sig", "replace") if path else ""


def include(path: Path) -> str:
    return f"#include <{path}>" if '"' in str(path) else f'#include "{path}"'
