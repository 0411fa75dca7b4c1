"""The vendor's STABLE_SORT, before and after its rewrite. The checker gets only the spec."""

import pytest

pytestmark = pytest.mark.slow
MANIFEST = """
[kernel.k]
tree = "ttnn=={release}"
source = "sfpu/ckernel_sfpu_topk.h"
chips = ["wormhole"]
chunks = 1
init = "addr_mod_t{{.dest = {{.incr = 32}}}}.set(ADDR_MOD_6); _init_topk();"
call = "_bitonic_topk_phases_steps<true, false, true{mode}>(0, 2, 0, 0, 0);"
spec = {{ name = "sort", rows = 64, run = 8, indices = 2, stable = true }}
assume = ["not subnormal(value)"]
"""


@pytest.fixture
def check(project, cli):
    def run(release, mode=""):
        folder = project({"verify.toml": MANIFEST.format(release=release, mode=mode)})
        return cli("check", folder, "--jobs", 1, "--cases", 64)

    return run


def test_0_69_sorts_but_is_not_stable(check):
    outcome = check("0.69.0")
    verdicts = outcome.verdicts()
    assert (verdicts.pop("stable"), set(verdicts.values())) == ("refuted", {"proved"})
    inputs = outcome.result("stable")["counterexample"]["inputs"]
    values = [value["bits"] for value in inputs if value["name"] == "value"]
    assert len(set(values)) < len(values)


def test_0_80_is_stable(check):
    verdicts = check("0.80.0", ", false, false, TopkTieOrder::Descending").verdicts()
    assert "stable" in verdicts and set(verdicts.values()) == {"proved"}
