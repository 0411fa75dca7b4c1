import numpy as np
import pytest

from verifier.chip.loading import load_chip
from verifier.frontend import Build, build_program
from verifier.machine.machine import Machine
from verifier.terms import Evaluator, var, variables
from verifier.terms.operators import dtype


def cell():
    return var("dst[0][0]", 32)


def macro(sequence, options=4):
    """Sets up macro 0, by default to store integers."""
    halves = f"LOADI mode=2 imm={sequence & 0xFFFF}; LOADI mode=8 imm={sequence >> 16}"
    return f"{halves}; CONFIG vd=4; CONFIG vd=8 imm={options} mode=1; NOP"


def test_a_macro_computes_and_stores_at_the_address_it_loaded(run):
    machine = run(f"NOT vd=12; {macro(0x0B00_0044 | 0x4000_0000)}; LOADMACRO vd=1 address=1; INCRWC d=8")
    assert (machine.dst.read(0, 0), machine.data()["L5"][0]) == (~cell(), cell())
    assert [(step.mnemonic, step.cycle) for step in machine.steps if step.scheduled] == [("SFPNOT", 7), ("SFPSTORE", 8)]
    assert (machine.cost.instructions, machine.cost.loads, machine.cost.stores, machine.hazards) == (8, 1, 1, [])


def test_instructions_of_one_cycle_see_the_old_registers(run):
    assert run(f"NOT vd=12; {macro(0x0300_0004)}; LOADMACRO").dst.read(0, 0) is cell()


def test_a_scheduled_read_of_an_unfinished_product_gets_the_old_value(run):
    machine = run(f"MULI vd=12; {macro(0x0B00_0400)}; LOADMACRO")
    assert (machine.dst.read(0, 0), [hazard.rule for hazard in machine.hazards]) == (cell(), ["early-read"])


@pytest.mark.parametrize(("options", "stored"), [(0x004, "dst[0][0]"), (0x804, "L1[0]")])
def test_a_delay_counts_cycles_or_vector_instructions(run, options, stored):
    assert run(f"{macro(0x0B00_0000, options)}; LOADMACRO; DMANOP; MOV vc=1").dst.read(0, 0).name == stored


def test_a_scheduled_product_lands_after_a_load_of_its_own_cycle(run):
    machine = run(f"MULI vd=12 imm=0x4000; {macro(0x0000_0400)}; LOADMACRO; LOADI; NOP")
    assert machine.data()["L0"][0].op.name == "multiply_add"
    assert [hazard.rule for hazard in machine.hazards] == ["idle-core"]  # A late load would land last.


@pytest.mark.parametrize(("block", "waits"), [(0x100, True), (0x80, False)])
def test_a_stall_holds_back_only_the_units_that_it_names(run, block, waits):
    machine = run(f"NOT vd=12; {macro(0x1C)}; LOADMACRO; STALLWAIT block={block} wait=0x4000; STORE mode=4 address=4")
    assert machine.dst.read(4, 0) is (~cell() if waits else cell())


def test_a_later_macro_cancels_a_claim_on_the_same_cycle(run):
    machine = run(f"{macro(0x1300_0000)}; LOADI imm=0x0800; CONFIG vd=5; NOP; LOADMACRO; LOADMACRO vd=4")
    assert not machine.dst.cells()


def test_a_scheduled_swap_can_clamp_to_a_constant(run):
    setup = f"LOADI mode=2 imm=9; CONFIG vd=14; SWAP vd=14 mode=1; NOP; {macro(0x1300_0006)}"
    machine = run(f"{setup}; STORE vd=15 mode=4; MOV vc=15; STORE mode=4; LOADMACRO")
    assert [machine.dst.read(0, column).value for column in range(0, 16, 2)] == [9, 9, 9, 9, 9, 10, 12, 14]


STEP_BY_TWO = "addr_mod_t{.srca = {.incr = 0}, .srcb = {.incr = 0}, .dest = {.incr = 2}}.set(ADDR_MOD_6);"
VENDOR_KERNELS = [
    ("binary_max_min", 16, "binary_max_min_init<true>();", "calculate_binary_max_min<true>(0, 1, 2);"),
    ("binary_max_min", 32, "binary_max_min_int32_init<false>();", "calculate_binary_max_min_int32<false>(0, 1, 0);"),
    ("where", 32, "_init_where_<false>();", "_calculate_where_<false, DataFormat::Int32, 8>(0, 1, 2, 0);"),
    ("mul_int", 16, "_init_mul_int_<false>();", "_mul_int_<false, 8>(0, 1, 2);"),
    ("typecast", 32, "init_typecast_int32_to_fp32<false>();", "calculate_typecast_int32_to_fp32<false, 8>();"),
]


@pytest.mark.evidence
@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
@pytest.mark.parametrize(("name", "bits", "init", "call"), VENDOR_KERNELS, ids=lambda value: str(value)[:16])
def test_vendor_kernels_agree_with_and_without_macros(tmp_path, chip, name, bits, init, call):
    def outputs(defines):
        source = {"tree": "ttnn==0.81.1", "source": f"ckernel_sfpu_{name}.h", "init": STEP_BY_TWO + init, "call": call}
        machine = Machine(load_chip(chip), bits)
        build = Build(origin=name, folder=str(tmp_path), defines=defines, dst_bits=bits, **source)
        program = build_program(build, machine.chip)
        machine.begin_kernel()
        machine.run(program.init)
        machine.begin_call()
        machine.run(program.calls[0])
        assert not machine.hazards
        assert any(step.scheduled for step in machine.steps) == (not defines)
        return machine.dst.cells()

    fast, plain = outputs({}), outputs({"DISABLE_SFPLOADMACRO": "1"})
    assert fast.keys() == plain.keys()
    assert len(fast) == 256
    same = [fast[cell].eq(plain[cell]) for cell in fast]
    inputs, random = variables(same), np.random.default_rng(0)
    batch = [random.integers(0, 1 << bits, 200) >> random.choice([0, 0, 9, bits], 200) for _ in inputs]
    assert all(equal.all() for equal in Evaluator(inputs, same)([values.astype(dtype(bits)) for values in batch]))
