"""The C++ that surrounds a kernel: its defines, the instruction macros and the two entry points."""

import re
from pathlib import Path

from verifier.errors import InputError
from verifier.frontend.build import Build
from verifier.frontend.macros import checked_macros, instruction_macros
from verifier.frontend.trees import COMMON, Headers
from verifier.machine.chip import Chip

INIT = "tensix_verify_init"
CALL = "tensix_verify_call"
MAIN = "tensix_verify_main.cpp"


def snippets(build: Build) -> dict[str, str]:
    """The manifest's own C++, by the file name under which messages and source lines show it."""
    return {"<init>": build.init, "<call>": build.call}


def write_harness(folder: Path, build: Build, chip: Chip, headers: Headers, source: Path | None) -> None:
    if headers.vendor:
        operations = headers.find("ckernel_ops.h")
        macros = operations.read_text("utf-8-sig", "replace") if operations else ""
    else:
        macros = instruction_macros(chip)
    (folder / "tensix_verify_macros.h").write_text(macros * (not headers.vendor) + checked_macros(macros), "utf-8")
    lines = [f"constexpr bool DST_32BIT = {str(build.dst_bits == 32).lower()};"]
    lines.append(_include(COMMON / "harness" / ("vendor_prelude.h" if headers.vendor else "prelude.h")))
    if source:
        lines.append(_include(source))
    lines.append("using namespace ckernel; using namespace ckernel::sfpu;")
    for symbol, (name, text) in zip((INIT, CALL), snippets(build).items(), strict=True):
        place = f'#line 1 "{name}"'
        # SFPI has a DataLayout too, which many headers make visible.
        scope = "using ckernel::DataLayout;" if re.search(r"(?<![:\w])DataLayout::(TILE|ROW_MAJOR)", text) else ""
        lines += [place, f'extern "C" void {symbol}(uint32_t chunk) {{ {scope}', place, text, ";}"]
    (folder / MAIN).write_text("\n".join(lines) + "\n", "utf-8", "surrogateescape")


def define_options(build: Build, headers: Headers) -> list[str]:
    for name, value in build.defines.items():
        if not re.fullmatch(r"[A-Za-z_]\w*(\([\w, .]*\))?", name) or re.search(r"[\0\r\n]", value):
            raise InputError(f"the define {name!r} needs a macro's name and a value on one line")
    own = (f"{name}={value}" for name, value in build.defines.items())
    return [f"-D{define}" for define in (*headers.target.defines, "TENSIX_FIRMWARE", "COMPILE_FOR_TRISC=1", *own)]


def _include(path: Path) -> str:
    return f"#include <{path}>" if '"' in str(path) else f'#include "{path}"'
