"""The constants that ttnn's host code works out for a kernel: register formats, tile shapes and named arguments."""

from collections.abc import Iterator

from verifier.base.errors import InputError
from verifier.frontend.compute.buffers import FACE, MOST_BUFFERS, STORAGES, TILE, CircularBuffer
from verifier.frontend.compute.build import FIDELITIES, Arguments, ComputeBuild

_FP32, _FP16, _BF16 = (STORAGES[name].code for name in ("fp32", "fp16", "bf16"))
_TF32, _BFP8, _NO_FORMAT = 4, STORAGES["bfp8"].code, 0xFF
_TILE_HEIGHTS = (1, 2, 4, 8, 16, 32)
_UNUSED = CircularBuffer(format="bfp8", pages=1)  # The host gives an unused number the shape and size of such a tile.


def descriptors(build: ComputeBuild, *, typed_fidelity: bool) -> str:
    """Older trees take the fidelity as a plain number."""
    fidelity = "ckernel::MathFidelity" if typed_fidelity else "int32_t"
    rows = [_constants(build, build.buffers.get(number)) for number in range(MOST_BUFFERS)]
    lines = [
        "#pragma once",
        "#include <llk_defs.h>",
        f"constexpr bool DST_ACCUM_MODE = {build.dst_bits} == 32;",
        "#undef DST_SYNC_MODE",
        f"#define DST_SYNC_MODE DstSync::Sync{'Full' if build.whole_dst else 'Half'}",
        f"constexpr bool APPROX = {int(build.approximate)};",
        f"constexpr {fidelity} MATH_FIDELITY = static_cast<{fidelity}>({FIDELITIES[build.fidelity]});",
    ]
    for name in rows[0]:
        kind = "uint16_t" if name.endswith("size") else "uint8_t"
        lines.append(f"constexpr {kind} {name}[] = {{{', '.join(str(row[name]) for row in rows)}}};")
    return "\n".join(lines) + "\n"


def _constants(build: ComputeBuild, buffer: CircularBuffer | None) -> dict[str, int]:
    formats = {
        "unpack_src_format": buffer.storage.code if buffer else _NO_FORMAT,
        "unpack_dst_format": _unpacked_format(build, buffer) if buffer else _NO_FORMAT,
        "pack_src_format": _packed_format(build, buffer) if buffer else _NO_FORMAT,
        "pack_dst_format": buffer.storage.code if buffer else _NO_FORMAT,
    }
    shape = _shape(buffer or _UNUSED)
    return formats | {f"{side}_{name}": value for side in ("unpack", "pack") for name, value in shape.items()}


def _shape(buffer: CircularBuffer) -> dict[str, int]:
    rows, columns = buffer.tile_shape if buffer.tile_shape[0] in _TILE_HEIGHTS else (TILE, TILE)
    across = min(columns // FACE, buffer.faces)
    return {
        "tile_num_faces": buffer.faces,
        "partial_face": int(rows < TILE),
        "tile_face_r_dim": buffer.face_rows,
        "narrow_tile": int(columns < TILE),
        "tile_r_dim": rows,
        "tile_c_dim": columns,
        "tile_size": buffer.bytes_of(rows * columns // FACE),
        "num_faces_r_dim": buffer.faces // across,
        "num_faces_c_dim": across,
    }


def _stand_in_for_fp32(build: ComputeBuild) -> int:
    """In the source registers, which are too narrow for it. The other buffers decide the exponent's width."""
    formats = {buffer.format for buffer in build.buffers.values()}
    if "fp16" not in formats:
        return _TF32 if build.dst_bits == 32 else _BF16
    if clashing := formats & {"bf16", "bfp8", "bfp4"}:
        raise InputError(f"ttnn refuses a kernel with buffers in both fp16 and {min(clashing)}")
    return _FP16


def _unpacked_format(build: ComputeBuild, buffer: CircularBuffer) -> int:
    stand_in = _stand_in_for_fp32(build)
    return stand_in if buffer.format == "fp32" and not buffer.unpack_to_dst else buffer.storage.code


def _packed_format(build: ComputeBuild, buffer: CircularBuffer) -> int:
    """The one in which the packer reads Dst."""
    wide = build.dst_bits == 32
    if buffer.storage.shares_exponents:
        return (_FP32 if wide else _BF16) if build.precise_bfp else _BFP8
    if buffer.format == "fp16" and wide:
        return _BF16
    return _stand_in_for_fp32(build) if buffer.format == "fp32" and not wide else buffer.storage.code


def names(build: ComputeBuild, *, has_tokens: bool, has_arguments: bool) -> Iterator[str]:
    """Lines that declare `dfb::NAME` and `args::NAME`, in the forms that the tree has."""
    named = {number: buffer for number, buffer in build.buffers.items() if buffer.name}
    if named and has_tokens:
        yield '#include "api/dataflow/dfb_binding_token.h"'
    for number, buffer in named.items():
        shape = _shape(buffer)
        facts = f"{buffer.storage.code}, {buffer.face_rows}, {FACE}, {shape['num_faces_r_dim']}"
        token = f"DFBBindingToken<>({number}, {{{facts}, {shape['num_faces_c_dim']}}})" if has_tokens else f"{number}u"
        yield f"namespace dfb {{ constexpr auto {buffer.name} = {token}; }}"
    arguments = [
        *(("CtaVal", name, value % (1 << 32)) for name, value in _named(build.compile_args).items()),
        *(("RtaArg", name, 4 * at) for at, name in enumerate(_named(build.runtime_args))),
        *(("CrtaArg", name, 4 * at) for at, name in enumerate(_named(build.common_args))),
    ]
    if arguments and has_arguments:
        yield '#include "experimental/kernel_args.h"'
        for kind, name, value in arguments:
            yield f"namespace args {{ constexpr experimental::{kind}<uint32_t> {name}{{{value}u}}; }}"


def _named(arguments: Arguments) -> dict[str, int]:
    return arguments if isinstance(arguments, dict) else {}
