"""ttnn's pooling kernels. The spec takes the place of the reader, which gathers each window into pages."""

from itertools import product
from typing import NamedTuple

from verifier.spec import BF16, FP32, Grid, InputError, Term, any_of, choose, const, extreme, formula, spec
from verifier.spec.buffers import ComputeKernel
from verifier.spec.judgements import bound_errors, claim_maximum, claim_sum
from verifier.spec.tolerances import as_fp32, settled

Pair = int | list[int]  # For height and width.
TILE, FACE = 32, 16
CHUNK = 32  # The most elements of a window in one page.
_READER = "the reader fills each page as ttnn's does, and pads it with the operation's neutral value"


class _Axis(NamedTuple):
    size: int
    kernel: int
    stride: int
    padding: int
    dilation: int
    asked_outputs: int  # With 0, those whose windows end within the padding.

    @property
    def outputs(self) -> int:
        span = self.dilation * (self.kernel - 1) + 1
        return self.asked_outputs or (self.size + 2 * self.padding - span) // self.stride + 1

    def taps(self, output: int) -> list[int]:
        """Those in the padding lie outside the image."""
        return [output * self.stride - self.padding + tap * self.dilation for tap in range(self.kernel)]


def _axes(*pairs: Pair) -> list[_Axis]:
    both = [[pair, pair] if isinstance(pair, int) else pair for pair in pairs]
    return [_Axis(*numbers) for numbers in zip(*both, strict=True)]


def _windows(down: _Axis, across: _Axis, sticks: int | None) -> list[list[int | None]]:
    """The first so many, as the index of each element in the image, or None in the padding."""
    count = down.outputs * across.outputs
    if not 1 <= (count if sticks is None else sticks) <= count:
        raise InputError(f"the pooling has {count} windows")
    return [
        [
            h * across.size + w if 0 <= h < down.size and 0 <= w < across.size else None
            for h, w in product(down.taps(row), across.taps(column))
        ]
        for row, column in (divmod(stick, across.outputs) for stick in range(sticks or count))
    ]


def _image(k: ComputeKernel, windows: list[list[int | None]], channels: int) -> Grid:
    """A row for each element of the image that a window holds."""
    k.notes += [_READER, f"of one image, the windows up to number {len(windows)} are checked"]
    used = sorted({index for window in windows for index in window if index is not None})
    return k.values("image", rows=used, channels=channels, format=BF16)


def _gather(
    k: ComputeKernel, image: Grid, buffer: int, page: int, chunk: list[int | None], channels: range, neutral: float
) -> None:
    """Fills a page with rows of these channels, one for each element of the chunk."""

    def value(row: int, channel: int) -> Term | float:
        inside = row < len(chunk) and channels[channel] in image.channels
        index = chunk[row] if inside else None
        return neutral if index is None else image[index, channels[channel]]

    rows = min(CHUNK, k.buffer(buffer).page_size // 2 // len(channels))
    if rows < len(chunk):
        raise InputError(f"a page of buffer {buffer} is too small for {len(chunk)} rows of {len(channels)} channels")
    k.preset(buffer, value, rows=rows, channels=len(channels), layout="row_major", page=page)


@spec
def pool_2d(
    k: ComputeKernel,
    operation: str,
    image: Pair,
    channels: int,
    kernel: Pair,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    outputs: Pair = 0,
    sticks: int | None = None,
    source: int = 0,
    scaler: int = 1,
    target: int = 16,
    tolerance: float = 2**-5,
) -> None:
    """The "max" or "avg" of the first `sticks` windows, as rows. An average counts the padding."""
    neutral = choose("operation", operation, {"max": float("-inf"), "avg": 0.0})
    down, across = _axes(image, kernel, stride, padding, dilation, outputs)
    windows, size = _windows(down, across, sticks), down.kernel * across.kernel
    x = _image(k, windows, channels)
    tiles = -(-channels // TILE)
    block = TILE * min(tiles, 4 if operation == "avg" and size > CHUNK else 8)
    # A short last block is gathered at its own width only if the kernel sets the unpacker up again for it.
    end = channels if size <= FACE and channels % TILE == 0 else -(-channels // block) * block
    blocks = [range(first, min(first + block, end)) for first in range(0, channels, block)]
    for page, (window, own, first) in enumerate(product(windows, blocks, range(0, size, CHUNK))):
        _gather(k, x, source, page, window[first : first + CHUNK], own, neutral)
    scale = const(BF16.encode(1 / size if operation == "avg" else 1), BF16.width)
    k.preset(scaler, lambda *_: scale, rows=1, channels=FACE, layout="row_major")

    unit = FACE if channels <= FACE or channels % TILE == FACE else TILE
    width = -(-channels // unit) * unit
    y = k.output("pooled", target, rows=len(windows), channels=channels, layout="row_major", stride=width)
    if operation == "avg":
        bound_errors(k, [x], y)
    for stick, channel in y:
        values = [x[index, channel] for index in windows[stick] if index is not None]
        if operation == "avg":
            share = const(FP32.encode(1 / size), FP32.width)
            claim_sum(y, (stick, channel), [(as_fp32(value, BF16), share) for value in values], tolerance)
        else:
            claim_maximum(y, (stick, channel), values, BF16)


@formula
def _index_matches(index: Term, values: list[Term], indices: tuple[int, ...]) -> Term:
    best = settled(extreme("max", values, BF16), BF16)
    return any_of(index.eq(own) & settled(value, BF16).eq(best) for value, own in zip(values, indices, strict=True))


@spec
def pool_2d_with_indices(
    k: ComputeKernel,
    image: Pair,
    channels: int,
    kernel: Pair,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    outputs: Pair = 0,
    sticks: int | None = None,
    source: int = 0,
    first_indices: int = 2,
    values: int = 16,
    indices: int = 17,
) -> None:
    """The maximum of the first `sticks` windows and its index, at the start of a page for each tile of channels."""
    down, across = _axes(image, kernel, stride, padding, dilation, outputs)
    windows, size = _windows(down, across, sticks), down.kernel * across.kernel
    x = _image(k, windows, channels)
    # Each row of a large window is cut into chunks of its own.
    row_length = across.kernel if size > CHUNK else size
    chunks = [
        slice(row + first, row + min(first + CHUNK, row_length))
        for row, first in product(range(0, size, row_length), range(0, row_length, CHUNK))
    ]
    blocks = [range(first, first + TILE) for first in range(0, channels, TILE)]
    for page, (window, own, chunk) in enumerate(product(windows, blocks, chunks)):
        _gather(k, x, source, page, window[chunk], own, float("-inf"))
    first = [h * across.size + w for h, w in product(down.taps(0), across.taps(0))][chunks[0]]
    index_bits = k.buffer(first_indices).storage.bits
    k.preset(first_indices, lambda row, _: const(first[row], index_bits), rows=len(first), layout="row_major")

    shape = {"rows": len(windows) * len(blocks), "channels": min(channels, TILE), "stride": TILE * TILE}
    best = k.output("values", values, layout="row_major", **shape)
    where = k.output("indices", indices, layout="row_major", **shape)
    for at in best:
        stick, block = divmod(at[0], len(blocks))
        if (channel := blocks[block][at[1]]) < channels:
            inside = tuple(index for index in windows[stick] if index is not None)
            window_values = [x[index, channel] for index in inside]
            claim_maximum(best, at, window_values, BF16)
            where.claim("matching-index", at, _index_matches(where[at], window_values, inside))
