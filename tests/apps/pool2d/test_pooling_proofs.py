"""Each of the schedule's proofs holds, and fails for a schedule that is broken in its way."""

from inspect import signature
from itertools import chain

import pytest
import z3
from hypothesis import given
from hypothesis import strategies as st

from verifier.apps.pool2d.arithmetic import choose, divide_up, least
from verifier.apps.pool2d.obligations import OBLIGATIONS
from verifier.apps.pool2d.prover import ShapeProver
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Shape
from verifier.base.formats import BF16, FP32
from verifier.base.options import Options
from verifier.decide.evidence import Evidence
from verifier.solve.integers import smallest, solve, unknown
from verifier.solve.solver import UndecidedError

SIZES = {"rows": 32, "most_chunks": 4096, "lanes": 32, "footprint": 4, "dst_tiles": 16, "index_bits": 16}


def first_fault(property, schedule, format=BF16, shape=None):
    evidence, prover = Evidence(), ShapeProver(lambda shape: shape.fits(format), shape, [], Options())
    found = prover.decide(evidence, schedule, OBLIGATIONS[property])
    assert evidence.verdict == ("refuted" if found else "proved")
    return found and (evidence.example.summary, found)


def broken(**methods):
    return type("Broken", (Schedule,), methods)(**SIZES)


@pytest.mark.parametrize("property", OBLIGATIONS)
def test_the_schedule_is_proved(property):
    assert first_fault(property, Schedule(**SIZES)) is None


def test_nothing_that_is_proved_branches_on_an_unknown(monkeypatch):
    """Python would take one side of `if unknown == 1`, and z3 would never see the other."""
    monkeypatch.setattr(z3.BoolRef, "__bool__", lambda self: pytest.fail(f"a branch on {self}"))
    shape = Shape._make(map(unknown, Shape._fields))
    conditions = [shape.legal, shape.fits(BF16)]
    for obligation in chain(*OBLIGATIONS.values()):
        unknowns = map(unknown, list(signature(obligation.holds).parameters)[2:])
        conditions.append(obligation.holds(Schedule(**SIZES), obligation.part_of(shape), *unknowns))
    assert all(map(z3.is_bool, conditions))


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
        ("fits-dst", broken(block_size=8), "lies outside", Shape(channels=129)),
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
    assert "another element or index than its own" in first_fault("covered-once", schedule, shape=Shape(width=2))[0]


def test_16_bit_indices_overflow_on_a_larger_image():
    _, shape = first_fault("index-fits", Schedule(**SIZES), FP32)
    assert shape == Shape(indices=1, width=65537)


@given(st.integers(-50, 50), st.integers(1, 9))
def test_symbols_compute_as_integers_do(a, b):
    def formula(x, y):
        return least(x // y, 3) * 7 - x % y + divide_up(0 - x, y) + choose((x > 2) | (3 >= y), -4, 5 * y)  # noqa: SIM300

    x, y, result = map(unknown, "xyr")
    assert solve([x == a, y == b, result == formula(x, y)], "xyr", 60) == {"x": a, "y": b, "r": formula(a, b)}


def test_unknowns_are_lowered_in_turn():
    x, y = map(unknown, "xy")
    assert smallest([x > 4, y > 0, x + y >= 1000], {"x": 0, "y": 0}, 60) == {"x": 5, "y": 995}


def test_a_query_that_z3_cannot_finish_is_stopped():
    x, y, z = map(unknown, "xyz")
    with pytest.raises(UndecidedError):
        solve([x * x * x + y * y * y + z * z * z == 33], "xyz", 0.05)
    assert solve([x == 1], "x", 60) == {"x": 1}
