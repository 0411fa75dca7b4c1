"""What z3 proves of a schedule. Each obligation is on one of its steps, for all that the step before may hand over.

Where one names a row, a tap or a place that must exist, that is a witness to be checked, and no part of the schedule.
"""

from collections.abc import Callable

from verifier.apps.pool2d.arithmetic import Number, Truth, implies, least, within
from verifier.apps.pool2d.prover import Obligation
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Axis, Shape


def _some_tap_is_real(schedule: Schedule, axis: Axis, output: Number) -> Truth:
    return implies(within(output, axis.outputs), schedule.taps(axis, output) >= 1)


def _taps_are_real(schedule: Schedule, axis: Axis, output: Number, number: Number) -> Truth:
    read = within(output, axis.outputs) & within(number, schedule.taps(axis, output))
    return implies(read, within(schedule.tap(axis, output, number), axis.size))


def _taps_are_the_windows(schedule: Schedule, axis: Axis, output: Number, number: Number) -> Truth:
    """They are consecutive taps of the window."""
    tap = schedule.skipped(axis, output) + number
    read = within(output, axis.outputs) & within(number, schedule.taps(axis, output))
    return implies(read, within(tap, axis.window) & (schedule.tap(axis, output, number) == axis.position(output, tap)))


def _no_tap_is_missed(schedule: Schedule, axis: Axis, output: Number, tap: Number) -> Truth:
    real = within(output, axis.outputs) & within(tap, axis.window) & within(axis.position(output, tap), axis.size)
    return implies(real, within(tap - schedule.skipped(axis, output), schedule.taps(axis, output)))


def _real_part(shape: Shape, tall: Number, wide: Number) -> Truth:
    return within(tall - 1, shape.window_height) & within(wide - 1, shape.window_width)


def _is_called(schedule: Schedule, shape: Shape, chunk: Number, row: Number) -> Truth:
    return within(chunk, schedule.chunks(shape)) & within(row, schedule.rows)


def _rows_are_real(schedule: Schedule, shape: Shape, tall: Number, wide: Number, chunk: Number, row: Number) -> Truth:
    down, across = schedule.element(chunk, row, tall, wide)
    called = _real_part(shape, tall, wide) & _is_called(schedule, shape, chunk, row)
    return implies(called, within(down, tall) & within(across, wide))


def _rows_count_up(schedule: Schedule, shape: Shape, tall: Number, wide: Number, chunk: Number, row: Number) -> Truth:
    """Row after row holds element after element, up to the last one."""
    down, across = schedule.element(chunk, row, tall, wide)
    called = _real_part(shape, tall, wide) & _is_called(schedule, shape, chunk, row)
    rows_before, last = chunk * schedule.rows + row, tall * wide - 1
    return implies(called, down * wide + across == least(rows_before, last))


def _rows_suffice(schedule: Schedule, shape: Shape) -> Truth:
    chunks = schedule.chunks(shape)
    return (chunks * schedule.rows >= shape.window) & (chunks <= schedule.most_chunks)


def _steps_are_joined(
    schedule: Schedule, shape: Shape, output_h: Number, output_w: Number, chunk: Number, row: Number
) -> Truth:
    """The driver fills a row by the steps that the other obligations are about."""
    h, w, label = schedule.source(shape, output_h, output_w, chunk, row)
    tall, wide = schedule.taps(shape.vertical, output_h), schedule.taps(shape.horizontal, output_w)
    down, across = schedule.element(chunk, row, tall, wide)
    own_h, own_w = schedule.tap(shape.vertical, output_h, down), schedule.tap(shape.horizontal, output_w, across)
    is_own = (h == own_h) & (w == own_w) & (label == schedule.label(shape, h, w))
    in_range = within(output_h, shape.vertical.outputs) & within(output_w, shape.horizontal.outputs)
    return implies(in_range & _is_called(schedule, shape, chunk, row), is_own)


def _in_use(schedule: Schedule, shape: Shape, block: Number, place: Number) -> Truth:
    return within(block, schedule.blocks(shape)) & within(place, schedule.places(shape, block))


def _no_channel_is_missed(schedule: Schedule, shape: Shape, channel: Number) -> Truth:
    group = channel // schedule.lanes
    block, place = group // schedule.block_size, group % schedule.block_size
    found = schedule.channel(block, place, channel % schedule.lanes) == channel
    return implies(within(channel, shape.channels), found & _in_use(schedule, shape, block, place))


def _no_channel_twice(schedule: Schedule, shape: Shape, block: Number, place: Number, lane: Number) -> Truth:
    """A channel tells its lane, place and block."""
    channel = schedule.channel(block, place, lane)
    group = channel // schedule.lanes
    told = (channel % schedule.lanes == lane) & (group % schedule.block_size == place)
    used = _in_use(schedule, shape, block, place) & within(lane, schedule.lanes)
    return implies(used, told & (group // schedule.block_size == block))


def _groups_fit(schedule: Schedule, shape: Shape, block: Number, place: Number) -> Truth:
    first = schedule.first_tile(place)
    end = first + schedule.footprint
    apart = implies(place + 1 < schedule.places(shape, block), end <= schedule.first_tile(place + 1))
    return implies(_in_use(schedule, shape, block, place), (first >= 0) & (end <= schedule.dst_tiles) & apart)


def _labels_fit(schedule: Schedule, shape: Shape, h: Number, w: Number) -> Truth:
    label = schedule.label(shape, h, w)
    wanted = (shape.indices == 1) & within(h, shape.height) & within(w, shape.width)
    return implies(wanted, (label == h * shape.width + w) & within(label, 1 << schedule.index_bits))


def _on_both_axes(holds: Callable[..., Truth], fault: str) -> list[Obligation]:
    return [Obligation(holds, fault, side) for side in ("horizontal", "vertical")]


OBLIGATIONS = {
    "covered-once": [
        *_on_both_axes(_taps_are_the_windows, "an element outside the window is read, or one is read twice"),
        *_on_both_axes(_no_tap_is_missed, "an element of the window is left out"),
        Obligation(_rows_count_up, "the rows do not hold the window's elements in order"),
        Obligation(_rows_suffice, "the window has more elements than the calls have rows"),
        Obligation(_steps_are_joined, "a row holds another element or index than its own"),
        Obligation(_no_channel_is_missed, "a channel is left out"),
        Obligation(_no_channel_twice, "a channel is computed twice"),
    ],
    "padding-loses": [
        *_on_both_axes(_some_tap_is_real, "a window holds nothing but padding"),
        *_on_both_axes(_taps_are_real, "a row holds padding, which can win"),
        Obligation(_rows_are_real, "a spare row holds no element of the window, and can win"),
    ],
    "fits-dst": [
        Obligation(_groups_fit, "a group of channels lies outside the math thread's part of Dst, or on another group")
    ],
    "index-fits": [Obligation(_labels_fit, "an index is wrong or overflows")],
}
