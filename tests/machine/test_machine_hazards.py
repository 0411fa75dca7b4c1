import pytest

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.terms import TRUE, evaluate, var, walk

TRACKING = "CONFIG vd=15 imm=4 mode=1"
# Macro 0 runs template 0 on one unit, at once or after a delay.
SIMPLE_NOW = "MOV vd=12; CONFIG vd=4 imm=0x04 mode=1; NOP"
MAD_NOW = "MAD vd=12; CONFIG vd=4 imm=0x0400 mode=1; NOP"
SWAP_NOW = "SWAP vc=1 vd=12 mode=1; NOP; CONFIG vd=4 imm=0x84 mode=1; NOP"
SIMPLE_LATER = "MOV vd=12; CONFIG vd=4 imm=0x14 mode=1; CONFIG vd=8 imm=0x100 mode=1; NOP"
MAD_SOON = "MAD vd=12; CONFIG vd=4 imm=0x0C00 mode=1; CONFIG vd=8 mode=1; NOP"
SIMPLE_LAST = "MOV vd=12; CONFIG vd=4 imm=0x1C mode=1; CONFIG vd=8 mode=1; NOP"
SIMPLE_LATEST = "MOV vd=12; CONFIG vd=4 imm=0x2C mode=1; CONFIG vd=8 mode=1; NOP"
COUNTING = "CONFIG vd=8 imm=0x100 mode=1"
L7_IS_5 = "LOADI vd=7 mode=2 imm=5"
BOTH = ("wormhole", "blackhole")
WORMHOLE, BLACKHOLE = BOTH[:1], BOTH[1:]


def played(setup, five_words):
    return f"{setup}; REPLAY length=5 record=1; {five_words}; REPLAY length=5"


def scheduled_shift(mode):
    return f"SHFT2 vd=12 mode={mode}; LOADI imm=4; CONFIG vd=4; NOP; LOADMACRO; NOP; NOP"


