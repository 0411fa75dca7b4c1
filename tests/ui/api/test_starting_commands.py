import pytest


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["init", "missing.h", "--out", "new"], "missing.h: no such file"),
        (["init", "verify.toml", "--out", "new"], "defines no `void` function"),
        (["init", "larger.h", "--chip", "wormhol", "--out", "new"], "did you mean 'wormhole'?"),
        (["list", "nowhere"], "no such file or folder"),
        (["trace", ".", "-k", "rihgt"], "did you mean 'right'?"),
        (["trace", ".", "-k", "right", "--format", "fp32"], "unknown format 'fp32'"),
        (["trace", ".", "-k", "right", "--chunk", "1"], "--chunk must be from 0 to 0"),
    ],
)
def test_bad_usage_names_its_cause(larger, cli, args, cause):
    larger()
    outcome = cli(*args)
    assert outcome.status == 2
    assert cause in outcome.err


def test_list_shows_chips_specs_and_kernels(project, larger, cli):
    assert "No kernels here" in cli("list").out
    larger()
    project({"mine.py": 'from verifier.spec import spec\n@spec\ndef mine(k, a, b=1):\n    """My own."""\n'})
    text = cli("list").out
    assert "grayskull: 64 lanes, 4 registers of 19 bits" in text
    assert "  mine(a, b=1)\n    My own." in text
    assert "  wrong on wormhole (bf16); spec max_with_index" in text


def test_trace_lists_instructions_costs_needs_and_state(larger, cli):
    larger('[kernel.right_and_tidy]\ncall = "larger<true>(0, 2);"\n')
    outcome = cli("trace", ".", "-k", "right")
    lines = outcome.out.splitlines()
    assert outcome.status == 0
    assert "right_and_tidy" not in outcome.out
    assert [line.split()[0] for line in lines if "SFPSWAP" in line and "larger.h:14 " in line] == ["5", "13"]
    assert "call: 15 instructions, 8 loads, 4 stores, 17 cycles" in lines
    assert {"hazards: none", "needs: index_tracking, swap", "leaves changed: lane configuration"} <= set(lines)


def test_trace_shows_hazards_and_stops_at_what_is_not_modelled(larger, cli):
    larger('[kernel.bad]\ncall = "TTI_SFPMAD(0, 1, 2, 3, 0); TTI_SFPMOV(0, 3, 0, 0); TTI_INSN(0xfe000000);"\n')
    outcome = cli("trace", ".", "-k", "bad")
    assert outcome.status == 3
    assert "hazards:\n  <call>:1: " in outcome.out
    assert "unsupported: <call>:1: instruction 0xfe000000" in outcome.out
