"""Kernels that SFPI 6.12 builds otherwise than they read. None may pass as it reads."""

import pytest

from tests.frontend.vectors.running import Run
from verifier.base.errors import UnsupportedError

CLAMP = "vFloat x = dst_reg[0]; v_if (x >= 6.0f) { dst_reg[0] = 6.0f; } v_endif;"
UNDER_V_IF = "v_if (vFloat(dst_reg[0]) < 0.0f) { helper(); dst_reg[0] = 0.0f; } v_endif;"
AROUND = "vFloat a = dst_reg[0]; helper(); dst_reg[0] = a;"
LOOP = "for (int row = 0; row < 8; ++row) { dst_reg[0] = vFloat(dst_reg[0]) * 0.3f; dst_reg++; }"
RECORD = "TTI_REPLAY(0, 1, 0, 1); TTI_SFPLOAD(0, 0, 3, 0);"


def with_helper(make, head, body):
    return make(header=f"using namespace sfpi;\n{head} helper() {{ {CLAMP} }}\ninline void kernel(int) {{ {body} }}")


@pytest.mark.parametrize(
    ("head", "body", "harm"),
    [("/* inline */ void", UNDER_V_IF, "end its caller's"), ("[[gnu::noinline]] inline void", AROUND, "destroy")],
)
def test_a_function_that_may_not_be_inlined(make, head, body, harm):
    with pytest.raises(UnsupportedError, match=rf"kernel\.h:2: helper may not be inlined, and would then {harm}"):
        with_helper(make, head, body)


@pytest.mark.parametrize(
    "definition",
    ["struct S { static void helper(); }; void S::helper() { %s }", "namespace S { inline void helper() { %s } }"],
)
def test_a_member_and_a_long_inline_function_may_not_be_inlined(make, definition):
    body = CLAMP if "struct" in definition else f"{{ {CLAMP} }}" * 10
    calls = f"S::helper();\n{AROUND.replace('helper', 'S::helper')}"
    with pytest.raises(UnsupportedError, match="helper may not be inlined"):
        make(header=f"using namespace sfpi;\n{definition % body}\ninline void kernel(int) {{ {calls} }}")


def test_blackhole_orders_signs_and_magnitudes_natively(vectors):
    run = Run(
        vectors("v_if (as<vSMag>(b) < as<vSMag>(a)) { a = b; } v_endif; dst_reg[0] = a;", chip="blackhole"), "blackhole"
    )
    assert run([0xBF800000], [0xC0000000]) == [0xC0000000]


@pytest.mark.parametrize(("head", "body"), [("sfpi_inline void", UNDER_V_IF + AROUND), ("void", f"{CLAMP} helper();")])
def test_a_call_that_does_no_harm(make, head, body):
    assert not Run(with_helper(make, head, body)).rests_on_leftovers()


@pytest.mark.parametrize(
    ("body", "init", "cause"),
    [
        ("v_if (a < 0.0f && (b = b * 2.0f) < 1.0f) { c = a; } v_endif; dst_reg[0] = b;", "", "within a condition"),
        ("TTI_SFPADD(10, 0, 0, 1, 0); vFloat x = l_reg[LRegs::LReg1]; dst_reg[0] = x * 0.25f;", "", "a cycle too soon"),
        (f"TTI_REPLAY(0, 1, 0, 0); {LOOP}", RECORD, "overwritten this recording"),
        (f"{RECORD} {LOOP} TTI_REPLAY(0, 1, 0, 0);", "", "overwritten this recording"),
    ],
)
def test_refusals(vectors, body, init, cause):
    with pytest.raises(UnsupportedError, match=rf"kernel\.h:2: .*{cause}"):
        vectors(body, init=init)


def test_a_recording_is_not_safe_from_vector_code_in_another_chunk(vectors):
    with pytest.raises(UnsupportedError, match="overwritten this recording"):
        vectors(f"if (chunk) TTI_REPLAY(0, 1, 0, 0); else {{ {LOOP} }}", init=RECORD, chunks=2, floats=False)


