"""What the element-wise specs and the reductions expect, against numpy."""

import operator
from itertools import accumulate

import numpy as np
import pytest

from verifier.base.formats import format_named
from verifier.chip.loading import load_chip
from verifier.decide.fuzzer.strategies import STYLES, Recipe
from verifier.machine.machine import Machine
from verifier.spec import Kernel
from verifier.spec.library import specs
from verifier.terms import Evaluator
from verifier.terms.inlining import inline

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

INTEGERS, FLOATS = ["uint16", "int32", "uint32"], ["bf16", "fp32"]
ONE_ELEMENT = {"rows": 1, "channels": 1}
RELATIONS = ["eq", "ne", "lt", "le", "gt", "ge"]


def flushed(numbers):
    return np.where(abs(numbers) < 2.0**-126, numbers * 0, numbers)


def decode(bits, format):
    if not format.is_float:
        return bits.view(format.name)
    return (bits.astype(np.uint32) << 32 - format.width).view(np.float32)


def cut_short(numbers, format):
    """As a store does."""
    return decode(flushed(numbers).view(np.uint32) >> 32 - format_named(format).width, format_named(format))


def expectations(name, dst, cases=400, chip="blackhole", **arguments):
    """Hostile inputs and the outputs that the spec expects of them, as numbers by row, channel and case."""
    kind, random = format_named(dst), np.random.default_rng(0)
    kernel = Kernel(Machine(load_chip(chip), kind.width), lambda: None, kind)
    specs()[name].load()(kernel, **arguments)
    grids, numbers, batches = kernel.inputs.values(), [], []
    for grid in grids:
        shape = len(grid.rows), len(grid.channels), cases
        recipes = [Recipe(style, (0, 1, 2, 3), False, 0) for style in STYLES]
        bits = np.concatenate([r.values(grid.format, np.prod(shape), random).reshape(shape) for r in recipes], axis=2)
        numbers.append(decode(bits, grid.format))
        batches += [bits[at] for at in grid]
    claims = kernel.problem.claims
    evaluator = Evaluator([grid[at] for grid in grids for at in grid], inline([claim.expected for claim in claims]))
    results = np.broadcast_arrays(batches[0], *evaluator(batches))[1:]
    expected = {claim.place[:3]: batch for claim, batch in zip(claims, results, strict=True)}
    for grid in kernel.outputs.values():
        bits = np.array([[expected[grid.name, row, channel] for channel in grid.channels] for row in grid.rows])
        numbers.append(decode(bits, grid.format))
    return numbers


def agree(actual, expected):
    """Stores flush, so a subnormal result is as good as zero."""
    sides = [actual, np.asarray(expected).astype(actual.dtype)]
    np.testing.assert_array_equal(*(map(flushed, sides) if actual.dtype == np.float32 else sides))


def unsigned(numbers):
    return numbers.view(f"u{numbers.itemsize}")


INTEGER_OPERATIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "left_shift": np.left_shift,
    "right_shift": np.right_shift,
    "logical_right_shift": lambda a, b: unsigned(a) >> unsigned(b),
    "gcd": lambda a, b: np.gcd(a.astype(np.int64), b),
}


@pytest.mark.parametrize("format", INTEGERS)
@pytest.mark.parametrize("op", INTEGER_OPERATIONS)
def test_integer_operations(op, format):
    a, b, out = expectations("binary", format, op=op, **ONE_ELEMENT)
    agree(out, INTEGER_OPERATIONS[op](a, b))


@pytest.mark.parametrize("format", INTEGERS + FLOATS)
def test_comparisons_and_extremes(format):
    references = {op: getattr(operator, op) for op in RELATIONS} | {"min": np.minimum, "max": np.maximum}
    for op, reference in references.items():
        a, b, out = expectations("binary", format, op=op, order="torch", **ONE_ELEMENT)
        agree(out, reference(a, b))
        a, out = expectations("binary", format, op=op, order="torch", scalar=2, **ONE_ELEMENT)
        agree(out, reference(a, 2))


def test_in_the_hardware_order_a_nan_counts_by_its_sign():
    a, b, out = expectations("binary", "fp32", op="max", **ONE_ELEMENT)
    loses = [np.isnan(x) & np.signbit(x) for x in (a, b)]
    agree(out, np.where(loses[0], b, np.where(loses[1], a, np.maximum(a, b))))


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
@pytest.mark.parametrize("format", FLOATS)
@pytest.mark.parametrize("op", ["add", "sub", "mul"])
def test_float_arithmetic(op, format, chip):
    a, b, out = expectations("binary", format, chip=chip, op=op, **ONE_ELEMENT)
    exact = getattr(operator, op)(flushed(a), flushed(b))
    normal = abs(exact) != 2.0**-126  # A chip may flush a product before it rounds up to this.
    agree(out[normal], cut_short(exact, format)[normal])


