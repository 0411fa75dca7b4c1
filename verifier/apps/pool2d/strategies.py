"""Shapes to run: those that hypothesis draws, and those at the edges of what a kernel claims."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from math import prod

from hypothesis import strategies as st

from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import LARGEST_16_BIT_IMAGE, Shape
from verifier.decide.fuzzer.strategies import pick

Admits = Callable[[Shape], bool]

# What is drawn, the plainest first. A repeated number is more likely.
_SIDES, _SLACK = (1, 2, 3, 4, 5, 7, 8, 9, 13, 33, 65), range(8)
_STRIDES, _PADDINGS, _DILATIONS = (1, 2, 3, 5), (0, 1, 2, 32), (1, 1, 2, 3)
_BATCHES, _MOSTLY_ON = (1, 1, 2, 3), (0, 1, 1, 1)
_MOST_DRAWN_WINDOW, _MOST_DRAWN_INPUTS = 200, 1 << 19
_FLIPS = 4  # Of a claim's changes from true to false or back along one line, the first few are run.
_TTNN_BLOCK = 256  # Channels.
_LARGE_HEIGHT = 255  # It divides the largest image that has 16-bit indices.


def _channel_edges(schedule: Schedule) -> list[int]:
    group, block = schedule.lanes, schedule.lanes * schedule.block_size
    in_a_group = [1, group // 2 + 1, group - 1, group]
    return sorted({*in_a_group, group + 1, block, block + 1, _TTNN_BLOCK + 1, 2 * block + group + 1})


def _axis(side: str, window: int, stride: int, padding: int, dilation: int, slack: int) -> dict[str, int]:
    padding, span = min(padding, window // 2), (window - 1) * dilation + 1
    parts = {"window": window, "stride": stride, "padding": padding, "dilation": dilation}
    return {side: max(1, span - 2 * padding) + slack} | {f"{name}_{side}": size for name, size in parts.items()}


def shapes(schedule: Schedule, admits: Admits) -> st.SearchStrategy[Shape]:
    def build(window: Sequence[int], down: Sequence[int], across: Sequence[int], **sizes: int) -> Shape:
        return Shape(**sizes, **_axis("height", window[0], *down), **_axis("width", window[1], *across))

    def will_do(shape: Shape) -> bool:
        return shape.batch * shape.image * shape.channels <= _MOST_DRAWN_INPUTS and admits(shape)

    most = min(schedule.rows * schedule.most_chunks, _MOST_DRAWN_WINDOW)
    windows = sorted((sides for sides in product(_SIDES, _SIDES) if prod(sides) <= most), key=prod)
    axis = st.tuples(*map(pick, (_STRIDES, _PADDINGS, _DILATIONS, _SLACK)))
    choices = {"channels": _channel_edges(schedule), "batch": _BATCHES, "ceil_mode": (0, 1), "indices": _MOSTLY_ON}
    sizes = {name: pick(items) for name, items in choices.items()}
    return st.builds(build, pick(windows), axis, axis, **sizes).filter(will_do)


def smaller(shape: Shape) -> Iterator[Shape]:
    """Each differs in one size, and may not be legal."""
    for name, size, low in zip(shape._fields, shape, Shape(), strict=True):
        lower = {low, (low + size) // 2, size - 1}
        yield from (shape._replace(**{name: new}) for new in sorted(lower) if low <= new < size)


def edges(schedule: Schedule, admits: Admits, base: Shape) -> list[Shape]:
    """Varies one size of an admitted shape at a time. Keeps the shapes where the claim flips or a tile ends."""
    if admits(base._replace(indices=1)):
        base = base._replace(indices=1)

    def with_window(side: str, size: int) -> Shape:
        span = (size - 1) * getattr(base, f"dilation_{side}") + 1
        return base._replace(**{f"window_{side}": size, side: max(span, getattr(base, side))})

    channels, rows = _channel_edges(schedule), schedule.rows
    found = [
        *_along(lambda size: base._replace(channels=size), channels, admits),
        *_along(partial(with_window, "width"), [2, rows - 1, rows, rows + 1, 2 * rows + 1], admits),
        *_along(partial(with_window, "height"), [2, rows + 1], admits),
    ]
    widest = LARGEST_16_BIT_IMAGE // _LARGE_HEIGHT
    for width in (widest, widest + 1):
        large = base._replace(height=_LARGE_HEIGHT, width=width)
        far_corner = {
            "stride_height": large.height - large.vertical.span,
            "stride_width": width - large.horizontal.span,
        }
        found += list(filter(admits, [large._replace(**far_corner), large]))[:1]
    return list(dict.fromkeys(found))


def _along(sized: Callable[[int], Shape], marks: Sequence[int], admits: Admits) -> Iterator[Shape]:
    """The admitted shapes that are nearest to each mark, and those beside a size that is not admitted."""
    sizes = range(1, max(marks) + 2)
    good = [size for size in sizes if admits(sized(size))]
    bad = set(sizes) - set(good)
    flips = [size for size in good if bad & {size - 1, size + 1}][:_FLIPS]
    nearest = [min(good, key=lambda size: abs(size - mark)) for mark in marks if good]
    return map(sized, sorted({*flips, *nearest}))