def test_minus_one_comes_from_l11_even_for_a_raw_instruction(vectors):
    body = "l_reg[LRegs::LReg1] = vFloat(-1.0f); TTI_SFPSTORE(1, 0, 3, 0);"
    program = vectors(body, init="TTI_SFPLOADI(0, 0, 0x4000); TTI_SFPCONFIG(0, 11, 0);")
    assert Run(program).cell().value == 0x40000000


def test_a_raw_instruction_may_read_a_product_too_soon(vectors):
    program = vectors("l_reg[LRegs::LReg3] = a * b; TTI_SFPSTORE(3, 0, 3, 0);")
    hazards = [[hazard.rule for hazard in Run(each).machine.hazards] for each in (program, *program.alternatives)]
    assert hazards == [[], ["early-read"]]


def test_no_product_fuses_across_a_comparison(vectors):
    body = "vFloat p = a * b; v_if (c < 0.0f && p + c != 0.0f) { a = 0.0f; } v_endif; dst_reg[0] = a;"
    assert Run(vectors(body))([0x3F800800], [0x3F800800], [0xBF801000]) == [0x3F800800]  # Fused, 2^-24 is left.


@pytest.mark.parametrize(("version", "results"), [((7, 61), {0, 7}), ((7, 62), {7})])
def test_a_count_of_zeros_was_tested_by_its_operand(vectors, version, results):
    body = "vUInt n = dst_reg[0]; vInt count = lz(n); v_if (count != 0) { n = 7; } v_endif; dst_reg[0] = n;"
    program = vectors(body, version, floats=False)
    assert {int(Run(each)([0])[0]) for each in (program, *program.alternatives)} == results


@pytest.mark.parametrize(("version", "is_known"), [((6, 12), False), ((7, 15), True)])
def test_storing_a_programmable_constant(vectors, version, is_known):
    program = vectors("vConstFloatPrgm1 = 1.7f; dst_reg[0] = vConstFloatPrgm1;", version)
    assert Run(program).rests_on_leftovers() is not is_known


def test_an_old_swap_with_a_constant_register_gives_only_the_other_result(vectors):
    run = Run(vectors("vFloat one = vConst1; vec_min_max(a, one); dst_reg[0] = a; dst_reg[2] = one;", (7, 20)))
    assert run([0x40400000]) == [0x3F800000]
    assert run.rests_on_leftovers(4)


@pytest.mark.parametrize(
    "calls", ["helper(); helper(); vFloat a = dst_reg[0]; helper();", "auto f = helper; vFloat a = dst_reg[0]; f();"]
)
def test_calls_on_one_line_and_through_a_pointer(make, calls):
    helper = f"inline void helper() {{ {f'{{ {CLAMP} }}' * 10} }}"
    with pytest.raises(UnsupportedError, match="helper may not be inlined"):
        make(header=f"using namespace sfpi;\n{helper}\ninline void kernel(int) {{ {calls} dst_reg[0] = a; }}")


@pytest.mark.parametrize(
    ("between", "results"),
    [
        ("if (!chunk) {\np = p + c; }", {0, 0x33800000}),
        ("if (chunk) dst_reg[2] = p;\np = p + c;", {0, 0x33800000}),
        ("for (unsigned n = 0; n <= chunk; ++n)\np = p + c;", {0, 0x33800000}),
        ("constexpr bool adds = true; if (adds) {\np = p + c; }", {0x33800000}),
    ],
)
def test_a_scalar_branch_may_keep_a_product_from_fusing(vectors, between, results):
    program = vectors(f"vFloat p = a * b;\n{between}\ndst_reg[0] = p;")
    inputs = [0x3F800800], [0x3F800800], [0xBF801000]
    assert {int(Run(each)(*inputs)[0]) for each in (program, *program.alternatives)} == results


@pytest.mark.parametrize("head", ["void", "[[gnu::noinline]] inline void"])
def test_a_recording_is_not_safe_from_vector_code_in_another_function(make, head):
    body = "lltt::record(0, 1); TTI_SFPNOP; helper(); helper(); lltt::replay(0, 1);"
    with_helper(make, "inline void", body)
    with pytest.raises(UnsupportedError, match="helper may not be inlined, and vector code could then overwrite"):
        with_helper(make, head, body)
