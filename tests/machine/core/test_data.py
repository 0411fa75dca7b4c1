"""What the units do to the data, against numpy and hand-worked values."""

import numpy as np
import pytest

from verifier.base.errors import UnsupportedError
from verifier.machine.core.description import describe
from verifier.terms import const, evaluate, var, variables, walk
from verifier.terms.inlining import inline

BOTH_SOURCES = {
    "unpack": "...; set unpack_address.2={input} unpack_offset.2=32; UNPACR unpacker=1 multi_context=1 give=1",
    "unpacked": "STALLWAIT block=scalar wait=unpacker_0,unpacker_1",
    "pop": "...; STALLWAIT block=configuration wait=unpacker_1; set unpack_offset.2=0",
}
ONE, INFINITY = 0x3F80, 0x7F80


def terms(values, width=16):
    return [const(int(value), width) for value in values]


def bf16(numbers):
    return np.asarray(numbers, np.float32).ravel().view(np.uint32) >> 16


def values(cells):
    return [cell.value for cell in cells]


def whole_numbers(seed):
    return np.random.default_rng(seed).integers(-4, 5, (16, 16)).astype(np.float32)


def compute(kernel, math, a, b, **options):
    """The second half of the page goes to SrcB."""
    copy = kernel(BOTH_SOURCES | {"math": math}, pages=1, **options)
    outcome = copy.run([*a, *b])
    assert (outcome.races, outcome.unfinished, outcome.hazards) == ([], [], [])
    return copy.output()


def test_an_element_that_only_moves_stays_the_same_term(kernel):
    face = [var(f"x{at}", 16) for at in range(256)]
    copy = kernel(
        {"math setup": "...; set keep_subnormals=1"}, pages=1, given="INT16", wanted="INT16", intermediate="INT16"
    )
    copy.run(face)
    assert copy.output() == face


@pytest.mark.parametrize(
    ("options", "pairs"),
    [
        ({}, {0x8000: 0, 0x0001: 0, 0xFFC1: 0xFF80, 0x3F81: 0x3F81}),
        ({"wanted": "FP32"}, {0xBF81: 0xBF810000, 0x7FC0: 0x7F800000}),
        ({"given": "FP32", "held": "BF16"}, {0x3F80FFFF: 0x3F80, 0x807FFFFF: 0}),
        ({"given": "FP32", "held": "TF32", "wide": True, "wanted": "FP32"}, {0x3F80FFFF: 0x3F80E000}),
        (
            {"given": "FP32", "held": "TF32", "wide": True, "intermediate": "BF16"},
            {0x3F808000: 0x3F81, 0x7F7FFFFF: INFINITY},
        ),
        ({"given": "FP32", "held": "TF32", "wide": True, "wanted": "FP16"}, {0x3FC00000: 0x3E00, 0x48000000: 0x7FFF}),
        ({"given": "FP16", "wanted": "FP16", "intermediate": "FP16"}, {0xBE01: 0xBE01, 0x83FF: 0}),
        ({"given": "FP16", "intermediate": "FP16"}, {0xBE0F: 0xBFC1, 0x7C00: 0x4780}),
    ],
)
def test_conversions(kernel, options, pairs):
    copy = kernel(pages=1, **options)
    copy.run(terms([*pairs] * 256, copy.given.bits)[:256])
    assert values(copy.output(count=len(pairs))) == list(pairs.values())


@pytest.mark.parametrize(
    ("name", "packed", "unpacked"),
    [("BFP8", [0x40, 0xA0, 0x01, 0], [4, -2, 1 / 16, 0]), ("BFP4", [4, 0xA, 0, 0], [4, -2, 0, 0])],
)
def test_a_block_shares_its_highest_exponent(kernel, name, packed, unpacked):
    there = kernel(pages=1, wanted=name)
    there.run(terms(bf16([4, -2, 1 / 32, -1 / 128] * 64)))
    assert values(there.output(count=16, width=8)) == [129] * 16
    assert values(there.output(count=4, skip=16)) == packed
    back = kernel(pages=1, given=name)
    back.run(there.output(count=16 + 256, width=8))
    assert values(back.output(count=4)) == list(bf16(unpacked))


@pytest.mark.parametrize(("mode", "expected"), [(1, [0, 0.5, 1, 3]), (2, [0, 0, 0, 3]), (3, [0, 0.5, 1, 1])])
def test_relu(kernel, mode, expected):
    copy = kernel({"masks": f"...; set relu_mode={mode} relu_threshold={ONE}"}, pages=1)
    copy.run(terms(bf16([-2, 0.5, 1, 3] * 64)))
    assert values(copy.output(count=4)) == list(bf16(expected))


