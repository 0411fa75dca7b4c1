"""The waits between units, on a Dst of 16 bits."""

import pytest

WAITS = {"wormhole": (0x80, 0x4000), "blackhole": (0x10, 0x800)}  # For the matrix unit, and the vector unit.
POOL = "GMPOOL mode=1 modifier={stay} address=16"
STORING = "LOADI imm=0x300; CONFIG vd=4; CONFIG vd=8 mode=1 imm=0x10; NOP"
HALF = "SETDMAREG half=0; SETDMAREG half=1"
PACKER = f"{HALF}; WRCFG register=16; WRCFG register=20; WRCFG register=24; SETADCXX counters=4 last=15"
PACK = "SETADC counters=4 dimension=1 value=16; PACR modifier=0 packers=1"
PACKED = f"{PACKER}; {PACK}"


def rules(run, text, chip, bits=16):
    matrix, vector = WAITS[chip]
    text = text.format(matrix=matrix, vector=vector, stay=3 if chip == "wormhole" else 7)
    return {hazard.rule for hazard in run(text, chip, bits).hazards}


@pytest.mark.parametrize("chip", WAITS)
@pytest.mark.parametrize(
    ("after", "is_ready"),
    [
        ("LOAD address=16", False),
        ("NOP; INCRWC; LOAD address=18", False),
        ("NOP; INCRWC; DMANOP; LOAD address=16", True),
        ("LOAD address=20", False),  # The same block of eight rows.
        ("LOAD address=24; LOAD address=12", True),
        ("LOAD mode=4 address=8", False),  # Rows 16 and 24 of the 16-bit view.
        ("LOAD mode=4 address=16", True),
        ("STORE address=16", False),
        ("GMPOOL mode=1 modifier={stay} address=32; LOAD address=16", False),
        ("REPLAY length=2 record=1; NOP; NOP; LOAD address=16", False),  # Recorded words do not run.
        ("REPLAY length=2 record=1; NOP; NOP; REPLAY length=2; LOAD address=16", False),
        ("STALLWAIT block=0x100 wait={matrix}; LOAD address=16", True),
        ("STALLWAIT block=0x40 wait={matrix}; LOAD address=16", False),
        ("STALLWAIT block=0x40 wait={matrix}; INCRWC; LOAD address=16", True),
        ("STALLWAIT block=0x100 wait={vector}; LOAD address=16", False),
        ("STALLWAIT block=0x100 wait={matrix}; GMPOOL mode=1 modifier={stay}; LOAD", False),
        ("LOADMACRO address=16", False),
    ],
)
def test_the_vector_unit_waits_for_the_matrix_unit(run, chip, after, is_ready):
    no_work = "CONFIG vd=4 mode=1; NOP"
    assert rules(run, f"{no_work}; {POOL}; {after}", chip) == (set() if is_ready else {"dst-not-ready"})


@pytest.mark.parametrize("chip", WAITS)
@pytest.mark.parametrize(
    ("after", "is_ready"),
    [
        *[("NOP;" * gap + "LOAD vd=1", gap > 4) for gap in range(6)],
        ("NOP; LOADMACRO vd=1", False),
        ("NOP; LOAD vd=1 address=2; LOAD vd=1 address=4", True),
        ("NOP; MOVD2A mode=2 modifier={stay}", False),
        ("STALLWAIT block=0x100 wait={vector}; LOAD vd=1", True),
    ],
)
def test_a_load_waits_for_the_store_of_a_macro(run, chip, after, is_ready):
    found = rules(run, f"{STORING}; LOADMACRO; {after}", chip)
    assert found - {"idle-core"} == (set() if is_ready else {"dst-not-ready"})


@pytest.mark.parametrize(
    ("chip", "load", "is_ready"),
    [("blackhole", "LOADMACRO", True), ("blackhole", "LOAD", False), ("wormhole", "LOADMACRO", False)],
)
def test_only_the_reload_that_silicon_has_run_may_come_sooner(run, chip, load, is_ready):
    found = rules(run, f"{STORING}; LOADMACRO; NOP; {load} vd=1", chip, bits=32)
    assert found == (set() if is_ready else {"dst-not-ready"})


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (f"{PACKED}; STORE address=16", "missing-wait"),
        (f"{PACKED}; {POOL}", "missing-wait"),
        (f"{PACKED}; WRCFG register=20", "missing-wait"),
        (f"{STORING}; {PACKED}; LOADMACRO address=16", "missing-wait"),
        (f"{PACKED}; STALLWAIT block=0x40 wait=8; STORE address=16", "missing-wait"),
        (f"{PACKED}; STALLWAIT block=0x100 wait=0x80; STORE address=16", "missing-wait"),
        (f"{PACKED}; STALLWAIT block=0x100 wait=8; {PACK}; STORE address=16", "missing-wait"),
        (f"{PACKED}; STALLWAIT block=0x100 wait=8; STORE address=16", None),
        (f"{PACKED}; STALLWAIT; {POOL}", None),
        (f"{PACKED}; STORE address=20", None),
        (f"{PACKED}; STALLWAIT block=0x80 wait=8; WRCFG register=20; PACR modifier=0 packers=1", "missing-gap"),
        (f"{PACKED}; STALLWAIT block=0x80 wait=8; WRCFG register=20; NOP; PACR modifier=0 packers=1", None),
    ],
)
def test_nothing_changes_under_the_packer(run, text, rule):
    assert rules(run, text, "wormhole") == ({rule} if rule else set())


@pytest.mark.parametrize(("wait", "hazards"), [("", ["missing-wait"]), ("; STALLWAIT block=0x100 wait=8; NOP", [])])
def test_a_chunk_must_not_end_while_the_packer_reads(run, assemble, wait, hazards):
    machine = run(PACKER, bits=16)
    machine.begin_call(shares_dst=True)
    machine.run(assemble("wormhole", PACK + wait + "; STORE address=32 modifier=3"))
    assert [hazard.rule for hazard in machine.hazards] == hazards


def test_a_hang_under_an_earlier_kernels_options_names_them_as_inherited(run, assemble):
    machine = run("CONFIG vd=8 imm=0x100 mode=1")
    machine.begin_kernel()
    machine.begin_call()
    machine.run(assemble("wormhole", "LOAD; STORE"))
    assert [hazard.rule for hazard in machine.hazards] == ["macro-options-hang"]
    assert machine.inherited["macro options"].where == "kernel.h:2"
