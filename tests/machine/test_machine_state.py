import pytest

from verifier.base.errors import UnsupportedError
from verifier.base.program import Location, Word
from verifier.base.results import Cost
from verifier.machine.dst import raw, unraw
from verifier.terms import const, ite, var


def test_the_stored_layout_puts_the_mantissa_above_the_exponent():
    assert raw(const(0x3F80, 16)).value == 0x007F
    assert unraw(const(0x0001_1234, 32)).value == 0x0080_1234
    assert raw(unraw(var("v", 16))) is var("v", 16)


@pytest.mark.parametrize(("bits", "mode"), [(16, 6), (32, 4)])
def test_a_round_trip_gives_the_very_same_term(run, bits, mode):
    machine = run(f"LOAD mode={mode} address=6; STORE mode={mode} address=64", bits=bits)
    assert machine.dst.read(65, 2) is var("dst[5][3]", bits)
    assert set(machine.dst.cells()) == {(row, column) for row in range(64, 68) for column in range(0, 16, 2)}


@pytest.mark.parametrize("bits", [16, 32])
def test_the_two_views_share_their_storage(run, bits):
    text = "STORE mode=4 address=8; LOAD vd=1 mode=2 address=16; LOAD vd=2 mode=6 address=24"
    text += "; STORE vd=3 mode=6 address=24; LOAD vd=4 mode=4 address=8"
    lanes = run(text, bits=bits, L0=0x3F80_1234, L3=0xABCD).data()
    assert [lanes[name][9].value for name in ("L1", "L2", "L4")] == [0x3F80_0000, 0x1234, 0x3F80_ABCD]


@pytest.mark.parametrize(
    ("text", "bits", "row"),
    [
        ("INCRWC d=8; STORE address=1020", 16, 4),
        ("STORE address=1028", 16, 4),
        ("STORE address=-4", 16, 1020),
        ("SETC16 register=1 value=1000; STORE address=32", 32, 8),
        ("STORE address=516", 32, 260),  # The 32-bit rows past the end fall on the upper half.
    ],
)
def test_an_address_is_a_sum_of_ten_bits(run, text, bits, row):
    machine = run(text, bits=bits)
    assert (min(machine.dst.cells()), machine.hazards) == ((row, 0), [])


def test_a_swap_is_one_choice_between_whole_values(run):
    lanes, c, d = run("SWAP vc=1 mode=1").data(), var("L1[7]", 32), var("L0[7]", 32)
    assert lanes["L1"][7] is ite(c.slt(d) ^ (c.sign & d.sign), d, c)


def test_a_fork_is_independent(run, assemble):
    machine = run("STORE")
    before = (machine.control(), machine.data(), machine.dst.cells(), len(machine.steps))
    machine.fork().run(assemble("wormhole", "INCRWC d=2; LOADI; STORE; POPC"))
    assert (machine.control(), machine.data(), machine.dst.cells(), len(machine.steps)) == before
    assert not machine.hazards


def test_launch_resets_addressing_and_nothing_else(run):
    machine = run("INCRWC d=4; SETC16 register=1 value=64; SETC16 register=2; CONFIG vd=15 imm=4 mode=1")
    assert machine.changed() == ["Dst counter", "Dst offset", "lane configuration", "modifier bank"]
    machine.end_call()
    machine.begin_call()
    assert machine.control() == run("CONFIG vd=15 imm=4 mode=1").control() != run("").control()


def test_forgetting_dst_gives_new_names(run):
    machine = run("STORE")
    machine.dst.forget("later ")
    assert (machine.dst.cells(), machine.dst.read(0, 0).name) == ({}, "later dst[0][0]")


def test_state_that_a_kernel_reads_without_setting_is_inherited(run, assemble):
    machine = run("LOADI imm=1; CONFIG vd=12; MOV vc=12; MOV vc=11")
    assert machine.inherited["L11"].where == "kernel.h:4"
    assert "L12" not in machine.inherited
    assert machine.changed() == ["L12"]
    machine.begin_kernel()
    machine.begin_call()
    machine.run(assemble("wormhole", "MOV vc=12"))
    assert ("L12" in machine.inherited, "L11" in machine.inherited, machine.changed()) == (True, False, [])


def test_replayed_steps_keep_both_lines(run):
    (step,) = run("REPLAY start=31 length=1 record=1; MOV vc=10 vd=2; REPLAY start=31 length=1").steps
    assert (step.word.where, step.replay.where) == ("kernel.h:2", "kernel.h:3")
    assert step.text == "SFPMOV imm=0x0 vc=10 vd=2 mode=0"
    assert step.writes == {"L2": (const(0x3F80_0000, 32),) * 32}


@pytest.mark.parametrize(
    ("chip", "text", "cycles"),
    [
        ("wormhole", "SWAP; SWAP; MOV", [0, 2, 4]),
        ("wormhole", "SWAP; NOP; MOV", [0, 1, 2]),
        ("wormhole", "MAD vd=1; MAD vd=2", [0, 1]),
        ("blackhole", "MAD vd=1; MAD vc=1", [0, 2]),
        ("blackhole", "SHFT2 mode=3; LOAD vd=1", [0, 2]),
        ("blackhole", "SHFT2 mode=5; MOV", [0, 1]),
    ],
)
def test_stalls_cost_cycles(run, chip, text, cycles):
    assert [step.cycle for step in run(text, chip).steps] == cycles


def test_cost_includes_the_last_latency(run):
    assert run("LOAD; LOAD vd=1; STORE; MAD").cost == Cost(instructions=4, loads=2, stores=1, cycles=5)


@pytest.mark.parametrize(
    ("chip", "text", "message"),
    [
        ("wormhole", "GT", "feature 'compare'"),
        ("wormhole", "SETC16 register=56 value=1", "register 56"),
        ("wormhole", "CONFIG vd=15", "depends on data"),
        ("wormhole", "MOV vc=15; CONFIG vd=4", "different load-macro settings"),
        ("blackhole", "LOAD mode=10", "stack pointer"),
    ],
)
def test_what_is_not_modelled_is_refused_with_its_line(run, chip, text, message):
    with pytest.raises(UnsupportedError, match=rf"kernel.h:\d: .*{message}"):
        run(text, chip)


def test_another_units_instruction_is_refused(run):
    with pytest.raises(UnsupportedError, match=r"k.h:9: .*opcode 0x26"):
        run("").run([Word(0x2600_0000, (Location("k.h", 9),))])
