"""Load macros must hold however long the core idles between its words."""

import itertools
import random

import pytest

from verifier.base.errors import UnsupportedError
from verifier.chip.loading import load_chip
from verifier.machine import idling, pipeline
from verifier.machine.machine import Machine

CHIP = load_chip("blackhole")
CYCLES, INSTRUCTIONS = 0x004, 0xF04  # What the delays count.


def macro(options, *, simple=0, mad=0, store=0):
    """Template 0 inverts and template 1 doubles."""
    halves = f"LOADI mode=2 imm={mad << 8 | simple}; LOADI mode=8 imm={store << 8}"
    return f"NOT vd=12; MULI vd=13 imm=0x4000; {halves}; CONFIG vd=4; CONFIG vd=8 imm={options} mode=1; NOP"


def after(delay, choice):
    return delay << 3 | choice


def recorded(text):
    return f"REPLAY length={text.count(';') + 1} record=1; {text}"


def faults(run, text, chip="blackhole"):
    hazards = run(text, chip).hazards
    assert {hazard.rule for hazard in hazards} <= {"idle-core"}
    return [hazard.message for hazard in hazards]


BODY = "LOADMACRO; NOT; NOP"  # The macro stores what the plain instruction has made of its load.


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_a_store_that_counts_cycles_overtakes_a_late_instruction(run, chip):
    assert not faults(run, f"{macro(INSTRUCTIONS, store=after(1, 3))}; {BODY}", chip)
    (fault,) = faults(run, f"{macro(CYCLES, store=after(1, 3))}; {BODY}", chip)
    assert fault == "if the core idles for 1 cycle(s) before kernel.h:9, its SFPSTORE stores other values"


def test_a_fault_that_needs_a_long_pause_is_found(run):
    (fault,) = faults(run, f"{macro(CYCLES, store=after(7, 3))}; {BODY}; NOP; NOP")
    assert "7 cycle(s)" in fault


def test_work_that_counts_instructions_stops_counting_once_it_has_run(run):
    """Only the simple unit counts instructions, so the store then runs on by itself."""
    text = f"{macro(0x104, simple=after(1, 4), store=after(3, 3))}; LOADMACRO; NOP; NOP; NOT; NOP"
    assert faults(run, text)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        (f"{recorded(BODY)}; REPLAY length=3", True),
        (f"{recorded(BODY)}; REPLAY length=1; REPLAY start=1 length=2", False),
        (f"{recorded(BODY)}; REPLAY length=1; NOT; NOP", False),
        (f"REPLAY length=3 record=1 execute=1; {BODY}", False),  # The core sends these one by one.
        (f"{recorded('LOADMACRO; INCRWC; NOT')}; REPLAY length=3", True),
        (f"{recorded('LOADMACRO; DMANOP; NOT')}; REPLAY length=3", False),  # It shares its unit with other threads.
        (f"{recorded('LOADMACRO; STALLWAIT block=0x100 wait=8; NOT')}; REPLAY length=3", False),
        (f"{recorded('LOADMACRO; MAD vd=3 mode=4; NOT')}; REPLAY length=3", False),  # The interlock may stall it.
    ],
)
def test_a_playback_has_no_gaps_but_may_start_late(run, text, holds):
    assert (not faults(run, f"{macro(CYCLES, store=after(2, 3))}; LOADI vd=7 mode=2; {text}")) == holds


def test_two_playbacks_of_one_line_can_be_apart(assemble):
    body = "NOT; LOADI vd=1; LOADI vd=3; INCRWC d=4; LOADI vd=2; LOADMACRO"
    setup = f"{macro(CYCLES, store=after(1, 3))}; {recorded(body)}"
    *words, play = assemble(CHIP, f"{setup}; REPLAY length=6")
    machine = Machine(CHIP, 32)
    machine.run([*words, play, play])
    assert any("stores other values" in hazard.message for hazard in machine.hazards)


def test_a_register_that_a_later_call_may_read_must_not_depend_on_timing(run):
    (fault,) = faults(run, f"{macro(CYCLES, simple=after(2, 4))}; LOADMACRO; LOADI vd=1; MAD vc=0 vd=2; NOP; NOP")
    assert "leaves other values in L2" in fault


def test_a_value_that_is_dropped_may_depend_on_timing(run):
    text = "LOADMACRO; LOADI vd=1; MAD vc=0 vd=2; NOP; NOP; LOADI vd=2"
    assert not faults(run, f"{macro(CYCLES, simple=after(2, 4))}; {text}")


def test_two_stores_to_one_cell_keep_their_order(run):
    text = f"{macro(CYCLES, store=after(3, 3))}; LOADMACRO; STORE vd=1 mode=4; NOP; NOP; NOP"
    assert any("stores other values" in fault for fault in faults(run, text))


def test_idling_can_take_away_a_stall_that_made_a_gap(run, tmp_path):
    (tmp_path / "slow.toml").write_text('based_on = "blackhole"\nlatencies = { SFPMAD = 3, SFPMUL = 2 }')
    (fault,) = faults(run, "MAD vd=1; MUL va=2 vb=2 vc=2 vd=3; IADD vc=1 vd=3", load_chip(tmp_path / "slow.toml"))
    assert "SFPIADD reads L3 before" in fault


def test_a_search_that_is_cut_short_proves_nothing(run, monkeypatch):
    text = f"{macro(CYCLES, store=after(3, 3))}; LOADMACRO; LOADMACRO vd=1 address=4; NOP; NOP; NOP"
    assert not faults(run, text)
    monkeypatch.setattr(idling, "MOST_STATES", 2)
    with pytest.raises(UnsupportedError, match="more than 2 states"):
        run(text, "blackhole")


def random_kernel(seed):
    choose = random.Random(seed).choice
    delays = [choose([0, 1, 2]) for _ in range(3)]
    simple, mad, store = (choose([0, after(delay, choice)]) for delay, choice in zip(delays, (4, 5, 3), strict=True))
    setup = macro(choose([0x004, 0x004, 0x104, 0x804, 0xF04]), simple=simple, mad=mad, store=store)
    words = ["LOADMACRO vd=1 address=4", "LOADI", "NOT vd=1", "MULI imm=0x4000", "STORE address=8", "NOP", "SWAP vc=1"]
    return f"{setup}; LOADMACRO", choose(words), choose(words), "NOP; NOP; NOP"


def test_the_search_agrees_with_trying_each_pattern(assemble, monkeypatch):
    """An INCRWC by 0 is an idle cycle. Here no work lasts longer than four of them."""
    idle = assemble(CHIP, "INCRWC")

    def outcome(start, pieces, pauses):
        machine = Machine(CHIP, 32)
        paused = [idle * count + piece for piece, count in zip(pieces, pauses, strict=True)]
        machine.run(itertools.chain(start, *paused))
        return machine.hazards, machine.dst.cells(), machine.data()

    verdicts = []
    for seed in range(40):
        start, *pieces = (assemble(CHIP, text) for text in random_kernel(seed))
        hazards, *steady = outcome(start, pieces, (0, 0, 0))
        if any(hazard.rule != "idle-core" for hazard in hazards):
            continue
        with monkeypatch.context() as patch:
            patch.setattr(pipeline, "faults_when_idling", lambda *_: [])
            patterns = itertools.product(range(5), range(5), range(2))
            holds = all(list(outcome(start, pieces, pauses)) == [[], *steady] for pauses in patterns)
        assert holds == (not hazards), seed
        verdicts.append(holds)
    assert min(verdicts.count(True), verdicts.count(False)) >= 5
