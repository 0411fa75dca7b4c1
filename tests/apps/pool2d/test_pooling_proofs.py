"""Each of the schedule's proofs holds, and fails for a schedule that is broken in its way."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verifier.apps.pool2d.integers import Symbol, choose, divide_up, least, smallest, solve
from verifier.apps.pool2d.proofs import CLAIMS, smallest_fault
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import ANY_SHAPE, Shape

SIZES = {"rows": 32, "most_chunks": 4096, "lanes": 32, "footprint": 4, "dst_tiles": 16, "index_bits": 16}
NARROW = ANY_SHAPE.legal & (ANY_SHAPE.dst_bits == 16)


def first_fault(property, schedule, admitted=NARROW):
    faults = ((claim, smallest_fault(claim, schedule, ANY_SHAPE, admitted, 60)) for claim in CLAIMS[property])
    return next(((claim.fault, Shape.of(found)) for claim, found in faults if found), None)


def broken(**methods):
    return type("Broken", (Schedule,), methods)(**SIZES)


@pytest.mark.parametrize("property", CLAIMS)
def test_the_schedule_is_proved(property):
    assert first_fault(property, Schedule(**SIZES)) is None


@pytest.mark.parametrize(
    ("property", "schedule", "fault", "shape"),
    [
        (
            "covered-once",
            broken(chunks=lambda self, shape: choose(shape.window < 32, 1, least(shape.window // 32, 4096))),
            "more elements than the calls have rows",
            Shape(width=33, window_width=33),
        ),
        (
            "covered-once",
            broken(element=lambda self, chunk, row, tall, wide: Schedule.element(self, 0, row, tall, wide)),
            "do not hold the window's elements in order",
            Shape(width=33, window_width=33),
        ),
        (
            "covered-once",
            broken(tap=lambda self, axis, output, n: axis.position(output, self.skipped(axis, output)) + n),
            "outside the window",
            Shape(dilation_width=2, width=3, window_width=2),
        ),
        (
            "covered-once",
            broken(taps=lambda self, axis, output: least(Schedule.taps(self, axis, output), 7)),
            "an element of the window is left out",
            Shape(width=8, window_width=8),
        ),
        (
            "covered-once",
            broken(blocks=lambda self, shape: choose(shape.channels <= 128, 1, self.groups(shape) // 4)),
            "a channel is left out",
            Shape(channels=129),
        ),
        (
            "covered-once",
            broken(places=lambda self, shape, block: 5),
            "a channel is computed twice",
            Shape(),
        ),
        (
            "padding-loses",
            broken(skipped=lambda self, axis, output: 0),
            "a row holds padding",
            Shape(padding_width=1, window_width=2),
        ),
        (
            "padding-loses",
            broken(taps=lambda self, axis, output: Schedule.taps(self, axis, output) - 1),
            "nothing but padding",
            Shape(),
        ),
        (
            "padding-loses",
            broken(
                element=lambda self, chunk, row, tall, wide: ((32 * chunk + row) // wide, (32 * chunk + row) % wide)
            ),
            "a spare row",
            Shape(),
        ),
        ("fits-dst", broken(block_size=8), "outside Dst", Shape(channels=129)),
        ("fits-dst", broken(first_tile=lambda self, place: 3 * place), "on another group", Shape(channels=33)),
        (
            "index-fits",
            broken(label=lambda self, shape, h, w: h * shape.height + w),
            "an index is wrong",
            Shape(indices=1, height=2),
        ),
    ],
)
def test_a_broken_schedule_is_refuted_with_its_smallest_shape(property, schedule, fault, shape):
    message, found = first_fault(property, schedule)
    assert fault in message
    assert found == shape


def test_rows_filled_apart_from_the_proved_steps_are_refuted():
    schedule = broken(source=lambda self, *place: Schedule.source(self, *place)._replace(label=0))
    faults = [
        claim.fault for claim in CLAIMS["covered-once"] if smallest_fault(claim, schedule, Shape(width=2), True, 60)
    ]
    assert faults == ["a row holds another element or index than its own"]


def test_16_bit_indices_overflow_on_a_larger_image():
    _, shape = first_fault("index-fits", Schedule(**SIZES), ANY_SHAPE.legal)
    assert shape == Shape(indices=1, width=65537)


@given(st.integers(-50, 50), st.integers(1, 9))
def test_symbols_compute_as_integers_do(a, b):
    def formula(x, y):
        return least(x // y, 3) * 7 - x % y + divide_up(0 - x, y) + choose((x > 2) | (3 >= y), -4, 5 * y)  # noqa: SIM300

    x, y, result = map(Symbol, "xyr")
    assert solve((x == a) & (y == b) & (result == formula(x, y)), "xyr", 60) == {"x": a, "y": b, "r": formula(a, b)}


def test_unknowns_are_lowered_in_turn():
    x, y = map(Symbol, "xy")
    assert smallest((x > 4) & (y > 0) & (x + y >= 1000), {"x": 0, "y": 0}, 60) == {"x": 5, "y": 995}
