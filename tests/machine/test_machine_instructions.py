"""Results worked out from the ISA documents, above all for what the recorded vectors leave out."""

import pytest

from verifier.terms import evaluate, var, walk

ONE, TWO, THREE, MINUS_ONE, INFINITY = 0x3F80_0000, 0x4000_0000, 0x4040_0000, 0xBF80_0000, 0x7F80_0000
LANES = list(range(32))
W, B = "wormhole", "blackhole"


def lanes(machine, name):
    return [term.value for term in machine.data()[name]]


@pytest.mark.parametrize(
    ("chip", "text", "l1", "expected"),
    [
        (W, "MAD va=1 vb=1 vc=11", TWO, THREE),
        (W, "MUL va=1 vb=9 vc=9", INFINITY, INFINITY | 1),
        (B, "MUL va=1 vb=9 vc=9", INFINITY, 0x7FC0_0000),
        (W, "MAD va=1 vb=10 vc=1", 0x8000_0001, 0),
        (B, "MAD va=1 vb=10 vc=1", 0x8000_0001, 0x8000_0000),
        (B, "MOV vc=1; MULI imm=0x4000 mode=2", ONE, 0xC000_0000),
        (W, "LOADI vd=7 mode=2 imm=11; MAD vb=1 vc=9 mode=4", TWO, 0xC000_0000),
        (W, "LOADI vd=7 mode=2; MAD va=1 vb=10 vc=10 vd=3 mode=8", TWO, THREE),
        (W, "LOADI vd=3 imm=0xBFC0; LOADI vd=5 imm=0x3F80; LUTFP32 mode=4", TWO, 0xC080_0000),
        (W, "LOADI vd=3 imm=0x3FC0; LOADI vd=7; LUTFP32 vd=5 mode=10", 0x4000_3C00, 0x4080_0000),
        (W, "LOADI vd=3 imm=0x4060; MOV vc=1 vd=2; MOV vc=1 vd=6; LUTFP32 mode=3", 0x4000_3C00, 0x4090_0000),
        (W, "STORE vd=1 mode=1; LOAD mode=1", 0x3FC0_1FFF, 0x3FC0_0000),
        (W, "STORE vd=1 mode=1; LOAD mode=6", ONE, 0x000F),
        (W, "STORE vd=1 mode=1; LOAD mode=1", 0xB800_0000, 0x8000_0000),
        (W, "STORE vd=1 mode=1; LOAD mode=1", INFINITY, 0x47FF_E000),
        (W, "CONFIG vd=15 imm=1 mode=1; STORE vd=1 mode=1; LOAD mode=1", INFINITY, INFINITY),
        (W, "STORE vd=1 mode=5; LOAD mode=5", 0x8000_01FF, 0x8000_007F),
        (B, "STORE vd=1 mode=5; LOAD mode=5", 0x8000_01FF, 0x8000_00FF),
        (W, "STORE vd=1 mode=13; LOAD mode=6", -3, 0x8070),
        (W, "STORE vd=1 mode=13; LOAD mode=13", -3, 0xFFFF_FFFD),
        (B, "STORE vd=1 mode=13; LOAD mode=13", -3, 0x8000_03FD),
        (W, "STORE vd=1 mode=8; LOAD mode=8", 0x8001_7001, 0x8000_7001),
        (W, "STORE vd=1 mode=6; LOAD mode=7", 0x1234, 0x1234_0000),
        (W, "STORE vd=1 mode=4; INCRWC d=8; SETCC mode=8; LOAD mode=10", 77, 77),
        (W, "STORE vd=1 mode=4; CONFIG vd=15 imm=0x10 mode=1; STORE vd=9; LOAD", 77, 77),
        (W, "CONFIG vd=15 imm=0x80 mode=1; STORE vd=1 mode=4; LOAD address=2", 77, 77),
        (W, "MOV vc=1; CONFIG vd=15 imm=0x20 mode=1; LOAD", 77, 77),
        (W, "CONFIG vd=15 imm=2 mode=1; CONFIG vd=13 mode=1; STORE vd=13; LOAD", 0, 0xBF2C_C4C7),
        (W, "CONFIG vd=15 imm=5 mode=1; CONFIG vd=15 imm=6 mode=7; MOV vc=15 mode=8", 0, 3),
        (W, "NOT vc=1 vd=14; MOV vc=2 mode=8", 0, 0x8000_01E0),
        (W, "SFP_STOCH_RND vc=1", 0x3F80_1000, 0x3F80_2000),
        (B, "SFP_STOCH_RND rounding=2 vc=1 mode=1", 0x3F80_FFFE, ONE),
        (B, "SFP_STOCH_RND rounding=2 vc=1 mode=6", 0x3F7F_FFFF, 1),
        (W, "SFP_STOCH_RND imm=2 vc=1 mode=13", 0x8000_000A, 0x8000_0003),
        (W, "SFP_STOCH_RND vb=9 vc=1 mode=4", 0x8000_0100, 255),
        (W, "CAST vc=1", 0x8100_0001, 0xCB80_0000),
        (B, "CAST vc=1 mode=2", -5, 5),
        (W, "SETMAN imm=0x800 vc=1 mode=1", ONE, 0x3FC0_0000),
        (W, "SHFT2 imm=-15 mode=6", 0x8000_0000, 0x1_0000),
        (B, "ARECIP vc=1", MINUS_ONE, 0xBF7F_0000),
        (B, "ARECIP imm=1 vc=1 mode=1", MINUS_ONE, 0x3F7F_0000),
        (B, "ARECIP imm=9 vc=1 mode=1", MINUS_ONE, MINUS_ONE),
        (B, "ARECIP vc=1 mode=2", ONE, 0x402D_0000),
        (B, "ARECIP vc=1 mode=2", 0x3CBE_1234, 0x3F83_1234),
        (B, "LOADI; PUSHC; GT vc=1 vd=9 mode=2; POPC; MOV vc=1", MINUS_ONE, MINUS_ONE),
        (B, "LOADI; PUSHC; GT vc=1 vd=9 mode=2; POPC; MOV vc=1", ONE, 0),
        (B, "LOADI; PUSHC; SETCC mode=8; PUSHC mode=4; POPC; MOV vc=1", 7, 7),
        (W, "LOADI; PUSHC; POPC mode=5; MOV vc=1", 7, 0),
        (W, "LOADI; IADD vd=2 mode=12; MOV vc=1", 7, 0),
        (W, "LOADI; SETCC mode=8; ENCC mode=9; MOV vc=1", 7, 7),
    ],
)
def test_the_result_in_l0(run, chip, text, l1, expected):
    assert lanes(run(text, chip, L1=l1), "L0") == [expected] * 32