# The chips, the rule, a program that breaks it, and the nearest one that does not.
CASES = [
    (WORMHOLE, "early-read", "MAD vd=1; STORE vd=1", "MAD vd=1; NOP; STORE vd=1"),
    (WORMHOLE, "early-read", "MULI vd=1; MOV vc=1", "MULI vd=1; MOV vc=2 vd=1"),
    (WORMHOLE, "early-read", "LUT vd=4; TRANSP", "LUT vd=4; INCRWC; TRANSP"),
    (WORMHOLE, "early-read", "MAD mode=8; STORE vd=5", "LOADI vd=7 mode=2 imm=4; MAD mode=8; STORE vd=5"),
    (WORMHOLE, "early-read", "SHFT2 vd=1 mode=3; STORE vd=1", "SHFT2 vd=1 mode=5; STORE vd=1"),
    (WORMHOLE, "early-read", "REPLAY length=1 record=1; MAD; REPLAY length=1; STORE", "MAD; NOP; STORE"),
    (BLACKHOLE, "early-read", "MAD vd=1; IADD vd=1", "MAD vd=1; IADD vc=1 vd=1"),
    (BLACKHOLE, "early-read", "MAD vd=1; SHFT vd=1", "MAD vd=1; SHFT vc=1"),
    (BLACKHOLE, "early-read", "MAD vd=1; AND imm=1 vd=2 mode=1", "MAD vd=1; AND imm=1 vd=1 mode=1"),
    (BLACKHOLE, "early-read", "MAD vd=1; OR imm=1 vd=2 mode=1", "MAD vd=1; OR vd=1"),
    (BLACKHOLE, "early-read", "MAD; CONFIG vd=12", "MAD; CONFIG vd=12 mode=1"),
    (BLACKHOLE, "early-read", "MAD vd=1; SWAP vc=1 mode=1", "MAD vd=1; SWAP vc=1"),
    (BLACKHOLE, "early-read", "MAD vd=1; SHFT2 vc=1 mode=3", "MAD vd=1; SHFT2 mode=0"),
    (BLACKHOLE, "early-read", "MAD vd=1; SHFT2 imm=1 mode=5", "MAD vd=1; SHFT2 vc=1 mode=5"),
    (
        BLACKHOLE,
        "early-read",
        f"{L7_IS_5}; LUTFP32 vd=4 mode=10; MOV vc=5",
        f"{L7_IS_5}; LUTFP32 vd=5 mode=10; MOV vc=5",
    ),
    (BLACKHOLE, "early-read", "MAD vd=7; LUTFP32 mode=10", "MAD vd=7; LUTFP32 vd=0xA000 mode=10; MOV vc=5"),
    (BOTH, "early-read", f"{MAD_NOW}; LOADMACRO; NOP; STORE", f"{MAD_NOW}; LOADMACRO; NOP; NOP; STORE"),
    (WORMHOLE, "missing-gap", "SHFT2 vd=1 mode=3; NOT vd=2", "SHFT2 vd=1 mode=3; SHFT2 vd=2 mode=3"),
    (WORMHOLE, "missing-gap", "SHFT2 mode=2; LOADI vd=1", "SHFT2 mode=2; LOADI vd=4"),
    (WORMHOLE, "missing-gap", "SWAP vd=12; IADD", "SWAP vd=12; IADD vd=13"),
    (WORMHOLE, "missing-gap", "SWAP vd=12; CONFIG vd=15 imm=0x100 mode=7", "SWAP vd=12; SETCC"),
    (BOTH, "missing-gap", f"{MAD_SOON}; LOADMACRO; MOV vd=12", f"{MAD_SOON}; LOADMACRO; MOV vd=13"),
    (BOTH, "missing-gap", "CONFIG vd=15 imm=2 mode=1; STORE vd=12", "CONFIG vd=15 imm=2 mode=1; STORE vd=11"),
    (BOTH, "missing-gap", "CONFIG vd=4 mode=1; LOADMACRO", "CONFIG vd=4 mode=1; NOP; LOADMACRO"),
    (BOTH, "missing-gap", "LOADI; CONFIG; MOV vd=13", "LOADI; CONFIG; NOP; MOV vd=13"),
    (BOTH, "missing-gap", f"{SWAP_NOW}; LOADMACRO; NOP; NOT vd=3", f"{SWAP_NOW}; LOADMACRO; NOP; LOAD vd=3"),
    (BOTH, "unit-conflict", f"{SIMPLE_NOW}; LOADMACRO; NOT vd=1", f"{SIMPLE_NOW}; LOADMACRO; MAD vd=1"),
    (BOTH, "unit-conflict", f"{SIMPLE_NOW}; LOADMACRO; LOAD", f"{SIMPLE_NOW}; LOADMACRO; LOAD vd=1"),
    (BOTH, "unit-conflict", f"{SIMPLE_NOW}; LOADMACRO; SHFT2 vd=1 mode=5", f"{SIMPLE_NOW}; LOADMACRO; NOP"),
    (BOTH, "unit-conflict", f"{SWAP_NOW}; LOADMACRO; MAD vd=3", f"{SWAP_NOW}; LOADMACRO; NOP; MAD va=3 vb=3 vc=3 vd=3"),
    (
        BLACKHOLE,
        "unit-conflict",
        played(SIMPLE_LAST, "LOADMACRO vd=1; MAD vd=0; SFP_STOCH_RND vb=0 vc=2 vd=2; MOV vd=3; NOP"),
        played(SIMPLE_LAST, "LOADMACRO vd=1; MAD vd=0; SFP_STOCH_RND vb=3 vc=2 vd=2; MOV vd=3; NOP"),
    ),
    (BOTH, "unfinished-macro", f"{SIMPLE_LATER}; LOADMACRO; NOP; INCRWC", f"{SIMPLE_LATER}; LOADMACRO; NOP; NOP"),
    (BOTH, "TEN-2932", f"{TRACKING}; MOV vd=4", f"{TRACKING}; MOV vd=3; LOAD vd=4; LOADI vd=5; TRANSP; SWAP vc=1"),
    (BOTH, "TEN-2932", f"{TRACKING}; IADD vd=7", f"{TRACKING}; CONFIG vd=15 mode=1; IADD vd=7"),
    (BOTH, "unrecorded-replay", "REPLAY length=1 record=1; NOP; REPLAY length=2", "REPLAY length=1 record=1; NOP"),
    (BOTH, "unfinished-recording", "REPLAY length=2 record=1; NOP", "REPLAY length=2 record=1; NOP; NOP"),
    (BOTH, "stack-overflow", "PUSHC;" * 9 + "POPC;" * 8, "PUSHC;" * 8 + "POPC;" * 8),
    (WORMHOLE, "stack-overflow", "PUSHC;" * 8 + "POPC mode=1;" + "POPC;" * 8, "PUSHC; POPC mode=1; POPC"),
    (BOTH, "stack-underflow", "PUSHC; POPC; POPC", "PUSHC; POPC; COMPC"),
    (BLACKHOLE, "stack-underflow", "PUSHC mode=3", "PUSHC; PUSHC mode=3; POPC"),
    (BOTH, "stack-unbalanced", "PUSHC; PUSHC; POPC", "PUSHC; POPC"),
    (BOTH, "unset-state", "LOAD modifier=2", "SETC16 register=29; SETC16 register=30; LOAD modifier=2"),
    (BOTH, "unset-state", "LOADMACRO", "CONFIG vd=4 mode=1; NOP; LOADMACRO"),
    (BOTH, "operand-overflow", "LUTFP32 vd=0x14", "LUTFP32 vd=4"),
    (BOTH, "operand-overflow", "MAD va=16", "MAD va=15"),
    (BOTH, "operand-overflow", "SETEXP imm=256 mode=1", "SETEXP imm=255 mode=1; DIVP2 imm=-1 mode=1"),
    (BOTH, "operand-overflow", "REPLAY start=32 length=1 record=1; NOP", "REPLAY start=31 length=1 record=1; NOP"),
    (BOTH, "undefined-mode", "LOADI mode=3", "LOADI mode=4"),
    (BOTH, "undefined-mode", "SWAP mode=10", "SWAP mode=9; SWAP mode=1; SWAP mode=1"),
    (BOTH, "undefined-mode", "SHFT2 mode=7", "SHFT2 mode=5"),
    (BOTH, "undefined-mode", "ABS mode=2", "ABS mode=1"),
    (BOTH, "undefined-mode", "CONFIG vd=9 mode=1", "CONFIG vd=11 mode=1"),
    (WORMHOLE, "undefined-mode", "MAD mode=1", "MAD mode=4"),
    (BLACKHOLE, "undefined-mode", "MUL24 vc=10", "MUL24 vc=9; MAD mode=1"),
    (WORMHOLE, "unguaranteed-mode", "SHFT2 vd=9 vc=9 mode=3; NOP; SHFT2 mode=4", "SHFT2 mode=3; NOP; SHFT2 mode=6"),
    (WORMHOLE, "unguaranteed-mode", scheduled_shift(4), scheduled_shift(6)),
    (BLACKHOLE, "unguaranteed-mode", "SHFT2 mode=6", f"SHFT2 mode=4; {scheduled_shift(6)}"),
    (BLACKHOLE, "unguaranteed-mode", "CONFIG vd=15 imm=2 mode=1; NOP; SHFT2 vd=12 mode=6", "SHFT2 vd=12 mode=6"),
    *[
        (BLACKHOLE, "disputed-stall", f"MAD vd=1; {reader}", f"MAD vd=1; NOP; {reader}")
        for reader in ("SETSGN vd=1", "SETEXP vd=1", "SETMAN vd=1", "ARECIP imm=1 mode=1", "LOADI vd=1 mode=8")
    ],
    (BLACKHOLE, "disputed-stall", "MAD vd=1; LOAD vd=1 mode=14", "MAD vd=1; SETSGN vc=1 vd=1"),
    # These hold until the next vector instruction, whatever comes between.
    (WORMHOLE, "missing-gap", "SWAP vd=12; INCRWC; DMANOP; IADD", "SWAP vd=12; INCRWC; NOP; IADD"),
    (WORMHOLE, "missing-gap", "SWAP vd=12; STALLWAIT block=0x100 wait=0x4000; IADD", "SWAP vd=12; NOP"),
    (WORMHOLE, "missing-gap", "SWAP vd=12; INCRWC", "MOV vd=12; INCRWC"),
    (BOTH, "missing-gap", "CONFIG vd=4 mode=1; INCRWC; LOADMACRO", "CONFIG vd=4 mode=1; LOADI; LOADMACRO"),
    (BOTH, "missing-gap", "LOADI; CONFIG; DMANOP; MOV vd=13", "LOADI; CONFIG; DMANOP; MOV; MOV vd=13"),
    (
        BOTH,
        "missing-gap",
        "CONFIG vd=15 imm=2 mode=1; INCRWC; STORE vd=12",
        "CONFIG vd=15 imm=2 mode=1; NOP; STORE vd=12",
    ),
    (WORMHOLE, "macro-options-hang", f"{COUNTING}; LOAD; STORE", f"{COUNTING}; CONFIG vd=8 mode=1; LOAD; STORE"),
    (WORMHOLE, "macro-options-hang", "CONFIG vd=8 imm=0x800 mode=1; STORE", "CONFIG vd=8 imm=0x0ff mode=1; STORE"),
    (WORMHOLE, "macro-options-hang", f"{COUNTING}; LOAD; NOT", f"LOAD; {COUNTING}; MOV vc=9; CONFIG vd=12"),
    (
        WORMHOLE,
        "macro-options-hang",
        f"{SIMPLE_LATER}; LOADMACRO; NOP; NOP; NOP; LOAD; STORE",
        f"{SIMPLE_LATER}; LOADMACRO; LOAD vd=1; NOP; NOP; STORE",
    ),
    (BLACKHOLE, "unfinished-macro", f"{SIMPLE_LATEST}; LOADMACRO; NOP", f"{SIMPLE_LATEST}; LOADMACRO; NOP; NOP"),
]


