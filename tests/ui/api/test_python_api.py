import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import verifier
from verifier.apps.export import arrays
from verifier.base.results import Value
from verifier.base.saved import Saved


def test_the_api_and_the_command_give_one_report(larger, cli):
    larger()
    report = verifier.check(kernels="wrong", cases=32, out="reports")
    outcome = cli("check", "-k", "wrong", "--cases", "32")
    assert report.status() == outcome.status == 1
    assert {result.property: result.verdict for result in report.results} == outcome.verdicts()
    assert all(result["cached"] for result in outcome.results()), "the same jobs, with the same options"
    assert len(json.loads(Path("reports/report.json").read_text("utf-8"))["results"]) == len(report.results)


@pytest.mark.evidence
def test_diff_compares_with_a_revision_or_another_header_and_its_counterexample_replays(larger):
    larger()
    shutil.copy("larger.h", "old.h")
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm old"):
        subprocess.run(["git", *command.split()], check=True)
    Path("larger.h").write_text(Path("old.h").read_text().replace("SFPSWAP(0, 0, 1, 1)", "SFPSWAP(0, 1, 0, 1)"))
    entry = {"chips": ["wormhole"], "call": "larger<false>(0, 2);", "outputs": {"best": {"tile": 0, "rows": 1}}}
    for report in verifier.diff("HEAD", kernels="wrong"), verifier.diff_headers("old.h", "larger.h", entry):
        (found,) = [result for result in report.results if result.status()]
        (again,) = verifier.replay(found.counterexample.file).results
        assert (again.property, again.verdict, again.method) == ("equivalent", "refuted", "saved counterexample")


def test_bad_arguments_raise(larger):
    larger()
    with pytest.raises(verifier.InputError, match="did you mean 'wormhole'"):
        verifier.check(".", chips="wormhol")
    with pytest.raises(TypeError, match="did you mean 'cases'"):
        verifier.check(case=1)


def test_a_saved_counterexample_runs_first_and_exports_as_tiles(larger, cli):
    larger()
    found = verifier.check(kernels="wrong", cases=32).results[0]
    assert (found.property, found.method) == ("max-value", "fuzzing")
    Path("regressions").mkdir()
    file = shutil.copy(found.counterexample.file, "regressions")
    again = verifier.check(kernels="wrong", only="fuzz", cases=1).results[0]
    assert (again.method, again.counterexample.summary) == ("saved counterexample", found.counterexample.summary)

    assert cli("export", file, "case.npz").status == 0
    with np.load("case.npz") as case:
        window, index = case["value.numbers"][:3, 0], case["index.bits"]
        assert case["value.bits"].shape == index.shape == (32, 32)
        assert window.argmax() == 1, "the row that the kernel overlooks"
        assert case["value.bits"][1, 0] == case["expected_bits"] != case["actual_bits"]
        assert (index[:3] == np.arange(3)[:, None]).all()
        assert case["tiles"][0, 2, 0] == case["value.bits"][1, 0], "a row-major row takes two rows of a face"
        assert (case["tiles"][2, 4:6, :16] == 2).all()
        assert (case["output"], tuple(case["output_at"])) == ("values[0][0]", (0, 0, 0))
    assert cli("export", file, file).status == cli("export", "verify.toml", "other.npz").status == 2


def saved_case(*inputs):
    return Saved(format=1, kernel="k", chip="wormhole", number_format="int32", property="p", inputs=list(inputs))


def test_export_without_a_spec_places_dst_cells_and_lists_registers():
    case = saved_case(Value("dst[113][2]", "0xffffffff", "-1", "int32"), Value("L0[3]", "0x7", "7", "int32"))
    content = arrays(case, [])
    assert content["dst.numbers"][113, 2] == -1
    assert np.argwhere(content["tiles"]).tolist() == [[1, 17, 18]]
    assert (list(content["state_names"]), list(content["state_bits"])) == (["L0[3]"], [7])


@pytest.mark.parametrize(
    "value",
    [
        Value("a", "0x10000", "", "bf16", 0, 0, (0, 0)),
        Value("a", "0x0", "", "bf16", 10**9, 0, (0, 0)),
        Value("channels", "0x21", "33", "uint32"),
    ],
)
def test_export_refuses_what_fits_no_tile(value):
    with pytest.raises(verifier.InputError, match="tile"):
        arrays(saved_case(value), [])


@pytest.mark.parametrize("setting", [{"only": "replay"}, {"cases": 1e4}, {"timeout": None}, {"exhaust": 20}])
def test_a_setting_of_the_wrong_kind_is_named(setting):
    with pytest.raises(verifier.InputError, match=f"settings: .*{next(iter(setting))}"):
        verifier.check(bundled=True, **setting)