@pytest.mark.parametrize(("value", "exchanged"), [(ONE, False), (MINUS_ONE, True)])
@pytest.mark.parametrize("mode", [1, 9])
def test_a_tie_exchanges_negative_values_only(run, value, exchanged, mode):
    machine = run(f"CONFIG vd=15 imm=4 mode=1; SWAP vc=1 mode={mode}", L0=value, L1=value, L4=0, L5=1)
    assert lanes(machine, "L4") == [int(exchanged == (mode == 1))] * 32


@pytest.mark.parametrize(("mode", "rows"), [(4, [1, 2, 2, 1]), (5, [1, 2, 2, 2]), (7, [2, 2, 1, 2])])
def test_a_swap_can_sort_each_row_its_own_way(run, mode, rows):
    assert lanes(run(f"SWAP vc=1 mode={mode}", L0=2, L1=1), "L0")[::8] == rows


def test_columns_have_their_own_lane_configuration(run):
    machine = run("LOADI mode=2 imm=0x2100; CONFIG vd=15 imm=4 mode=8; SWAP vc=1 vd=2 mode=1", L1=2, L2=1)
    assert lanes(machine, "L2") == [2 if lane in (1, 17, 25) else 1 for lane in LANES]


def test_a_swap_with_a_constant_as_vd_moves_one_index_only(run):
    machine = run("CONFIG vd=15 imm=4 mode=1; SWAP vc=0 vd=9", L4=4, L5=5)
    assert (lanes(machine, "L4")[0], lanes(machine, "L5")[0]) == (5, 5)


def test_a_load_can_capture_its_position(run):
    assert lanes(run("CONFIG vd=15 imm=12 mode=1; LOAD vd=1 address=6"), "L5")[9] == 5 << 4 | 3


def test_registers_shift_down_in_a_chain(run):
    machine = run("SHFT2 mode=1", L0=LANES, L1=7)
    assert (lanes(machine, "L0"), lanes(machine, "L3")) == ([7] * 32, LANES[8:] + [0] * 8)


@pytest.mark.parametrize(("chip", "first"), [(W, 14), (B, 0)])
def test_a_lane_shift_brings_in_the_last_rotation_on_wormhole(run, chip, first):
    machine = run("SHFT2 vc=15 vd=9 mode=3; NOP; SHFT2 vc=1 mode=4", chip, L1=5)
    assert lanes(machine, "L0")[:8] == [first] + [5] * 7


def test_random_values_are_arbitrary_and_new_each_time(run):
    machine = run("MOV vc=9 mode=8; SFP_STOCH_RND rounding=1 vc=1 vd=2 mode=1", L1=0x3F80_4000)
    assert machine.data()["L0"][7] is var("random[0][7]", 32)
    rounded = machine.data()["L2"][7]
    results = [evaluate(walk([rounded]), {var("random[1][7]", 32): noise})[rounded] for noise in (0x20_0000, 0x20_0080)]
    assert results == [0x3F81_0000, ONE]