@pytest.mark.parametrize("format", INTEGERS + FLOATS)
def test_unary_operations(format):
    references = {"copy": np.copy, "abs": np.abs, "neg": np.negative, "signbit": np.signbit}
    references |= {f"{op}z": lambda a, op=op: getattr(operator, op)(a, 0) for op in RELATIONS}
    for op, reference in (references | ({"not": np.invert} if format in INTEGERS else {})).items():
        a, out = expectations("unary", format, op=op, **ONE_ELEMENT)
        agree(out, reference(a))


@pytest.mark.parametrize("format", INTEGERS + FLOATS)
def test_where(format):
    condition, a, b, out = expectations("where", format, **ONE_ELEMENT)
    agree(out, np.where(condition, a, b))


ROUNDINGS = {
    "toward_zero": np.trunc,
    "nearest_even": np.rint,
    "nearest_away": lambda x: np.trunc(x + np.copysign(0.5, x)),
}


@pytest.mark.parametrize("to", INTEGERS + FLOATS)
@pytest.mark.parametrize("source", INTEGERS + FLOATS)
def test_casts(source, to):
    for rounding, rounds in ROUNDINGS.items():
        a, out = expectations("typecast", "fp32", format=source, to=to, rounding=rounding, **ONE_ELEMENT)
        a = a.astype(np.float64)
        if to in FLOATS:
            exponent, digits = np.maximum(np.frexp(a)[1], -125), format_named(to).mantissa_bits + 1
            agree(out, np.ldexp(rounds(np.ldexp(a, digits - exponent)), exponent - digits))
        else:
            agree(out[a == a], np.clip(rounds(a[a == a]), np.iinfo(to).min, np.iinfo(to).max))


@pytest.mark.parametrize("to", [*INTEGERS, "fp32"])
@pytest.mark.parametrize("source", INTEGERS + FLOATS)
def test_a_cast_that_wraps_rounds_as_c_does(source, to):
    a, out = expectations("typecast", "fp32", format=source, to=to, overflow="wrap", **ONE_ELEMENT)
    defined = abs(a.astype(np.float64)) < 2.0**63
    agree(out[defined], a[defined] if to in FLOATS else a[defined].astype(np.int64))


@pytest.mark.parametrize(
    ("op", "format"), [("max", "bf16"), ("min", "fp32"), ("max", "uint32"), ("min", "int32"), ("sum", "uint16")]
)
@pytest.mark.parametrize(("along", "axis"), [("column", 0), ("row", 1)])
def test_reductions(op, format, along, axis):
    a, out = expectations("reduce", format, 2, op=op, along=along, order="torch")
    agree(out, getattr(np, op)(a, axis, keepdims=True))


@pytest.mark.parametrize(("along", "axis", "count"), [("column", 0, 3), ("row", 1, 2)])
def test_a_block_of_tiles_summed_into_a_wider_format(along, axis, count):
    block = {"down": 2, "across": 3, "format": "uint16", "to": "uint32"}
    a, *outs = expectations("reduce", "uint32", 1, op="sum", along=along, **block)
    matrix = a.reshape(2, 3, 32, 32, -1).swapaxes(1, 2).reshape(64, 96, -1)
    assert len(outs) == count
    agree(np.concatenate(outs, 1 - axis), matrix.sum(axis, keepdims=True))


@pytest.mark.parametrize("format", ["int32", "bf16", "fp32"])
def test_running_sums(format):
    a, out = expectations("cumsum", format, 2, rows=3)
    if format in FLOATS:
        agree(out, cut_short(np.array(list(accumulate(flushed(a), lambda x, y: flushed(x + y)))), format))
    else:
        agree(out, np.cumsum(a, 0))


def test_scatter_add():
    a, expected, out = expectations("scatter_add", "bf16", 1, targets=[3, 255, 3, 0])
    for row, target in ((0, 3), (2, 3), (3, 0)):
        expected[target] = cut_short(flushed(expected[target]) + flushed(a[row]), "bf16")
    agree(out, expected)


@pytest.mark.parametrize(("chip", "reordered"), [("grayskull", False), ("wormhole", True)])
def test_a_uint16_keeps_its_bits_where_dst_does_not_reorder_them(chip, reordered):
    machine = Machine(load_chip(chip), 16)
    kernel = Kernel(machine, lambda: None, format_named("uint16"))
    value = kernel.input("a", 0, **ONE_ELEMENT)[0, 0]
    assert (machine.dst.read(0, 0) is not value) == reordered
    assert kernel.output("out", 0, **ONE_ELEMENT)[0, 0] is value