def test_the_sum_in_l1_rounds_as_ieee_does(kernel):
    rng = np.random.default_rng(0)
    old, new = (rng.normal(size=(2, 256)) * 2.0 ** rng.integers(-12, 12, (2, 256))).astype(np.float32)
    new = (new.view(np.uint32) & 0xFFFFE000).view(np.float32)
    changes = {"pack address": "set pack_address=0x7FFF; set pack_accumulates=1", "push": ""}
    copy = kernel(changes, pages=2, given="FP32", held="TF32", wide=True, wanted="FP32")
    copy.run(terms([0] * 256, 32), terms([0] * 256, 32))
    copy.core.l1.write(copy.buffers[1].address, terms(old.view(np.uint32), 32))
    copy.run(terms(new.view(np.uint32), 32), terms([0] * 256, 32), core=copy.core)
    assert values(copy.output()) == list((old + new).view(np.uint32))


def test_transposing(kernel):
    numbers = whole_numbers(0)
    copy = kernel({"unpack setup": "...; set unpack_transposes.0=1"}, pages=1)
    copy.run(terms(bf16(numbers)))
    assert values(copy.output()) == list(bf16(numbers.T + 0))


@pytest.mark.parametrize(
    ("math", "expected"),
    [
        ("ELWADD release=3", lambda a, b: a + b),
        ("ELWSUB mode=1 release=3", lambda a, b: a - b[:, :1]),
        ("ELWMUL mode=2 release=3", lambda a, b: a * b[:1]),
        ("ELWADD; ELWADD accumulate=1 release=3", lambda a, b: 2 * (a + b)),
        ("MVMUL release=3", lambda a, b: b @ a),
        ("GAPOOL mode=1 release=3", lambda a, b: np.vstack([b[:4] @ a, np.zeros((4, 16))])),
        (
            "MOVB2D mode=3; MOVA2D address=7; SETRWC release=3",
            lambda a, b: np.vstack([np.full((7, 16), b[0, 0]), a[0]]),
        ),
    ],
)
def test_arithmetic_on_small_whole_numbers_is_exact(kernel, math, expected):
    a, b = whole_numbers(1), whole_numbers(2)
    result = compute(kernel, math, terms(bf16(a)), terms(bf16(b)))
    assert values(result[:128]) == list(bf16(expected(a, b)[:8] + 0))


def test_four_fidelity_phases_make_the_whole_product(kernel):
    a = b = terms([0x3FFF] * 256)  # 255 / 128
    phases = [f"own fidelity_base.0={phase}; ELWMUL" for phase in range(4)]
    end = "SETRWC release=3; own fidelity_base.0=0"
    options = {"wide": True, "wanted": "FP32"}
    low, high = (compute(kernel, "; ".join([*some, end]), a, b, **options)[0] for some in (phases[:1], phases))
    exact = np.float32([248 * 254 / 128**2, 255**2 / 128**2]).view(np.uint32)
    assert [low.value, high.value] == list(exact)


@pytest.mark.parametrize("scales", [[1] * 16, [1] * 5 + [0] * 11, [2, 0.25, 3, 0] * 4])
def test_the_maximum_takes_only_the_exponent_of_each_scale(kernel, scales):
    a = whole_numbers(3) - 2
    result = compute(kernel, "GMPOOL mode=1 release=3", terms(bf16(a)), terms(bf16(scales * 16)))
    scaled = [row * 2 ** np.floor(np.log2(scale)) for row, scale in zip(a, scales, strict=True) if scale]
    assert values(result[:16]) == list(bf16(np.max(scaled, axis=0) + 0))


@pytest.mark.parametrize("math", ["GMPOOL mode=1 release=3", "MVMUL release=3", "ELWSUB release=3"])
def test_variables_give_what_constants_give(kernel, math):
    bits = [*np.random.default_rng(4).integers(0, 1 << 16, 256), *[ONE] * 256]
    inputs = [var(f"x{at}", 16) for at in range(512)]
    symbolic = compute(kernel, math, inputs[:256], inputs[256:])[:16]
    assert set(variables(symbolic)) <= set(inputs)
    found = evaluate(walk(symbolic), dict(zip(inputs, map(int, bits), strict=True)))
    assert [found[term] for term in symbolic] == values(
        compute(kernel, math, terms(bits[:256]), terms(bits[256:]))[:16]
    )


def test_the_vector_unit_works_on_the_same_dst(kernel):
    negate = "STALLWAIT block=vector wait=matrix; SFPLOAD address=4; SFPMOV mode=1; SFPSTORE address=6"
    copy = kernel({"math": f"...; {negate}"}, pages=1)
    numbers = whole_numbers(5)
    copy.run(terms(bf16(numbers)))
    numbers[4:8, 1::2] = -numbers[4:8, ::2]
    assert values(copy.output()) == list(bf16(numbers + 0))


