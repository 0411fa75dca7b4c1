"""Specs as a user meets them: in a manifest, on a C++ kernel."""

import re
from pathlib import Path

import pytest

import verifier.spec
from verifier.spec import FP32, formula, literal
from verifier.terms import var
from verifier.terms.inlining import inline

DOC = Path(__file__).parents[2] / "docs/specs.md"
EXAMPLE = {
    name: text for text, name in re.findall(r"```\w+\n((?:#|//) (\w+\.\w+)\n.*?)```", DOC.read_text("utf-8"), re.S)
}


def test_the_documented_example_is_proved_under_its_assumptions(project, cli):
    outcome = cli("check", project(EXAMPLE))
    assert outcome.status == 0
    assert outcome.verdicts() == {"mean": "proved", "frame": "proved", "hazard-free": "proved"}
    assert {"a is below 2^31", "b <= 0x80000000"} <= set(outcome.result("mean")["assumptions"])


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("average.py", "ult(1 << 31)", "ule(1 << 31)"), ("verify.toml", "0x80000000", "0x80000001")],
)
def test_one_more_value_in_either_assumption_refutes_it(project, cli, file, old, new):
    result = cli("check", project(EXAMPLE | {file: EXAMPLE[file].replace(old, new)})).result("mean")
    assert sum(int(value["bits"], 16) for value in result["counterexample"]["inputs"]) == 1 << 32


@pytest.fixture
def check(project, cli):
    """Runs instructions on L0 and L1, which come from tiles 0 and 1, and stores L0 over tile 0."""

    def run(spec, body="", format="uint32", load=4, store=None, steps=8, more="", chip="wormhole"):
        stay = "sfpi::SFPLOAD_ADDR_MODE_NOINC"
        header = f"""#include "ckernel.h"
            #include "sfpi.h"
            inline void run() {{ for (int step = 0; step < {steps}; step++) {{
                TTI_SFPLOAD(0, {load}, {stay}, 0); TTI_SFPLOAD(1, {load}, {stay}, 64); {body};
                TTI_SFPSTORE(0, {store or load}, {stay}, 0); sfpi::dst_reg++; }} }}"""
        manifest = f'[kernel.k]\nsource = "k.h"\ncall = "run();"\nchips = ["{chip}"]\nformats = ["{format}"]\n'
        return cli(
            "check", project({"k.h": header, "verify.toml": f"{manifest}spec = {{ {spec} }}\n{more}"}), "--jobs", 1
        )

    return run


FACE = "rows = 16, channels = 16"
ADD = "TTI_SFPIADD(0, 1, 0, 4)"
SUM = 'name = "binary", op = "add"'


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("spec", "steps", "verdict"),
    [
        (f"{SUM}, {FACE}", 8, "proved"),
        (f"{SUM}, {FACE}", 7, "refuted"),
        (f"{SUM}, {FACE}", 9, "refuted"),
        (SUM, 16, "refuted"),
    ],
)
def test_a_kernel_must_write_just_what_the_spec_covers(check, spec, steps, verdict):
    assert check(spec, ADD, steps=steps).result("value")["verdict"] == verdict


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("elements", "kernel", "verdict"),
    [
        ("uint16", {"format": "uint16", "load": 6}, "proved"),
        ("uint16", {"format": "uint16", "load": 2}, "refuted"),
        ("uint16", {"store": 9}, "proved"),
        ("uint16", {}, "refuted"),
        ("sign_magnitude", {"load": 12}, "proved"),
        ("sign_magnitude", {"load": 12, "chip": "blackhole"}, "refuted"),
    ],
)
def test_integer_encodings(check, elements, kernel, verdict):
    assert check(f'{SUM}, {FACE}, format = "{elements}"', ADD, **kernel).result("value")["verdict"] == verdict


def test_the_high_half_beside_a_uint16_is_arbitrary(check):
    assert check(f'name = "typecast", format = "uint16", to = "uint32", {FACE}').result("value")["verdict"] == "refuted"


@pytest.mark.parametrize(("order", "verdict"), [("hardware", "proved"), ("torch", "refuted")])
def test_a_swap_gives_the_maximum_only_in_the_hardware_order(check, order, verdict):
    outcome = check(f'name = "binary", op = "max", order = "{order}", {FACE}', "TTI_SFPSWAP(0, 0, 1, 1)", "fp32", 3)
    assert outcome.result("value")["verdict"] == verdict


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("spec", "more", "message"),
    [
        (SUM, "", "only the first face of 'out'. Check that face with `rows = 16, channels = 16`"),
        ('name = "binary", op = "addd"', "", "unknown uint32 op 'addd'; did you mean 'add'?"),
        ('name = "binary", op = "xor", format = "fp32"', "", "unknown fp32 op 'xor'"),
        ('name = "binary", op = "add", scalar = -1', "", "uint32 cannot hold -1"),
        ('name = "binary", op = "add", scalar = "one"', "", "'one' is no uint32 number"),
        ('name = "binary", op = "add", order = "numpy"', "", "unknown order 'numpy'"),
        (f'name = "typecast", to = "fp32", rounding = "up", {FACE}', "", "unknown rounding 'up'"),
        ('name = "reduce", op = "sum", format = "fp32"', "", "a float sum depends on the order"),
        ('name = "reduce", op = "max", along = "col"', "", "unknown direction 'col'"),
        ('name = "reduce", op = "max", down = -1, across = -1', "", "`down` and `across` count tiles"),
        ('name = "scatter_add", targets = ["0"]', "", "a list of up to 32 row numbers"),
        (f"{SUM}, {FACE}", 'assume = ["c > 0"]', "unknown input 'c'"),
        (f"{SUM}, {FACE}", 'assume = ["a > b", "b > a"]', "no input meets the assumptions"),
    ],
)
def test_mistakes_are_named(check, spec, more, message):
    outcome = check(spec, ADD, more=more)
    assert outcome.status == 2
    assert message in outcome.err


def test_a_formula_tells_apart_plain_values_that_python_calls_equal():
    is_literal = formula(lambda x, numbers: x.eq(literal(numbers[0], FP32)))
    x = var("x", 32)
    assert inline([is_literal(x, (0.0,)), is_literal(x, (-0.0,))]) == [x.eq(0), x.eq(1 << 31)]


def test_the_manual_names_every_helper():

    manual = "".join(page.read_text("utf-8") for page in DOC.parent.glob("*.md"))
    assert [name for name in verifier.spec.__all__ if not re.search(rf"`@?{name}[`(]", manual)] == []
