"""A folded run gives what a plain one does, for every instruction and mode."""

import zlib
from contextlib import suppress
from random import Random

import pytest

from tests.machine.test_backends_agree import random_word
from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.chip.loading import load_chip
from verifier.machine.columns import real_steps, run_folded
from verifier.machine.machine import Machine
from verifier.machine.sfpu.config import MACRO_SETTINGS, TEMPLATES
from verifier.machine.state import FLAGS, LANE_CONFIG
from verifier.terms import const, evaluate, var, walk
from verifier.terms.digest import digest
from verifier.terms.inlining import ColumnFunction, inline

CHIPS = {name: load_chip(name) for name in ("wormhole", "blackhole", "grayskull")}


def entry(chip, random):
    """Its lanes differ: some are constants, and any may be turned off."""
    machine = Machine(chip, random.choice([16, 32]) if "dst32" in chip.features else 16)
    machine.state.settings |= {name: random.getrandbits(32) for name in MACRO_SETTINGS}
    machine.state.settings |= {name: random_word(chip, random).bits for name in TEMPLATES}
    machine.set_data("L1", [random.choice([lane, lane.like(5)]) for lane in machine.data()["L1"]])
    if random.getrandbits(1):
        machine.set_data(FLAGS, [var(f"flag {lane}", 1) for lane in range(chip.lanes)])
    return machine


def values(terms):
    """For one input, in which no two variables are alike."""
    order = walk(inline(terms))
    found = evaluate(order, {term: zlib.crc32(term.name.encode()) % (1 << term.width) for term in order if term.name})
    return [found[term] for term in inline(terms)]


def outcome(machine):
    cells, hazards = machine.dst.cells(), machine.hazards
    steps = [t for step in real_steps(machine.steps) for terms in step.writes.values() for t in terms]
    data = [term for terms in machine.data().values() for term in terms]
    terms = [*data, *(cells[at] for at in sorted(cells)), *(hazard.condition for hazard in hazards), *steps]
    uses = list(machine.inherited.items()), machine.features_used, machine.movable
    return values(terms), sorted(cells), [hazard.message for hazard in hazards], machine.control(), machine.cost, uses


def stays_folded(start, *streams):
    plain, folded = start.fork(), start.fork()
    for stream in streams:
        plain.run(stream)
        run_folded(folded, stream)
    assert outcome(folded) == outcome(plain)
    return all(step.columns for step in folded.steps)


@pytest.mark.evidence
@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_each_instruction_in_each_mode(chip):
    random, folded = Random(0), []
    for name, encoding in chip.instructions.items():
        for mode in range(16 if name.startswith("SFP") and "mode" in encoding.fields else 1):
            word = Word(encoding.encode(*[mode if key == "mode" else random.randrange(4) for key in encoding.fields]))
            with suppress(UnsupportedError):
                folded.append(stays_folded(entry(chip, random), (word,)))
    assert 0.6 < sum(folded) / len(folded) < 1


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
def test_one_run_after_another(chip):
    random, folded = Random(1), []
    for _ in range(12):
        start, streams = entry(chip, random), [(), ()]
        trial = start.fork()
        for number in (0, 1):
            for word in [random_word(chip, random) for _ in range(5)]:
                with suppress(UnsupportedError):
                    trial.fork().run((*streams[number], word))
                    streams[number] += (word,)
            trial.run(streams[number])
        folded.append(stays_folded(start, *streams))
    assert any(folded)


def test_a_hazard_in_one_column_is_not_taken_for_all(assemble):
    start = Machine(CHIPS["wormhole"], 32)
    assert not stays_folded(start, assemble("wormhole", "CONFIG vd=15 imm=4 mode=1; SETCC vc=1; MOV vd=4"))


def test_a_tiles_columns_share_their_functions(assemble):
    machine = Machine(CHIPS["wormhole"], 32)
    run_folded(machine, assemble("wormhole", "LOAD mode=4; NOT; STORE mode=4"))
    cells = machine.dst.cells()
    assert len({cell.op for cell in cells.values()}) == 4
    assert inline(list(cells.values())) == [~var(f"dst[{row}][{column}]", 32) for row, column in cells]


def test_column_functions_of_other_work_have_other_digests():
    place, value = var("place", 8), var("value", 8)
    assert len({digest([ColumnFunction([place], body).of([value])], {}) for body in (~place, place + 1)}) == 2


def test_a_run_is_recalled_only_from_the_same_situation(assemble):
    text = "LOAD vd=0 mode=2 modifier=3; MAD va=0 vb=1 vc=2 vd=3; MOV vc=3 vd=4; STORE vd=4 mode=2 modifier=3"
    stream = tuple(assemble("wormhole", text))
    changes = [
        lambda machine: None,
        lambda machine: None,
        lambda machine: machine.dst.write(0, 0, const(0x3F80, 16)),
        lambda machine: machine.set_data("L1", [const(0, 32)] * 32),
        lambda machine: machine.state.settings.update({LANE_CONFIG: (1 << 12,) * 32}),
        lambda machine: machine.begin_call(1),
        lambda machine: run_folded(machine, stream),
    ]
    for number, change in enumerate(changes):
        start = Machine(CHIPS["wormhole"], 16, prefix=f"{number} ")
        start.begin_call()
        change(start)
        assert stays_folded(start, stream, stream)


def test_a_watcher_sees_a_run_that_was_made_before(assemble):
    seen, machine = [], Machine(CHIPS["wormhole"], 16)
    machine.after_execute = lambda op: seen.append(op.name)
    for _ in range(2):
        run_folded(machine.fork(), tuple(assemble("wormhole", "NOP")))
    assert seen == ["SFPNOP"] * 2


def test_the_situation_covers_all_that_a_machine_holds():
    """A new field belongs in `situation`, and in `catch_up_with` if a run can change it."""
    machine = Machine(CHIPS["wormhole"], 16)
    assert [len(vars(part)) for part in (machine, machine.state, machine.dst)] == [16, 12, 9]