@pytest.mark.parametrize(("chip", "rule", "bad", "good"), [(chip, *rest) for chips, *rest in CASES for chip in chips])
def test_each_rule_fires_only_when_it_is_broken(run, chip, rule, bad, good):
    broken = {hazard.rule for hazard in run(bad, chip).hazards}
    assert broken - {"idle-core"} == {rule}  # A collision may go otherwise when the core idles.
    assert not run(good, chip).hazards


def test_an_early_read_names_both_lines(run):
    (hazard,) = run("NOP; MAD vd=1; STORE vd=1").hazards
    assert (hazard.word.where, hazard.condition) == ("kernel.h:3", TRUE)
    assert "SFPMAD (kernel.h:2)" in hazard.message


def test_a_hazard_under_predication_depends_on_the_data(run):
    (hazard,) = run(f"{TRACKING}; SETCC vc=1; MOV vd=4").hazards
    inputs = ({}, {var("L1[5]", 32): 1 << 31})
    assert [evaluate(walk([hazard.condition]), given)[hazard.condition] for given in inputs] == [0, 1]


def test_an_overflow_that_the_front_end_saw_is_reported_once(run):
    machine = run("")
    machine.run([Word(0x8F00_0000, overflow="too wide")] * 2)
    assert [(hazard.rule, hazard.message) for hazard in machine.hazards] == [("operand-overflow", "too wide")]


def test_an_undefined_result_is_arbitrary(run):
    assert run("LOADI mode=3").data()["L0"][0].name.startswith("undefined")


def test_the_copy_of_a_look_ups_mode_is_no_part_of_its_destination(run):
    plain, mirrored = (run(f"LUTFP32 vd={vd} mode=2", "blackhole").data()["L7"] for vd in (7, 0x2007))
    assert plain == mirrored != run("", "blackhole").data()["L7"]


def test_the_dst_stack_pointer_is_not_modelled(run):
    with pytest.raises(UnsupportedError, match="stack pointer"):
        run("SETRWC a=2 mask=16", "blackhole")
