"""Whole poolings on the real instruction streams."""

from math import inf

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifier.apps.pool2d.checker import schedule_of
from verifier.apps.pool2d.counterexamples import saved_cases
from verifier.apps.pool2d.driver import Driver
from verifier.apps.pool2d.inputs import Domain
from verifier.apps.pool2d.reference import PROPERTIES, Reference
from verifier.apps.pool2d.runs import Runs
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Shape, ShapeText
from verifier.apps.pool2d.strategies import edges, shapes
from verifier.apps.pool2d.variant import Pooling, Variant
from verifier.base.formats import BF16
from verifier.checking.launcher import entry_machine
from verifier.decide.fuzzer.strategies import Recipe, recipes
from verifier.machine.addressing import OFFSET
from verifier.machine.dst import raw, unraw
from verifier.spec.library import specs
from verifier.terms import const, evaluate, walk
from verifier.terms.inlining import inline

ANY = Pooling(Variant(kernel="any"))


def pool(kernel, shape, input):
    return Driver(kernel, schedule_of(ANY, kernel), shape).run(input.__getitem__, np.arange(shape.windows))


def bf16(*numbers):
    return np.array([BF16.encode(number) for number in numbers], np.uint16)[:, None]


def runnable(shape):
    return not shape.refusal() and shape.fits(BF16)


def test_a_pooling_worked_by_hand(inner):
    shape = ShapeText("1x1x3x3", "2x2", "2x2", "1x1", indices=True).parse()
    values, indices = pool(inner("max_pool_9_fast"), shape, bf16(-5, -2, -2, 1, 7, 3, 4, 3, 7))
    assert values.tolist() == bf16(-5, -2, 4, 7).tolist()
    assert indices.ravel().tolist() == [0, 1, 6, 4]


@pytest.mark.parametrize("lowest", [BF16.encode(-inf), 0xFFC0, 0xFFFF])
def test_padding_loses_to_the_lowest_values(inner, lowest):
    shape = ShapeText("1x1x2x2", "3x3", "1x1", "1x1", indices=True).parse()
    values, indices = pool(inner("max_pool_9_fast"), shape, np.full((4, 1), lowest, np.uint16))
    assert values.ravel().tolist() == [lowest] * 4
    assert indices.ravel().tolist() == [0] * 4


@pytest.mark.parametrize(("chip", "format"), [("wormhole", "bf16"), ("blackhole", "fp32"), ("grayskull", "bf16")])
@settings(max_examples=15)
@given(data=st.data())
def test_drawn_shapes_match_the_reference(inner, chip, format, data):
    kernel = inner("max_pool_chunked_fast", chip, format)
    shape = data.draw(shapes(schedule_of(ANY, kernel), runnable))
    input = Domain(kernel.format, []).random(shape, data.draw(recipes()))
    reference = Reference(shape, kernel.format, input.__getitem__, np.arange(shape.windows))
    assert not any(wrong.any() for wrong in reference.wrong(*pool(kernel, shape, input)).values())


def test_an_index_of_32_bits(inner):
    shape = ShapeText("1x1x300x300", "2x2", "298x298", indices=True).parse()
    input = np.zeros((90000, 1), np.uint32)
    input[-1] = 0x3F800000
    assert pool(inner("max_pool_9_fast", "wormhole", "fp32"), shape, input)[1].ravel().tolist() == [
        0,
        298,
        89400,
        89999,
    ]


def test_the_reference_tells_its_properties_apart():
    reference = Reference(Shape(width=4, window_width=3), BF16, bf16(2, 1, 2, 2).__getitem__, np.array([0]))

    def broken(value, index):
        return [name for name, wrong in reference.wrong(bf16(value), np.array([[index]])).items() if wrong.any()]

    assert broken(2, 0) == []
    assert broken(1, 0) == ["max-value"]
    assert broken(2, 2) == ["lowest-index"]
    assert broken(2, 1) == broken(2, 3) == ["matching-index", "lowest-index"]


def test_a_block_in_one_dst_gives_what_the_driver_gives(compiled, inner):
    """The driver takes a launch at an offset to be the same kernel on other tiles."""
    subject, kernel = compiled("max_pool_9_fast"), inner("max_pool_9_fast")
    schedule, machine = schedule_of(ANY, kernel), entry_machine(subject)
    shape = Shape(indices=1, width=9, window_width=9, channels=32 * schedule.block_size)
    input = Domain(BF16, []).random(shape, Recipe("edges", (0,), True, 1))

    def cell(channel, tile, row):
        return 64 * (schedule.first_tile(channel // 32) + tile) + 2 * row + channel % 32 // 16, channel % 16

    for (row, channel), bits in np.ndenumerate(input):
        machine.dst.write(*cell(channel, 0, row), const(int(bits), 16))
        machine.dst.write(*cell(channel, 2, row), unraw(const(row, 16)))
    for place in range(schedule.block_size):
        machine.begin_call()
        machine.state.settings[OFFSET] = 64 * schedule.first_tile(place)
        machine.run(subject.program.calls[0])
        assert not machine.hazards
        machine.end_call()
    values, indices = pool(kernel, shape, input)
    assert [machine.dst.read(*cell(c, 0, 0)).value for c in range(shape.channels)] == values[0].tolist()
    assert [raw(machine.dst.read(*cell(c, 2, 0))).value for c in range(shape.channels)] == indices[0].tolist()
    assert schedule.block_size == 2


def test_the_kernels_spec_covers_repeated_indices():
    """Spare rows repeat an index, so `lowest-index` composes only if the spec claims it for such windows."""
    judge = specs()["max_with_index"].load().__globals__["judge"]
    one, indices = const(0x3F80, 16), [const(index, 16) for index in (3, 5, 5)]
    (claim,) = inline([judge([one] * 3, indices, one, indices[1], BF16, "hardware")[-1]])
    assert not evaluate(walk([claim]), {})[claim]


def test_a_drawn_shape_and_its_data_are_shrunk(inner):
    class IgnoresDilation(Schedule):
        def tap(self, axis, output, number):
            return axis.position(output, self.skipped(axis, output)) + number

    kernel = inner("max_pool_9_fast")
    schedule = IgnoresDilation(**vars(schedule_of(ANY, kernel)))
    runs = Runs(kernel, schedule, Domain(BF16, []), PROPERTIES[:1], runnable, 0)
    runs.fuzz(shapes(schedule, runnable), 50)
    example = runs.found["max-value"]
    (case,) = saved_cases([example.inputs])
    shape = Shape.of(case)
    assert (shape.batch, shape.channels, shape.image, shape.window) == (1, 1, 3, 2)
    assert {value.number for value in example.inputs if value.format == "bf16"} <= {"1.0", "2.0", "-1.0"}


def test_edges_lie_on_both_sides_of_each_tile_and_at_the_end_of_a_claim(inner):
    schedule = schedule_of(ANY, inner("max_pool_9_fast"))
    found = edges(schedule, lambda shape: runnable(shape) and shape.window <= 7 and shape.channels != 100, Shape())
    assert {1, 31, 32, 33, 99, 101, 64, 65, 257} <= {shape.channels for shape in found}
    assert max(shape.window_width for shape in found) == max(shape.window_height for shape in found) == 7
    assert max(shape.image for shape in found) == 65535
