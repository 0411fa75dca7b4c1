"""Races, deadlocks and unset state, each made by one change to a sound kernel."""

import pytest

from verifier.base.errors import UnsupportedError
from verifier.chip.loading import load_chip
from verifier.machine.core.core import Core
from verifier.machine.core.description import describe

VECTOR_LOAD = "SFPLOAD mode=2 address=8"
SEMAPHORE_3 = 0xFFE8002C


def racing(outcome):
    """The labels of each pair of lines, or the outside kernel in place of one."""

    def name(site):
        return site.thread if site.thread in ("reader", "writer") else (site.via or site.stack)[0].text

    return [{name(race.first), name(race.second)} for race in outcome.races]


def assert_sound(outcome):
    assert (outcome.races, outcome.unfinished, outcome.hazards) == ([], [], [])


def test_the_copy_is_sound_from_unset_state(kernel):
    outcome = kernel(pages=3).run()
    assert_sound(outcome)
    assert (outcome.pushed, outcome.popped) == ({0: 3, 16: 3}, {0: 3, 16: 0})
    assert not any("position" in name for name in outcome.left_changed)
    assert len(outcome.written) == 3 * 512 // 16
    assert {(site.thread, site.action, site.via[0].text) for site in outcome.written.values()} == {
        ("pack", "PACR", "pack")
    }


@pytest.mark.parametrize(
    ("changes", "pair"),
    [
        ({"wait": ""}, {"math", "pack"}),
        ({"acquire": ""}, {"math", "pack"}),
        ({"computed": ""}, {"math", "pack"}),
        ({"computed": "STALLWAIT block=sync wait=vector"}, {"math", "pack"}),
        ({"computed": "STALLWAIT block=matrix wait=matrix"}, {"math", "pack"}),
        ({"wait": "SEMWAIT block=sync semaphores=2 while_zero=1"}, {"math", "pack"}),
        ({"packed": ""}, {"pack", "clear"}),
        ({"clear": "", "release": "...; ZEROACC mode=3"}, {"release", "math"}),
        ({"wait front": ""}, {"reader", "unpack"}),
        ({"wait front": "wait pushed 0 1"}, {"reader", "unpack"}),
        ({"reserve": ""}, {"writer", "pack"}),
        ({"reserve": "wait popped 16 -1"}, {"writer", "pack"}),
        ({"reserve": "", "pack": "...; wait popped 16 {free}"}, {"writer", "pack"}),
        ({"unpacked": ""}, {"reader", "unpack"}),
        ({"push": "", "pack address": "...; count pushed 16 {done}"}, {"writer", "pack"}),
        ({"pack": "...; set relu_mode=1; set relu_mode=0"}, {"pack"}),
        ({"unpack": "...; set unpack_in_format=INT16 unpack_in_format=BF16"}, {"unpack"}),
        ({"math setup": "...; set relu_mode=1"}, {"math setup", ""}),
        ({"unpack address": "store unpack_address={input}"}, {"unpack address", "unpack"}),
        ({"pack address": "store pack_address={output}; sync_macros"}, {"pack address", "pack"}),
        ({"pack": "...; macro 1 1; macro 1 16"}, {"pack"}),
        ({"math": f"MOVA2D mode=2 address=8; NOP; SETRWC release=1; {VECTOR_LOAD}"}, {"math"}),
        ({"math": "SETRWC release=1"}, {"math", "unpack"}),
        ({"unpack": "...; SEMPOST semaphores=8", "commit": "...; SEMGET semaphores=8"}, {"unpack", "commit"}),
    ],
)
def test_a_race_names_both_lines(kernel, changes, pair):
    assert pair in racing(kernel(changes).run())


@pytest.mark.parametrize(
    "changes",
    [
        {"pack": "...; set relu_mode=0"},  # The value that it has.
        {"pack": "...; set pack_address=0"},  # Taken at the gate.
        {"pack": "...; STALLWAIT block=configuration wait=packer_0; set relu_mode=1; set relu_mode=0"},
        {"pack": "...; sync_macros; macro 1 1; macro 1 16"},
        {"pack address": "sync; store pack_address={output}; STALLWAIT block=packer wait=stores"},
        {"math setup": "...; set relu_mode=0"},
        {"math": f"MOVA2D mode=2 address=8; NOP; NOP; SETRWC release=1; {VECTOR_LOAD}"},
        {"math": f"...; STALLWAIT block=vector wait=matrix; {VECTOR_LOAD}"},
    ],
)
def test_ordered_work_raises_no_alarm(kernel, changes):
    assert_sound(kernel(changes).run())


@pytest.mark.parametrize(
    ("sender", "receiver", "is_ordered"),
    [
        ("sync; Store 0xFFEC3000 7", "Load 0xFFEC2000 7", True),
        ("Store 0xFFEC3000 7", "Load 0xFFEC2000 7", False),
        ("SEMPOST semaphores=8", f"Wait {SEMAPHORE_3} 1 15; Store {SEMAPHORE_3} 1", True),
        ("ATRELM", "ATGETM; ATRELM", False),
    ],
)
def test_what_orders_a_setting_of_another_thread(kernel, sender, receiver, is_ordered):
    changes = {"math setup": f"...; ATGETM; set relu_mode=1; ATRELM; {sender}", "masks": f"...; {receiver}"}
    changes["pack setup"] = "...; set relu_mode=0"
    races = racing(kernel(changes).run())
    assert ({"math setup", "pack setup"} not in races) == is_ordered


