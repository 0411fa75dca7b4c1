"""Manifests as people write them, and the counterexamples that they keep."""

import shutil

FAULT = "TTI_SFPSETSGN(1, 0, 0, 1);"


def test_the_vendors_spellings_and_lone_strings_mean_what_ours_do(negate, cli):
    manifest = negate(keys='assume = "finite(x)"\non.WORMHOLE.defines = "QUIET=1"') / "verify.toml"
    manifest.write_text(manifest.read_text().replace('["wormhole"]', '"Wormhole_B0"').replace('["fp32"]', '"Float32"'))
    run = cli("check", "--chip", "wormhole_b0")
    assert run.status == 0
    assert "finite(x)" in run.result("negated", chip="wormhole", format="fp32")["assumptions"]


def test_a_saved_regression_is_said_to_run_and_may_not_outlive_its_kernel(negate, cli):
    folder = negate(FAULT)
    (folder / "regressions").mkdir()
    shutil.copy(cli("check").result("negated")["counterexample"]["file"], "regressions/kept.json")
    manifest = negate() / "verify.toml"
    assert "Saved counterexamples run first for negate: 1" in cli("check").out
    manifest.write_text(manifest.read_text().replace("kernel.negate", "kernel.negated"))
    run = cli("check")
    assert (run.status, "kept.json" in run.err, "did you mean 'negated'" in run.err) == (2, True, True)
