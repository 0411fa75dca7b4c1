"""Shapes to run: those that hypothesis draws, and those at the edges of what a kernel claims."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product

from hypothesis import strategies as st

from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import LARGEST_16_BIT_IMAGE, Axis, Shape
from verifier.decide.fuzzer.strategies import pick

Admits = Callable[[Shape], bool]

_SIDES = (1, 2, 3, 4, 5, 7, 8, 9, 13, 33, 65)
_MOST_DRAWN_WINDOW, _MOST_DRAWN_INPUTS = 200, 1 << 19
_FLIPS = 4  # Of a claim's changes from true to false or back along one line, the first few are run.


def _channel_edges(schedule: Schedule) -> list[int]:
    group, block = schedule.lanes, schedule.lanes * schedule.block_size
    return sorted({1, group // 2 + 1, group - 1, group, group + 1, block, block + 1, 257, 2 * block + group + 5})


def _axis(window: int, stride: int, padding: int, dilation: int, room: int) -> Axis:
    axis = Axis(0, window, stride, min(padding, window // 2), dilation, 0)
    return axis._replace(size=max(1, axis.span - 2 * axis.padding) + room)


def shapes(schedule: Schedule, admits: Admits) -> st.SearchStrategy[Shape]:
    most = min(schedule.rows * schedule.most_chunks, _MOST_DRAWN_WINDOW)
    windows = sorted((h * w, h, w) for h, w in product(_SIDES, _SIDES) if h * w <= most)
    axes = st.tuples(pick((1, 2, 3, 5)), pick((0, 1, 2, 32)), pick((1, 1, 2, 3)), pick(range(8)))

    def build(window: Sequence[int], channels: int, both: Sequence[Sequence[int]], rest: Sequence[int]) -> Shape:
        values = dict(zip(("batch", "ceil_mode", "indices"), rest, strict=True))
        for side, size, parts in zip(("height", "width"), window[1:], both, strict=True):
            axis = _axis(size, *parts)
            values |= {side: axis.size} | {f"{name}_{side}": getattr(axis, name) for name in Axis._fields[1:-1]}
        return Shape(channels=channels, **values)

    rest = st.tuples(pick((1, 1, 2, 3)), pick((0, 1)), pick((0, 1, 1, 1)))
    drawn = st.builds(build, pick(windows), pick(_channel_edges(schedule)), st.tuples(axes, axes), rest)
    return drawn.filter(
        lambda shape: shape.batch * shape.image * shape.channels <= _MOST_DRAWN_INPUTS and admits(shape)
    )


def smaller(shape: Shape) -> Iterator[Shape]:
    """Each differs in one size, and may not be legal."""
    for name, size, low in zip(shape._fields, shape, Shape(), strict=True):
        lower = {low, (low + size) // 2, size - 1}
        yield from (shape._replace(**{name: new}) for new in sorted(lower) if low <= new < size)


def edges(schedule: Schedule, admits: Admits, base: Shape) -> list[Shape]:
    """Varies one size of an admitted shape at a time. Keeps the shapes where the claim flips or a tile ends."""
    if admits(base._replace(indices=1)):
        base = base._replace(indices=1)

    def window(side: str) -> Callable[[int], Shape]:
        def sized(size: int) -> Shape:
            room = (size - 1) * getattr(base, f"dilation_{side}") + 1
            return base._replace(**{f"window_{side}": size, side: max(room, getattr(base, side))})

        return sized

    channels, rows = _channel_edges(schedule), schedule.rows
    found = [
        *_along(lambda size: base._replace(channels=size), channels, admits),
        *_along(window("width"), [2, rows - 1, rows, rows + 1, 2 * rows + 1], admits),
        *_along(window("height"), [2, rows + 1], admits),
    ]
    for width in (LARGEST_16_BIT_IMAGE // 255, LARGEST_16_BIT_IMAGE // 255 + 1):  # The last index of 16 bits, and more.
        large = base._replace(height=255, width=width)
        far_corner = {"stride_height": 255 - large.vertical.span, "stride_width": width - large.horizontal.span}
        found += list(filter(admits, [large._replace(**far_corner), large]))[:1]
    return list(dict.fromkeys(found))


def _along(sized: Callable[[int], Shape], marks: Sequence[int], admits: Admits) -> Iterator[Shape]:
    good = [size for size in range(1, max(marks) + 2) if admits(sized(size))]
    gaps = [(low, high) for low, high in pairwise([0, *good, max(marks) + 2]) if high - low > 1]
    flips = [size for gap in gaps for size in gap if size in good][:_FLIPS]
    nearest = [min(good, key=lambda size: abs(size - mark)) for mark in marks if good]
    return map(sized, sorted({*flips, *nearest}))
