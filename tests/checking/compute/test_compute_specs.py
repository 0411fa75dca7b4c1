"""The bundled specs on the vendor's routines: each holds for its own operation, and refutes its neighbours."""

import tomllib
from pathlib import Path

import pytest

from verifier.apps.planning import manifest_jobs
from verifier.base.options import Options
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted

pytestmark = pytest.mark.evidence
UPSTREAM = Path(__file__).parents[3] / "upstream" / "compute"


def check(name, file="verify.toml", chip="wormhole", options=None, **keys):
    """One table's results by property, whatever is known of them."""
    tables = tomllib.loads((UPSTREAM / file).read_text("utf-8"))
    tables["compute" if name in tables["compute"] else "sequence"][name] |= keys | {"known": {}}
    jobs = [job for job in manifest_jobs(Manifest(UPSTREAM / file, tables), Wanted([chip])) if job.kernel == name]
    return {result.property: result for result in Runner(workers=1, options=options or Options()).run(jobs)}


def failing(results):
    return {name: result.verdict for name, result in results.items() if result.status()}


@pytest.mark.parametrize(
    ("name", "arguments", "property"),
    [
        ("transpose", [0, 2, 1], "transposed"),
        ("max_of_row", [7, 1, 2], "max-value"),
        ("sum_of_column", [5, 1, 2], "error-bound"),
    ],
)
@pytest.mark.slow
def test_a_spec_refutes_another_operation(name, arguments, property):
    assert failing(check(name, runtime_args=arguments)) == {property: "refuted"}


def test_a_sum_is_tested_and_never_proved():
    assert check("sum_of_row")["error-bound"].verdict == "tested"
    assert check("sum_of_row", tested=False)["error-bound"].verdict == "unknown"
    assert check("sum_of_row", options=Options(only="prove"))["error-bound"].verdict == "unknown"


def test_the_old_limit_leaks_into_the_next_reduce():
    example = check("leak")["isolated"].counterexample
    assert example.actual.number == "0.0"
    assert "pool_with_old_limit leaves changed: the packer position counter" in example.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "keys", "property"),
    [
        ("tilize", {"runtime_args": [0, 2, 1]}, "tilized"),
        ("add", {"runtime_args": [11, 1, 1]}, "error-bound"),
        ("untilize", {"runtime_args": [2, 2, 1]}, "untilized"),
        ("sub_column", {"spec": {"name": "binary_tiles", "operation": "add", "broadcast": "column"}}, "error-bound"),
        (
            "sum_of_tile",
            {"spec": {"name": "reduce_tiles", "operation": "sum", "over": "tile", "scale": 0.9}},
            "error-bound",
        ),
        ("matmul", {"fidelity": "LoFi"}, "error-bound"),
        ("matmul_by_blocks", {"fidelity": "HiFi2"}, "equivalent"),
    ],
)
def test_more_wrong_operations_are_refuted(name, keys, property):
    assert failing(check(name, **keys)) == {property: "refuted"}


@pytest.mark.slow
def test_an_init_that_another_has_recorded_over_is_found():
    assert failing(check("shared_replay_slots", "slow.toml")) == {"isolated": "refuted"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("buggy", "fixed", "property"),
    [
        ("tilize_fp32_in_0_66", "tilize_fp32_in_0_67", "tilized"),
        ("reconfigure_in_0_63", "reconfigure_in_0_64", "race-free"),
    ],
)
def test_a_public_bug_shows_before_its_fix_and_not_after(buggy, fixed, property):
    assert check(buggy, "slow.toml")[property].verdict == "refuted"
    assert failing(check(fixed, "slow.toml")) == {}


@pytest.mark.slow
def test_pool_runs_a_shape_through_ttnns_kernel_and_replays_its_finding(cli):
    shape = ["--input", "1x16x5x5", "--window", "2x2", "--padding", "1x1", "--ceil-mode", "--indices"]
    run = cli("pool", "--ttnn", "--chip", "wormhole", *shape, "--jobs", "1")
    assert run.verdicts()["max-value"] == "proved"
    example = run.result("matching-index")["counterexample"]
    assert {value["number"] for value in example["inputs"] if value["name"] == "image"} <= {"-inf", "-nan"}
    assert cli("replay", example["file"]).status == 1


@pytest.mark.slow
def test_a_wrong_step_of_the_indices_is_refuted():
    tables = tomllib.loads((UPSTREAM / "pooling/verify.toml").read_text("utf-8"))
    buffers = tables["compute"]["indices_3x3"]["buffers"]
    buffers["4"]["fill"] += 1
    assert failing(check("indices_3x3", "pooling/verify.toml", buffers=buffers)) == {"matching-index": "refuted"}
