"""Runs a shape through ttnn's own compute kernels, with the arguments and buffers that its host code would choose."""

from typing import Any

from verifier.apps.pool2d.shape import LARGEST_16_BIT_IMAGE, Shape
from verifier.base.errors import InputError
from verifier.base.paths import KERNELS
from verifier.checking.job import Job
from verifier.frontend.compute.buffers import FACE, TILE, rounded_up
from verifier.run import compute_jobs
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted

TREE = "ttnn==0.81.1"
_CHUNK = 32  # The most elements of a window in one page.
_BF16_BYTES, _TILE_BYTES = 2, 2048
_MOST_INPUT_BYTES, _USUAL_INPUT_BYTES = 1 << 20, 1 << 16
_ARGUMENTS = 39
_WINDOWS, _SCALER, _FIRST_INDICES, _RIGHT, _DOWN, _UP, _ALONG_ROW, _NEXT_ROW, _CLEAR, _CARRIED_INDICES = range(10)
_VALUES, _INDICES = 16, 17
Table = dict[str, Any]


def ttnn_job(shape: Shape, chip: str) -> Job:
    table = ttnn_table(shape)
    table["chips"] = [chip]
    name = table["source"].removesuffix(".cpp")
    # Beside no file of the user's, so that the source can only be the tree's.
    manifest = Manifest(KERNELS / "pool2d" / "ttnn", {compute_jobs.SECTION: {name: table}})
    (job,) = compute_jobs.jobs(manifest, name, Wanted())
    return job


