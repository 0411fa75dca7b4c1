"""The files around one thread of a compute kernel, in place of those that the host generates."""

import re
from pathlib import Path

from verifier.base.events import THREADS
from verifier.frontend.compute.build import ComputeBuild, values_of
from verifier.frontend.compute.descriptors import descriptors, names
from verifier.frontend.compute.trees import SUPPORT
from verifier.frontend.harness import MAIN, include
from verifier.frontend.trees import Headers

# Older trees ask for the descriptors in these pieces.
_PIECES = "unpack_data_format unpack_tile_dims pack_data_format pack_tile_dims math_fidelity math_approx_mode"
_PIECES += " dst_accum_mode dst_sync_mode"
_FIRST_STREAM = re.compile(r"(?<=OPERAND_START_STREAM = )[1-9]\d*")
_MOVEMENT_CORES = 2  # They come first in the numbering of processors.


def overlay_for_clang(headers: Headers) -> dict[str, str]:
    """Older trees tell `int` from `int32_t`, which is `long` for the vendor's compiler."""
    text = _text(headers, "debug/dprint.h")
    if "DebugPrintTypeToId<int32_t>()" not in text:
        return {}
    return {
        str(headers.find("debug/dprint.h")): text.replace("DebugPrintTypeToId<int>()", "DebugPrintTypeToId<long>()")
    }


def write_thread(folder: Path, build: ComputeBuild, headers: Headers, source: Path, thread: int) -> None:
    name = THREADS[thread]
    typed_fidelity = "MathFidelity math_fidelity" in _text(headers, "llk_math_binary_api.h")
    files = {
        MAIN: _main(build, headers, thread),
        "chlkc_descriptors.h": descriptors(build, typed_fidelity=typed_fidelity),
        **{f"chlkc_{piece}.h": '#include "chlkc_descriptors.h"' for piece in _PIECES.split()},
        f"chlkc_{name}.cpp": _kernel(build, headers, source, name),
        "defines_generated.h": "",
    }
    # Older trees keep the buffers' counters in other registers of the same kind. Nothing else tells them apart.
    streams, moved = _FIRST_STREAM.subn("0", _text(headers, "stream_io_map.h"))
    if moved:
        files["stream_io_map.h"] = streams
    for file, text in files.items():
        (folder / file).write_text(text + "\n", "utf-8", "surrogateescape")


def _main(build: ComputeBuild, headers: Headers, thread: int) -> str:
    name = THREADS[thread]
    defines = {
        "COMPILE_FOR_TRISC": thread,
        "PROCESSOR_INDEX": _MOVEMENT_CORES + thread,
        f"UCK_CHLKC_{name.upper()}": 1,
        "NAMESPACE": f"chlkc_{name}",
        "KERNEL_COMPILE_TIME_ARGS": ",".join(map(str, values_of(build.compile_args))),
    }
    if isinstance(build.compile_args, dict) and build.compile_args:
        pairs = zip(build.compile_args, values_of(build.compile_args), strict=True)
        defines["KERNEL_COMPILE_TIME_ARG_MAP"] = ",".join(f'{{"{key}",{value}u}}' for key, value in pairs)
    if re.search(r"uint(32_t)? short", _text(headers, "ckernel.h")):
        defines["TENSIX_VERIFY_UINT_SHORT"] = 1
    lines = [f"#undef {key}\n#define {key} {value}" for key, value in defines.items()]
    return "\n".join([*lines, include(SUPPORT / "firmware.h")])


def _kernel(build: ComputeBuild, headers: Headers, source: Path, thread: str) -> str:
    """The source, and whatever leads from the entry point that the tree calls to the one that should run."""
    lines = [f"#define TRISC_{thread.upper()}"]
    lines += names(
        build,
        has_tokens=bool(headers.find("internal/llk_metadata.h")),
        has_arguments=bool(headers.find("experimental/kernel_args.h")),
    )
    tree_calls_kernel_main = "kernel_main" in _text(headers, "chlkc_list.h")
    entry = "void kernel_main() {" if tree_calls_kernel_main else f"namespace NAMESPACE {{ void {thread}_main() {{"
    end = "}" * entry.count("{")
    source_has_kernel_main = not re.search(rb"\bvoid\s+MAIN\b", source.read_bytes())
    lines.append(include(source))
    if any(build.snippets().values()):
        body = [line for place, text in build.snippets().items() for line in (f'#line 1 "{place}"', text, ";")]
    elif source_has_kernel_main == tree_calls_kernel_main:
        body = []
    else:
        body = ["kernel_main();" if source_has_kernel_main else f"NAMESPACE::{thread}_main();"]
    return "\n".join([*lines, f'#line 1 "{MAIN}"', entry, *body, end] if body else lines)


def _text(headers: Headers, name: str) -> str:
    path = headers.find(name)
    return path.read_text("utf-8-sig", "replace") if path else ""
