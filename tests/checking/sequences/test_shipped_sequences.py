"""The sequences under kernels/sequences, from their C++."""

import pytest

from verifier.base.paths import ARCH
from verifier.chip.loading import load_chip
from verifier.frontend import Build, build_program
from verifier.machine.machine import Machine
from verifier.machine.units.lone import POSITION

pytestmark = pytest.mark.evidence
FOLDER = ARCH.parent / "kernels" / "sequences"
TWO, THREE = {"wormhole", "blackhole"}, {"wormhole", "blackhole", "grayskull"}


def leak(result):
    """The message and the source text of the line that left the state, then of the line that read it."""
    left, read = result["counterexample"]["faults"]
    return left["message"], left["location"]["text"], read["message"], read["location"]["text"]


@pytest.mark.slow
def test_each_fault_is_found_and_each_mended_twin_is_proved(cli):
    outcome = cli("check", FOLDER, "--cases", 64)
    assert outcome.status == 0
    chips = {}
    for result in outcome.results(property="isolated"):
        chips.setdefault((result["kernel"], result["verdict"]), set()).add(result["chip"])
    assert chips == {
        ("pool_then_reduce", "refuted"): THREE,
        ("pool_then_reduce_workaround", "proved"): THREE,
        ("pool_then_reduce_fixed", "proved"): THREE,
        ("arg_max_then_clamp", "refuted"): TWO,
        ("arg_max_then_clamp_fixed", "proved"): TWO,
        ("halve_then_subtract", "refuted"): TWO,
        ("halve_then_subtract_fixed", "proved"): TWO,
    }

    packer = outcome.result("isolated", kernel="pool_then_reduce", chip="grayskull")
    left, left_text, read, read_text = leak(packer)
    assert left.startswith("stick_pool leaves packer position counter at 2 (after reset: 0)")
    assert ("pack_untilize" in left, "reduce >" in read, "PACR" in left_text, "PACR" in read_text) == (True,) * 4
    assert packer["counterexample"]["actual"]["bits"] == "0x0000"

    left, left_text, _, read_text = leak(outcome.result("isolated", kernel="arg_max_then_clamp", chip="blackhole"))
    assert "lane configuration at 4" in left
    assert ("SFPCONFIG(0x4" in left_text, "SFPSWAP(0, 1, 0, 1)" in read_text) == (True, True)

    left, left_text, _, read_text = leak(outcome.result("isolated", kernel="halve_then_subtract", chip="wormhole"))
    assert left == "halve leaves L11 at 0x3f000000 (after reset: 0xbf800000)"
    assert ("SFPCONFIG" in left_text, "LCONST_neg1" in read_text) == (True, True)

    def state(kernel, field):
        return outcome.result("hazard-free", kernel=kernel, chip="wormhole").get(field, [])

    assert (state("arg_max", "leaves"), state("arg_max_tidy", "leaves")) == (["lane configuration"], [])
    assert (state("halve", "leaves"), state("halve_tidy", "leaves")) == (["L11"], [])
    assert ("L11" in state("subtract", "inherits"), "L11" in state("halve", "inherits")) == (True, False)
    assert (POSITION in state("stick_pool", "leaves"), POSITION in state("stick_pool_fixed", "leaves")) == (True, False)
    assert POSITION in state("face_reduce", "inherits")


@pytest.mark.parametrize(("chip", "tiles", "faces"), [("wormhole", 1, 2), ("wormhole", 3, 1), ("grayskull", 2, 2)])
def test_the_position_is_sticks_times_tiles_times_faces(chip, tiles, faces):
    chip = load_chip(chip)
    call = f"pool<{tiles}, {faces}>();"
    program = build_program(
        Build(origin="", folder=str(FOLDER), source="pool.h", init="pool_init(16);", call=call), chip
    )
    machine = Machine(chip, 16)
    machine.run(program.init)
    for sticks in range(1, 18):
        machine.dst.forget("")
        machine.run(program.calls[0])
        assert machine.state.settings[POSITION] == sticks * tiles * faces % 16


def test_the_workaround_fails_for_one_face_and_an_odd_number_of_sticks(cli, project):
    project(
        {
            "verify.toml": f"""
            [defaults]
            chips = ["wormhole"]
            includes = ['{FOLDER}']
            source = "pool.h"
            init = "pool_init(16);"
            [kernel]
            one_stick.call = "pool<8, 1>();"
            two_sticks.call = "pool<8, 1>(); pool<8, 1>();"
            reduce = {{ source = "reduce.h", init = "reduce_init();", call = "reduce();" }}
            [sequence]
            odd.kernels = ["one_stick", "reduce"]
            even.kernels = ["two_sticks", "reduce"]
            """
        }
    )
    outcome = cli("check", "-k", "odd", "-k", "even")
    assert (outcome.status, outcome.verdicts(kernel="even")) == (1, {"isolated": "proved"})
    assert "counter at 8" in leak(outcome.result("isolated", kernel="odd"))[0]


def test_equivalence_covers_what_is_packed(cli, project):
    project(
        {
            "verify.toml": f"""
            [defaults]
            chips = ["wormhole"]
            source = '{FOLDER / "units.h"}'
            init = "units::set_up(1, 1);"
            [kernel]
            a.call = "units::pack_row(0, true);"
            b = {{ call = "units::pack_row(1, true);", equivalent_to = "a" }}
            """
        }
    )
    parts = cli("check", "-k", "b").result("equivalent")["parts"]
    assert [(part["name"], part["verdict"]) for part in parts] == [("packed row 0", "refuted")]