@pytest.mark.parametrize(
    ("changes", "deadlocked", "message"),
    [
        ({"commit": ""}, True, "SEMWAIT of the pack thread (pack.cpp:1) waits for ever for semaphore 1 to rise to 1"),
        ({"wait front": "wait pushed 0 3"}, True, "pushed into buffer 0, which is 2, to be from 3"),
        ({"unpack": "UNPACR multi_context=1"}, True, "MOVA2D of the math thread (math.cpp:2) waits for ever for SrcA"),
        ({"push": "...; Load 0xFFEC1000 0"}, True, "a value in its mailbox"),
        ({"commit": "...; own fidelity_base=1"}, False, "leaves the math thread's fidelity base 0 changed"),
        ({"pop": "...; set unpack_offset.0=1"}, False, "leaves the unpack offset 0 in configuration register"),
        ({"push": "count pushed 16 1"}, False, "writes page 1 of buffer 16, which is never pushed"),
        ({"pack setup": "macro 7 PACR packers=1 modifier=1"}, False, "leaves the packer output open"),
        ({"pack setup": "...; SEMPOST semaphores=8"}, False, "raises semaphore 3, which is never lowered"),
        ({"unpack setup": "...; UNPACR unpacker=1 multi_context=1 give=1"}, False, "never hands it back"),
    ],
)
def test_what_does_not_terminate(kernel, changes, deadlocked, message):
    outcome = kernel(changes).run()
    assert outcome.deadlocked == deadlocked
    assert any(message in each.message for each in outcome.unfinished)


def test_a_wait_that_blocks_nothing_on_the_way_is_no_deadlock(kernel):
    slip = "SEMWAIT block=vector semaphores=8 while_zero=1; SEMINIT semaphores=8 value=1; SFPNOP; SEMGET semaphores=8"
    assert not kernel({"math setup": f"...; {slip}"}).run().deadlocked


@pytest.mark.parametrize(
    ("label", "what"),
    [
        ("unpack formats", "UNPACR uses the unpack in format 0 in configuration register"),
        ("unpack span", "UNPACR uses unpacker 0 X of channel 0"),
        ("semaphore", "SEMWAIT uses the maximum of semaphore 1"),
        ("modifier", "MOVA2D uses address modifier 0"),
        ("masks", "PACR uses the edge mask 0"),
        ("macro", "MOP uses word 0 of its configuration"),
    ],
)
def test_state_that_nothing_has_set(kernel, label, what):
    hazards = [hazard for _, hazard in kernel({label: ""}).run().hazards]
    assert any(hazard.rule == "unset-state" and hazard.message.startswith(what) for hazard in hazards)


def test_each_unmodelled_instruction_is_refused_by_name(kernel, chip):
    for name, opcode in describe(chip).unmodelled.items():
        with pytest.raises(UnsupportedError, match=f"{name} is not modelled$"):
            kernel({"math": f"word {opcode << 24}"}, pages=1).run()


def test_debug_bit_11_rules_out_16_bit_accesses_until_it_is_cleared(kernel):
    on, off = "Store 0xFFB12068 0x800", "Store 0xFFB12068 0"
    with pytest.raises(UnsupportedError, match="MOVA2D is not modelled for 16 bits of Dst while debug bit 11 is set"):
        kernel({"math setup": f"...; {on}"}).run()
    assert kernel({"math setup": f"...; {on}; {off}; sync"}).run().races == []
    assert kernel({"math setup": f"...; {on}"}, given="FP32", held="TF32", wanted="FP32", wide=True).run().races == []


def test_a_configuration_write_needs_a_cycle(kernel, chip):
    register = describe(chip).fields["pack_address"][0].register
    write = f"SETDMAREG half=4 low=0x3000; WRCFG scalar=2 register={register}"
    for gap, rules in (("", ["missing-gap"]), ("; NOP", [])):
        assert [hazard.rule for _, hazard in kernel({"pack address": write + gap}, pages=1).run().hazards] == rules


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"math": "word 0x29000000"}, "math.cpp:2: DOTPV is not modelled"),
        ({"math": "word 0xEE000000"}, r"opcode 0xee\) is not modelled"),
        ({"unpack": "word 0x420000C4"}, "UNPACR is not modelled with the bits 0x4 set"),
        ({"unpack": "UNPACR give=1"}, "UNPACR is not modelled with the operand multi_context = 0"),
        ({"math": "RMWCIB0 mask=1 value=1 register=1"}, "RMWCIB0 sets bits 0x1 of configuration register 1"),
        ({"math": "SETC16 register=4 value=1"}, "SETC16 sets bits 0x1 of thread register 4"),
        ({"math": "Store 0xFFB12068 1"}, "a store uses the address 0xffb12068"),
        ({"unpack formats": "set unpack_in_format=FP8 unpack_out_format=FP8"}, "UNPACR is not modelled from FP8"),
        ({"masks": "...; set pack_out_format=INT8"}, "PACR is not modelled from 16 bits through BF16 to INT8"),
        ({"acquire": "ATGETM; ..."}, "while it holds a mutex"),
    ],
)
def test_all_else_is_unsupported_by_name(kernel, changes, message):
    with pytest.raises(UnsupportedError, match=message):
        kernel(changes).run()


def test_grayskull_has_no_whole_core():
    with pytest.raises(UnsupportedError, match="grayskull has no model of the whole core"):
        Core(load_chip("grayskull"))
