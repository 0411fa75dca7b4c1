"""The packer and the matrix unit, on words with Wormhole's encodings."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from verifier.base.errors import UnsupportedError
from verifier.chip.loading import load_chip
from verifier.machine.dst import PACKED
from verifier.machine.machine import Machine
from verifier.machine.units.lone import POSITION
from verifier.terms import const, evaluate, walk

CHIP = load_chip("wormhole")
REDUCE = (
    "; ".join(f"MOVD2A source={row} mode=2 address={16 + row}" for row in (0, 4, 8, 12)) + "; GMPOOL mode=1 modifier=3"
)


def configure(register, value):
    halves = [
        f"SETDMAREG high={half >> 14} low={half & 0x3FFF} half={n}"
        for n, half in enumerate(divmod(value, 1 << 16)[::-1])
    ]
    return f"{'; '.join(halves)}; WRCFG register={register};"


def set_up(limit, mapping, *masks):
    writes = [configure(24, limit << 8), configure(16, mapping), *(configure(20 + n, m) for n, m in enumerate(masks))]
    return "".join(writes) + "SETADCXX counters=4 last=15;"


def pack(row, last=0):
    return f"SETADC counters=4 dimension=1 value={row}; PACR modifier=0 packers=1 last={last};"


@pytest.fixture(scope="module")
def run(assemble):
    def run(text, bits=16):
        machine = Machine(CHIP, bits)
        machine.run(assemble(CHIP, text))
        return machine

    return run


def test_encodings_are_the_vendors():
    words = {
        ("wormhole", "PACR", 1, 0, 1, 0, 1, 0, 1): 0x41008111,
        ("blackhole", "PACR", 0, 0, 1, 1, 0, 0, 1, 0, 1, 0, 0, 1): 0x41028111,
        ("wormhole", "MOVD2A", 0, 4, 3, 2, 16): 0x0809A010,
        ("blackhole", "MOVD2A", 0, 4, 3, 2, 16): 0x0808E010,
        ("grayskull", "MOVD2A", 2, 1, 8, 4): 0x0810A004,
        ("grayskull", "GMPOOL", 0, 1, 1, 16): 0x33088010,
    }
    for (chip, name, *operands), word in words.items():
        assert load_chip(chip).instructions[name].encode(*operands) == word


def test_the_position_chooses_the_mask_and_wraps_at_the_limit(run):
    machine = run(set_up(3, 0b100100, 0xFFFF, 0x0001, 0x8000) + "".join(pack(row) for row in (7, 8, 9, 5)))
    kept = {cell: term.name for cell, term in machine.dst.cells().items() if term.value != 0}
    expected = {(PACKED + at, column): f"dst[{row}][{column}]" for at, row in ((0, 7), (3, 5)) for column in range(16)}
    assert kept == expected | {(PACKED + 1, 0): "dst[8][0]", (PACKED + 2, 15): "dst[9][15]"}
    assert (machine.state.settings[POSITION], machine.hazards) == (1, [])


def test_a_closed_output_starts_again_but_the_position_does_not(run):
    machine = run(set_up(16, 0, 0xFFFF) + pack(1, last=1) + pack(2))
    assert (machine.dst.read(PACKED, 0).name, len(machine.dst.cells())) == ("dst[2][0]", 16)
    assert machine.state.settings[POSITION] == 2


@pytest.mark.parametrize("text", [pack(0), set_up(16, 1, 0xFFFF) + pack(0), "WRCFG register=16"])
def test_settings_that_nothing_has_set_are_hazards(run, text):
    assert {hazard.rule for hazard in run(text).hazards} == {"unset-state"}


@pytest.mark.parametrize(
    "text",
    [
        "PACR packers=15",
        "PACR packers=1 flush=1",
        "SETADCXX counters=4 last=255",
        "SETADC counters=1 dimension=1",
        "WRCFG register=57",
        configure(20, 1 << 16),
        configure(24, 1 << 23),
        f"SETC16 register=31 value=1; {pack(0)}",
        "GMPOOL mode=1 modifier=3 with_index=1",
        "SETRWC a=8 mask=1; GMPOOL mode=1 modifier=3",
        "SETC16 register=30 value=4; GMPOOL mode=1 modifier=3",
        "MOVD2A mode=2 source=16",
        "CONFIG imm=0x200 vd=15 mode=1; MOVD2A mode=2",
    ],
)
def test_the_rest_is_unsupported(run, text):
    with pytest.raises(UnsupportedError, match=r"kernel\.h:\d+: .* modelled"):
        run(text)


def test_a_wide_dst_is_unsupported(run):
    with pytest.raises(UnsupportedError, match="16 bits"):
        run(REDUCE, bits=32)


values = st.sampled_from([0, 0x8000, 1, 0x8001, 0x3F80, 0xBF80, 0xFF80, 0xFFC0]) | st.integers(0x8000, 0xFFFF)


@settings(max_examples=20)
@given(arrays(np.int64, (17, 16), elements=values))
def test_column_maximum(run, cells):
    """Against the comparison of the ISA documents: signed, on magnitudes whose exponents carry a second bias."""
    magnitudes = (cells & 0x7FFF) + (127 << 7)
    flushed = (cells >> 7 & 0xFF == 0) & (np.arange(17) > 0)[:, None]
    keys = np.where(flushed, 0, np.where(cells >> 15, -magnitudes, magnitudes))
    expected = np.where(flushed, 0, cells)[keys.argmax(axis=0), range(16)]

    before, dst = Machine(CHIP, 16).dst, run(REDUCE).dst
    inputs = {before.read(row and 15 + row, column): int(cell) for (row, column), cell in np.ndenumerate(cells)}
    results = [dst.read(0, column) for column in range(16)]
    found = evaluate(walk(results), inputs)
    assert [found[result] for result in results] == expected.tolist()
    assert {dst.read(row, 0) for row in (1, 2, 3)} == {const(0, 16)}