def test_a_cleared_row_is_arbitrary_to_the_vector_unit_and_zero_to_the_packer(kernel):
    copy = kernel({"math": "MOVA2D mode=2; SETRWC release=1; SFPLOAD address=8; SFPSTORE address=8"}, pages=1)
    copy.run(terms([ONE] * 256))
    rows = inline(copy.output())
    assert all(cell.value is None for cell in rows[128:192])
    assert values(rows[192:]) == [0] * 64


def test_the_position_counter_outlasts_an_output_and_a_kernel(kernel):
    """Three rows leave it in mid-face, and the next kernel's mask for row 0 then falls on row 13."""
    three_rows = kernel({"pack setup": "...; macro 1 3"}, pages=1)
    assert "the packer position counter" in three_rows.run(terms([ONE] * 256)).left_changed
    first_row = kernel({"masks": "...; set edge_mask.0=0 row_mapping.0=1"}, pages=1)
    for core, row in ((None, 0), (three_rows.core, 13)):
        assert first_row.run(terms([ONE] * 256), core=core).races == []
        assert values(first_row.output()[::16]) == [ONE * (each == row) for each in range(16)]


def test_a_closed_output_is_padded_to_a_whole_line(kernel):
    copy = kernel({"pack setup": "...; macro 1 1; SETADCXX counters=4 last=2"}, pages=1)
    outcome = copy.run(terms([ONE] * 256))
    assert values(copy.output(count=9)) == [ONE] * 3 + [0] * 5 + [None]
    assert list(outcome.written) == [copy.buffers[1].address]


def test_macro_ops_expand_before_replays(kernel):
    record = "REPLAY start=30 length=3 record=1; NOP; MOVA2D mode=2; MOVA2D mode=2 source=8 address=8"
    configure = "macro 1 1; macro 7 REPLAY start=31 length=2; macro 8 NOP; macro 3 NOP; macro 2 SETRWC release=1"
    copy = kernel({"math setup": f"...; {record}; {configure}", "math": "MOP count=1 skipped=1"}, pages=1)
    assert copy.run(terms([ONE] * 256)).unfinished == []
    assert values(copy.output()) == [ONE] * 256


@pytest.mark.parametrize(
    ("power", "excess"), [(-126, 2.0**-127), (-125, 2.0**-127), (-118, 2.0**-127), (-116, 2.0**-126), (-114, 0), (0, 0)]
)
def test_a_kept_zero_adds_what_both_chips_were_measured_to_add(kernel, power, excess):
    """The figures are from tenstorrent/tt-metal#54910, for a copy from bf16 to fp32."""
    add = "set keep_subnormals={}; ELWADD; ELWADD address=8 release=3"
    a, zeros = terms(bf16([2.0**power] + [0] * 511)), terms([0] * 256)
    for keep, expected in ((1, 2.0**power + excess), (0, 2.0**power)):
        output = compute(kernel, add.format(keep), a[:256], zeros, wanted="FP32", wide=True)
        assert values(output[:2]) == [np.float32(expected).view(np.uint32), 0]


def test_an_unpack_that_may_see_either_offset_gives_unspecified_data(kernel, chip):
    register = describe(chip).fields["unpack_offset"][0].register
    write = f"...; SETDMAREG half=4 low=1; WRCFG scalar=2 register={register}"
    for gap, first in (("", None), ("; NOP", ONE)):
        copy = kernel({"unpack address": write + gap}, pages=1)
        copy.run(terms([0] * 8 + [ONE] * 256))
        assert values(copy.output(count=1)) == [first]


def test_wormholes_unpacker_stays_aimed_at_dst_until_it_writes_srca(kernel, chip):
    to_dst = "set unpack_to_dst.0=1; own whole_bank_addresses.0=0; UNPACR multi_context=1; set unpack_to_dst.0=0"
    changes = {"unpack": f"{to_dst}; UNPACR_NOP mode=1", "math": ""}
    if "dst_target_lingers" not in describe(chip).features:
        assert kernel(changes, pages=1).run().hazards == []
        return
    with pytest.raises(UnsupportedError, match="still aimed at Dst"):
        kernel(changes, pages=1).run()
    copy = kernel({"unpack": f"{to_dst}; UNPACR multi_context=1 zeros=1; UNPACR_NOP mode=7"}, pages=1)
    outcome = copy.run(terms([ONE] * 256))
    assert any("leave it undefined" in text for text in outcome.assumptions)
    assert values(copy.output(count=1)) == [None]