def ttnn_table(shape: Shape, operation: str = "max", sticks: int | None = None) -> Table:
    """A `[compute.NAME]` table. By default it takes the first windows of one image, at least two if they fit."""
    down, across = shape.vertical, shape.horizontal
    pairs = {key: [int(getattr(axis, key)) for axis in (down, across)] for key in ("stride", "padding", "dilation")}
    spec = {
        "image": [int(shape.height), int(shape.width)],
        "channels": int(shape.channels),
        "kernel": [int(down.window), int(across.window)],
        **pairs,
        "outputs": [int(down.outputs), int(across.outputs)],
    }
    build = _with_indices if shape.indices else _values_only
    windows = build(shape, operation, 1)["buffers"][str(_WINDOWS)]
    size = windows["pages"] * windows.get("page_bytes", _TILE_BYTES)
    if size > _MOST_INPUT_BYTES:
        raise InputError(f"one window of {shape} takes {size:,} bytes, and a run holds {_MOST_INPUT_BYTES:,} at most")
    fitting = max(_USUAL_INPUT_BYTES // size, min(2, _MOST_INPUT_BYTES // size))
    sticks = sticks or min(int(down.outputs * across.outputs), fitting)
    table = build(shape, operation, sticks)
    defines = {"REDUCE_OP": f"PoolType::{operation.upper()}", "REDUCE_DIM": "ReduceDim::REDUCE_COL"}
    return table | {"tree": TREE, "defines": defines, "spec": table["spec"] | spec | {"sticks": sticks}}


def _arguments(shape: Shape, blocks: int, own: dict[int, int]) -> list[int]:
    """The kernels take them by position. Both leave the number of windows to a runtime argument."""
    shared = {0: _tiles(shape), 1: shape.window, 4: shape.channels, 5: blocks, 6: _CHUNK}
    shared |= {7: _WINDOWS, 8: _WINDOWS, 9: _SCALER, 10: _SCALER, 11: _VALUES, 12: 1}
    return [int((shared | own).get(position, 0)) for position in range(_ARGUMENTS)]


def _tiles(shape: Shape) -> int:
    return -(-int(shape.channels) // TILE)


def _buffer(format: str, pages: int = 1, **keys: object) -> Table:
    return {"format": format, "pages": pages, **keys}


def _values_only(shape: Shape, operation: str, sticks: int) -> Table:
    window, channels = int(shape.window), int(shape.channels)
    wide_dst = operation == "avg" and window > _CHUNK
    block = min(_tiles(shape), 4 if wide_dst else 8)
    blocks = -(-_tiles(shape) // block)
    faces = {"faces": 2 if window <= FACE else 4, "face_rows": min(window, FACE)}
    page = rounded_up(block * TILE * (window if window <= FACE else _CHUNK) * _BF16_BYTES, _TILE_BYTES)
    # A last tile is packed whole, unless just one face of it has channels.
    width = rounded_up(channels, FACE if channels <= FACE or channels % TILE == FACE else TILE)
    row = {"page_bytes": FACE * _BF16_BYTES, "faces": 1 if channels <= FACE else 2, "face_rows": 1}
    buffers = {
        _WINDOWS: _buffer("bf16", sticks * blocks * -(-window // _CHUNK), input=True, page_bytes=page, **faces),
        _SCALER: _buffer("bf16", input=True, page_bytes=_TILE_BYTES, face_rows=1),
        _VALUES: _buffer("bf16", sticks * width // FACE, **row, resident=True),  # The output tensor's own shard.
    }
    return {
        "source": "compute_pool_2d.cpp",
        "compile_args": _arguments(shape, blocks, {}),
        "runtime_args": [sticks],
        "dst_bits": 32 if wide_dst else 16,
        "buffers": {str(number): buffer for number, buffer in buffers.items()},
        "spec": {"name": "pool_2d", "operation": operation},
    }


def _with_indices(shape: Shape, _: str, sticks: int) -> Table:
    down, across, width = shape.vertical, shape.horizontal, int(shape.width)
    bits = 32 if shape.image > LARGEST_16_BIT_IMAGE else 16
    index = f"uint{bits}"
    row_chunks = -(-int(across.window) // _CHUNK)
    chunks = row_chunks * int(down.window) if shape.window > _CHUNK else 1
    along_row = min(int(across.window), _CHUNK) * across.dilation
    # The chunks of a large window have moved the indices on already.
    last_chunk = (down.span - 1) * width + (row_chunks - 1) * along_row if chunks > 1 else 0
    back_to_left = (1 - across.outputs) * across.stride - last_chunk
    steps = {
        _RIGHT: across.stride - last_chunk,
        _DOWN: down.stride * width + back_to_left,
        _UP: (1 - down.outputs) * down.stride * width + back_to_left,
        _ALONG_ROW: along_row,
        _NEXT_ROW: down.dilation * width - (row_chunks - 1) * along_row,
    }
    results = sticks * _tiles(shape)
    buffers = {
        _WINDOWS: _buffer("bf16", results * chunks, input=True),
        _SCALER: _buffer("bf16", input=True, fill=1),
        _FIRST_INDICES: _buffer(index, input=True),
        **{number: _buffer(index, input=True, fill=int(step) % (1 << bits)) for number, step in steps.items()},
        _CLEAR: _buffer("bf16", input=True, fill=float("-inf")),
        _CARRIED_INDICES: _buffer(index, scratch=True),
        _VALUES: _buffer("bf16", results),
        _INDICES: _buffer(index, results),
    }
    padded = [max(a.size + 2 * a.padding, (a.outputs - 1) * a.stride + a.span) for a in (down, across)]
    own = [_FIRST_INDICES, _VALUES, _INDICES, _RIGHT, _DOWN, _UP, _INDICES, down.stride, across.stride, *padded]
    own += [down.span, across.span, across.padding, _ALONG_ROW, _NEXT_ROW, _CARRIED_INDICES, _CLEAR]
    own += [down.window, across.window, int(bits == 32)]
    return {
        "source": "compute_mpwi.cpp",
        "compile_args": _arguments(shape, _tiles(shape), dict(enumerate(map(int, own), 17))),
        "runtime_args": [sticks, 0, 0, 0],
        "dst_bits": bits,
        "dst": "full" if bits == 32 else "half",
        "buffers": {str(number): buffer for number, buffer in buffers.items()},
        "spec": {"name": "pool_2d_with_indices"},
    }
