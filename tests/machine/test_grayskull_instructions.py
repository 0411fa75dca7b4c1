"""Each instruction of the 19-bit vector unit against values worked out apart from the model."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.chip.loading import load_chip
from verifier.machine.machine import Machine
from verifier.machine.sfpu19 import MODES
from verifier.machine.sfpu19.arithmetic import exact_multiply_add
from verifier.machine.state import FLAGS
from verifier.solve.smt import solve
from verifier.terms import Evaluator, all_of, const, evaluate, variables, walk
from verifier.terms.operators import dtype

CHIP = load_chip("grayskull")
NOP = ("NOP",)
NAN, INFINITY, SIGN = 0x7FFFF, 0x3FC00, 0x40000


def bits(number):
    return int(np.float32(number).view(np.uint32)) >> 13


def number(pattern):
    return float(np.uint32(pattern << 13).view(np.float32))


def run(*instructions, registers=(), gap=3):
    """Registers that are not given stay arbitrary."""
    machine = Machine(CHIP, 16)
    for index, value in enumerate(registers):
        machine.set_data(f"L{index}", [const(value, 19)] * 64)
    spaced = [each for instruction in instructions for each in (instruction, *[NOP] * gap)]
    machine.run([Word(CHIP.instructions[name].encode(*operands)) for name, *operands in spaced])
    return machine


def first_lane(machine, name):
    return machine.data()[name][0]


@pytest.mark.parametrize(
    ("instruction", "vd", "vc", "expected"),
    [
        (("SFPLOADI", 0, 0, 0x3F80), 0, 0, bits(1)),
        (("SFPLOADI", 0, 1, 0xBC01), 0, 0, bits(-1) + 1),
        (("SFPLOADI", 0, 1, 0), 0, 0, 112 << 10),
        (("SFPLOADI", 0, 2, 0xFFFF), 0, 0, 0x0FFFF),
        (("SFPLOADI", 0, 4, 0x8000), 0, 0, 0x78000),
        (("SFPMOV", 0, 1, 0, 1), 0, bits(3), bits(-3)),
        (("SFPMOV", 0, 9, 0, 0), 0, 0, bits(-0.5)),
        (("SFPABS", 0, 1, 0, 0), 0, -100, 100),
        (("SFPABS", 0, 1, 0, 1), 0, NAN, NAN - SIGN),
        (("SFPAND", 0, 1, 0, 0), 0b1100, 0b1010, 0b1000),
        (("SFPOR", 0, 1, 0, 0), 0b1100, 0b1010, 0b1110),
        (("SFPNOT", 0, 1, 0, 0), 0, 1, 0x7FFFE),
        (("SFPIADD", 0, 1, 0, 4), 0x7FFFF, 2, 1),
        (("SFPIADD", -5, 1, 0, 5), 0, 3, 0x7FFFE),
        (("SFPIADD", 0, 1, 0, 6), 3, 10, 7),
        (("SFPLZ", 0, 1, 0, 0), 0, 0, 19),
        (("SFPLZ", 0, 1, 0, 0), 0, 0xFFFF, 3),
        (("SFPSHFT", 0, 1, 0, 0), 0xAAAA, -6, 0x2AA),
        (("SFPSHFT", 4, 1, 0, 1), 0x7005A, 0, 0x5A0),
        (("SFPSHFT", -18, 1, 0, 1), SIGN, 0, 1),
        (("SFPEXEXP", 0, 1, 0, 0), 0, bits(0.25), 0x7FFFE),
        (("SFPEXEXP", 0, 1, 0, 1), 0, bits(-2), 128),
        (("SFPEXMAN", 0, 1, 0, 0), 0, bits(124), 0x7C0),
        (("SFPEXMAN", 0, 1, 0, 1), 0, bits(124), 0x3C0),
        (("SFPSETEXP", 0, 1, 0, 0), 0x17F, bits(-1664), bits(-1.625)),
        (("SFPSETEXP", 132, 1, 0, 1), 0, bits(170), bits(42.5)),
        (("SFPSETMAN", 0xBBB, 1, 0, 1), 0, bits(1024), bits(1024 + 0x3BB)),
        (("SFPSETMAN", 0, 1, 0, 0), SIGN | 0x100 << 9, bits(128), bits(160)),
        (("SFPSETSGN", 1, 1, 0, 1), 0, bits(2), bits(-2)),
        (("SFPSETSGN", 0, 1, 0, 0), 5, bits(-2), bits(2)),
        (("SFPDIVP2", -1, 1, 0, 1), 0, bits(6), bits(3)),
        (("SFPDIVP2", 1, 1, 0, 1), 0, INFINITY, 0),
        (("SFPDIVP2", 127, 1, 0, 0), 0, bits(-6), bits(-1.5)),
        (("SFPMAD", 0, 1, 10, 0, 0), bits(1.5), bits(-4), bits(-5)),
        (("SFPMAD", 0, 11, 1, 0, 0), bits(7), bits(7), 0),
        (("SFPADD", 10, 0, 1, 0, 1), bits(2), bits(3), bits(5.5)),
        (("SFPMUL", 0, 1, 4, 0, 3), bits(2), bits(3), bits(5.5)),
        (("SFPMULI", 0x4040, 0, 0), bits(-5), 0, bits(-15)),
        (("SFPADDI", 0x4040, 0, 1), bits(-5), 0, bits(-1.5)),
    ],
)
def test_result(instruction, vd, vc, expected):
    machine = run(instruction, registers=(vd, vc))
    assert first_lane(machine, "L0").value == expected
    assert machine.hazards == []


@pytest.mark.parametrize(("x", "mode", "expected"), [(-0.5, 0, 0.25), (1, 1, 1.25), (-4, 4, -3), (2, 3, 0.5)])
def test_table_look_up(x, mode, expected):
    lines = 0xFF20, 0x2010, 0x0080  # 0.25, x / 4 + 0.5 and x - 1
    assert first_lane(run(("SFPLUT", 3, mode, 0), registers=(*lines, bits(x))), "L3").value == bits(expected)


def test_a_vector_is_four_whole_rows_and_the_stores_take_different_bits():
    machine = run(("INCRWC", 0, 4, 0, 0), ("SFPSTORE", 15, 2, 4), ("SFPLOAD", 0, 1, 4), ("SFPSTORE", 15, 0, 8))
    assert [machine.dst.read(8 + lane // 16, lane % 16).value for lane in range(64)] == list(range(64))
    assert [value.value for value in machine.data()["L0"]] == [lane << 3 for lane in range(64)]
    assert machine.dst.read(15, 15).value == 63 >> 3


def test_nested_conditions():
    below = [("SFPIADD", -limit, 15, 1, 1) for limit in (40, 10)]
    then, otherwise = [("SFPLOADI", 0, 2, value) for value in (1, 2)]
    push, complement, pop = [(name, 0, 0, 0, 0) for name in ("SFPPUSHC", "SFPCOMPC", "SFPPOPC")]
    machine = run(below[0], push, below[1], then, complement, otherwise, pop, registers=[0])
    assert [value.value for value in machine.data()["L0"]] == [1] * 10 + [2] * 30 + [0] * 24
    assert [flag.value for flag in machine.data()[FLAGS]] == [1] * 40 + [0] * 24


MOVE, LOAD, STORE = ("SFPMOV", 0, 1, 0, 0), ("SFPLOAD", 2, 0, 0), ("SFPSTORE", 0, 0, 4)


@pytest.mark.parametrize(
    ("first", "second", "gap"),
    [
        (MOVE, STORE, 2),
        (MOVE, LOAD, 2),
        (("SFPIADD", 1, 1, 0, 5), STORE, 2),
        (("SFPIADD", 1, 1, 0, 1), LOAD, 3),
        (("SFPSETCC", 0, 1, 0, 0), LOAD, 1),
        (STORE, LOAD, 1),
    ],
)
def test_gaps(first, second, gap):
    assert run(first, second, gap=gap).hazards == []
    assert len(run(first, second, gap=gap - 1).hazards) == 1


def test_loads_and_stores_need_no_other_gap():
    assert run(LOAD, ("SFPSTORE", 2, 0, 4), STORE, MOVE, gap=0).hazards == []


def test_the_flag_stack_holds_seven():
    def rules(depth):
        return [each.rule for each in run(*[("SFPPUSHC", 0, 0, 0, 0)] * depth).hazards]

    assert "stack-overflow" not in rules(7)
    assert "stack-overflow" in rules(8)


@pytest.mark.parametrize(
    ("instruction", "cause"),
    [
        (("SFPSWAP", 0, 0, 1, 1), "feature 'swap'"),
        (("SFPSTORE", 0, 1, 0), "mode 1"),
        (("SFPLOAD", 0, 0, 2), "multiple of 4"),
        (("SFPMOV", 0, 0, 4, 0), "constant register"),
        (("SFPMUL", 0, 1, 2, 0, 0), "three operands"),
        (("SFPLUT", 0, 0, 0), "other than 3"),
    ],
)
def test_what_no_source_defines_is_unsupported(instruction, cause):
    with pytest.raises(UnsupportedError, match=cause):
        run(instruction)


def test_an_inexact_result_is_unspecified_but_repeats():
    def square(value):
        return first_lane(run(("SFPMUL", 0, 0, 4, 0, 0), registers=[value]), "L0")

    assert square(bits(1) + 1).name.startswith("unspecified")
    assert square(bits(1) + 1) is square(bits(1) + 1)
    assert square(bits(1) + 1) is not square(bits(1) + 2)


def test_unspecified_results_of_different_operands_differ_in_a_proof():
    first, again, other = [first_lane(run(("SFPMAD", 0, 1, vc, 3, 0)), "L3") for vc in (2, 2, 1)]
    assert first is again
    assert len({each for each in variables([first, other]) if each.name.startswith("unspecified")}) == 2


def exactly(a, b, c, offset):
    """By rational arithmetic: the pattern, or None if a step leaves the normal numbers and +0."""

    def plain(value):
        return value == 0 or (2**-126 <= abs(value) < 2**128 and number(bits(float(value))) == value)

    if not all(np.isfinite(number(each)) and plain(number(each)) for each in (a, b, c)):
        return None
    product = Fraction(number(a)) * Fraction(number(b))
    steps = [product, product + Fraction(number(c)), product + Fraction(number(c)) + Fraction(number(offset))]
    two_minus_zeros = product == 0 and (a ^ b) & SIGN and c == SIGN
    return bits(float(steps[-1])) if all(map(plain, steps)) and not two_minus_zeros else None


def test_multiply_add_is_defined_just_where_it_is_exact():
    random, shape = np.random.default_rng(1), (3, 6000)
    exponents = random.choice([0, 0, 1, 2, 64, 191, 253, 254, 255, *range(114, 140), *[126, 127, 128] * 8], shape)
    mantissas = random.integers(1024, size=shape) << random.choice([0, 5, 8, 10], shape) & 1023
    operands = random.integers(2, size=shape) << 18 | exponents << 10 | mantissas
    operands = np.vstack([operands, random.choice([0, 0, bits(0.5), bits(-0.5)], shape[1])]).astype(np.uint32)
    expected = [exactly(*case) for case in operands.T.tolist()]
    assert 1000 < expected.count(None) < 5000
    results = exact_multiply_add.batch(None)(*operands)
    assert results.tolist() == [NAN if each is None else each for each in expected]


def sample(name, mode):
    operands = {"va": 10, "vb": 1, "vc": 4 if name == "SFPMUL" else 2, "vd": 3, "mode": mode, "imm": 1, "address": 0}
    return (name, *[operands[field] for field in CHIP.instructions[name].fields])


@pytest.mark.parametrize("name", MODES)
@settings(max_examples=3)
@given(st.lists(st.sampled_from([0, SIGN, bits(1.5), bits(-3), NAN]) | st.integers(0, NAN), min_size=8, max_size=8))
def test_integers_numpy_and_z3_agree(name, values):
    for mode in MODES[name]:
        machine = run(("SFPSETCC", 0, 0, 0, 4), sample(name, mode), gap=0)
        outputs = [first_lane(machine, "L3"), first_lane(machine, FLAGS), machine.dst.read(0, 0)]
        inputs = {each: value % (1 << each.width) for each, value in zip(variables(outputs), values, strict=False)}
        results = evaluate(walk(outputs), inputs)
        batches = Evaluator(list(inputs), outputs)([np.array([v], dtype(each.width)) for each, v in inputs.items()])
        assert [batch.item() for batch in batches] == [results[each] for each in outputs]
        given_inputs = all_of(each.eq(value) for each, value in inputs.items())
        assert solve(given_inputs & ~all_of(each.eq(results[each]) for each in outputs)) is None


def test_every_vector_instruction_of_the_chip_has_a_meaning():
    assert set(MODES) == {name for name, each in CHIP.instructions.items() if each.unit and not each.feature}
