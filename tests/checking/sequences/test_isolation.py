"""`isolated` on small instruction streams."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from verifier.base.options import Options
from verifier.base.program import Program
from verifier.checking.job import Output, Subject
from verifier.chip.loading import load_chip
from verifier.frontend import Build
from verifier.machine.machine import Machine
from verifier.run.sequence_jobs import SequenceJob
from verifier.terms import const

CHIP = load_chip("wormhole")
SET_L11 = "LOADI imm=0x4000; CONFIG vd=11"
USE_L11 = "STORE vd=11"
COPY = "LOAD; STORE address=4"
TRACKING = "CONFIG imm=4 vd=15 mode=1"
NO_TRACKING = "CONFIG vd=15 mode=1; NOP"


@pytest.fixture(scope="module")
def check(assemble):
    def subject(name, kernel):
        """A call, or a dict that may also have an init, one call for each chunk, outputs, and an `other_half`."""
        kernel = {"calls": [kernel]} if isinstance(kernel, str) else kernel
        calls = tuple(tuple(assemble(CHIP, call)) for call in kernel["calls"])
        program = Program(tuple(assemble(CHIP, kernel.get("init", ""))), calls, tuple(range(len(calls))))
        if "other_half" in kernel:
            program = replace(program, other_half=Program((), (tuple(assemble(CHIP, kernel["other_half"])),)))
        repeats = len(calls) if len(calls) > 1 else 4096
        build = Build(origin=name, folder="", source="", call="", chunks=len(calls), repeats=repeats)
        outputs = kernel.get("outputs", {})
        return Subject(kernel=name, chip=CHIP, format="bf16", build=build, program=program, outputs=outputs)

    def run(*kernels, **options):
        subjects = {name: subject(name, kernel) for name, kernel in zip("abc", kernels, strict=False)}
        job = SequenceJob(kernel="sequence", chip=CHIP.name, format="bf16", subjects=subjects)
        (result,) = job.run(Options(cases=16, **options))
        return result

    return run


@pytest.mark.parametrize(
    ("earlier", "later", "state", "left_at", "read_at"),
    [
        (SET_L11, f"{COPY}; {USE_L11}", "L11", 2, 3),
        ("LOAD; CONFIG vd=12", "MOV vc=12; STORE", "L12", 2, 1),
        ("NOP; LOAD vd=2", "LOAD; STORE vd=2", "L2", 2, 2),
        ("LOAD; SETCC", COPY, "flags", 2, 1),
        ("ENCC mode=2", "LOAD; SETCC; STORE address=4; ENCC", "predication", 1, 2),
        ("REPLAY length=1 record=1; STORE vd=10", "NOP; REPLAY length=1", "replay slot 0", 2, 2),
        ("SETC16 register=27 value=4", "LOAD modifier=0; STORE", "address modifier 4", 1, 1),
        (TRACKING, "LOAD; MOV vd=4", "lane configuration", 1, 2),  # No output differs, but an erratum is hit.
    ],
)
def test_a_leak_names_its_state_and_both_lines(check, earlier, later, state, left_at, read_at):
    result = check(earlier, later)
    left, read, *_ = result.counterexample.faults
    assert (result.verdict, left.location.line, read.location.line) == ("refuted", left_at, read_at)
    assert (left.message.startswith(f"a leaves {state}"), read.message.startswith(f"b reads {state}")) == (True, True)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (f"{SET_L11}; {TRACKING}", COPY),  # Changed, and in part looked at, but to no effect.
        (SET_L11, {"init": "CONFIG vd=11 mode=1", "calls": [USE_L11]}),
        (TRACKING, {"init": NO_TRACKING, "calls": ["LOAD; MOV vd=4"]}),
        ("INCRWC d=8; SETC16 register=1 value=64; SETC16 register=30 value=2", COPY),  # The launch code resets these.
        ("LOAD; STORE address=8", "LOAD address=8; STORE"),  # Dst is the later kernel's input.
        ("LOAD vd=1", "LOAD; SETCC; LOADI vd=1; COMPC; MOV vd=1; ENCC; STORE vd=1"),  # Every lane is overwritten.
        ("MOV vc=9 mode=8", "MOV vc=9 mode=8; STORE"),  # Random numbers.
        ("LOAD vd=1", {"calls": ["STORE vd=1 address=8; STORE vd=10"], "outputs": {"out": Output(0, 4, "dst")}}),
    ],
)
def test_no_false_alarm(check, earlier, later):
    assert check(earlier, later).verdict == "proved"


def test_only_the_state_that_matters_is_blamed(check):
    faults = check(
        f"{SET_L11}; CONFIG vd=12; LOAD vd=3; {TRACKING}", f"LOAD; MOV vc=12; {USE_L11}"
    ).counterexample.faults
    assert [fault.message.split()[2] for fault in faults] == ["L11", "L11"]


@pytest.mark.parametrize("later", ["STORE vd=1; STORE vd=2 address=4", "STORE vd=2; STORE vd=1 address=4"])
def test_of_two_leaks_the_one_that_spoils_the_shown_output_is_blamed(check, later):
    example = check("LOADI vd=1 imm=0x4000; LOADI vd=2 imm=0x4000", later).counterexample
    assert example.location.line == 1 + example.actual.row // 4


@pytest.mark.parametrize(
    ("earlier", "later"),
    [({"calls": [COPY], "other_half": SET_L11}, USE_L11), (SET_L11, {"calls": [COPY], "other_half": USE_L11})],
)
def test_either_kernel_may_have_the_second_half_of_dst(check, earlier, later):
    assert check(earlier, later).verdict == "refuted"


def test_a_leak_passes_through_a_kernel_between(check):
    left, read = check(SET_L11, COPY, USE_L11).counterexample.faults
    assert (left.message[:8], read.message[:7]) == ("a leaves", "c reads")
    assert check(SET_L11, "CONFIG vd=11 mode=1", USE_L11).verdict == "proved"


def test_the_earlier_kernel_may_stop_after_any_call(check):
    assert (
        "after 2 calls"
        in check({"calls": [COPY, SET_L11, "CONFIG vd=11 mode=1"]}, USE_L11).counterexample.faults[0].message
    )
    shifting = {"init": "MOV vc=11 vd=1; LOADI vd=2", "calls": ["MOV vc=1; CONFIG vd=11; MOV vc=2 vd=1"]}
    assert "after 2 calls" in check(shifting, USE_L11).counterexample.faults[0].message


def test_any_call_of_the_later_kernel_may_read_the_leak(check):
    assert check(SET_L11, {"calls": [COPY, COPY, USE_L11]}).counterexample.chunk == 2
    assert check(SET_L11, {"init": "LOADI vd=1", "calls": ["STORE vd=1; MOV vc=11 vd=1"]}).verdict == "refuted"


@pytest.mark.parametrize(
    "later",
    [
        {"init": "LOADI vd=1", "calls": ["STORE vd=1; MOV vc=3 vd=1"]},
        {"calls": ["LOAD address=8; STORE; STORE vd=3 address=8"], "outputs": {"out": Output(0, 4, "dst")}},
    ],
)
def test_a_leak_that_calls_carry_along_as_data_is_neither_proved_nor_refuted(check, later):
    assert check("LOAD vd=3", later).verdict == "unknown"


def test_a_state_that_never_repeats_runs_out_of_time(check):
    counting = {"init": "LOADI vd=1", "calls": ["IADD imm=1 vc=1 vd=1 mode=5"]}
    assert check(counting, COPY, timeout=0.01).verdict == "unknown"


@pytest.mark.parametrize("kernels", [("WRCFG register=3", COPY), (COPY, "WRCFG register=3")])
def test_what_is_not_modelled_is_no_pass(check, kernels):
    result = check(*kernels)
    assert (result.verdict, result.reason[:10]) == ("unsupported", "kernel.h:1")


def test_fuzzing_alone_proves_nothing(check):
    assert check(SET_L11, COPY, only="fuzz").verdict == "tested"


PIECES = [SET_L11, USE_L11, COPY, TRACKING, NO_TRACKING, "LOAD vd=1", "LOAD vd=4", "STORE vd=1", "STORE vd=4"]
PIECES += ["SETCC vc=1", "ENCC", "SWAP vc=1 mode=1; NOP", "MOV vc=11 vd=1", "INCRWC d=4", "CONFIG vd=11 mode=1"]
streams = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("; ".join)


@settings(max_examples=30)
@given(streams, streams)
def test_verdicts_agree_with_concrete_runs(check, assemble, earlier, later):
    def outputs(earlier_calls):
        machine = Machine(CHIP, 16)
        for seed, text, calls in ((1, earlier, earlier_calls), (2, later, 2)):
            machine.begin_kernel()
            numbers, seen = random.Random(seed), []
            for _ in range(calls):
                machine.dst.forget("")
                for cell in range(8 * 16):
                    machine.dst.write(*divmod(cell, 16), const(numbers.getrandbits(16), 16))
                machine.begin_call()
                machine.run(assemble(CHIP, text))
                machine.end_call()
                seen.append(machine.dst.cells())
        return seen

    differs = any(outputs(calls) != outputs(0) for calls in (1, 2))
    assert (check(earlier, later).verdict != "proved") == differs
