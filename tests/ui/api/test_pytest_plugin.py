import subprocess
import sys

import pytest

KNOWN = """
[kernel.listed]
spec = { name = "max_with_index", rows = 3, layout = "row_major" }
known = { max-value = "it skips row 1", matching-index = "likewise", lowest-index = "likewise" }

[kernel.unmodelled]
call = "TTI_SFPNOP; TTI_INSN(0xfe000000);"
"""


def run_pytest(*args):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-p",
        "verifier.pytest_plugin",
        "-p",
        "no:hypothesispytest",
        "-rA",
        *args,
    ]
    done = subprocess.run([*command, "--verify-cases=32"], capture_output=True, text=True, timeout=300)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.evidence
def test_each_verdict_becomes_its_outcome(larger, cli):
    larger(KNOWN)
    assert cli("accept").status == 0
    status, text = run_pytest()
    assert status == 1
    assert "PASSED verify.toml::right[wormhole-bf16]" in text
    assert "XFAIL verify.toml::listed[wormhole-bf16] - max-value: it skips row 1" in text
    assert "FAILED verify.toml::wrong[wormhole-bf16]" in text
    assert "replay: tensix-verify replay" in text
    assert "hazard-free is unsupported" in text
    assert "2 failed, 1 passed, 1 xfailed" in text

    status, text = run_pytest("-n1", "-k", "right or wrong", "--verify-chip=wormhole")
    assert status == 1
    assert "1 failed, 1 passed" in text


@pytest.mark.evidence
def test_a_compile_error_fails_only_its_own_test_and_x_stops_there(larger):
    larger('[kernel.broken]\ncall = "nonesuch();"\n[kernel.later]\n')
    status, text = run_pytest("-x", "-k", "not wrong")
    assert status == 1
    assert "nonesuch" in text
    assert "1 failed, 1 passed, 1 deselected" in text
    assert "Traceback" not in text


def test_a_broken_manifest_is_a_collection_error(larger):
    larger("[kernel.typo]\ncal = ''\n")
    status, text = run_pytest()
    assert status == 2
    assert "verify.toml: [kernel.typo]: unknown key 'cal'; did you mean 'call'?" in text
    assert "InputError" not in text


def test_a_chip_that_selects_nothing_is_an_error(larger, project):
    larger()
    project({"test_other.py": "def test_other(): pass"})
    status, text = run_pytest("--verify-chip=wormhol")
    assert status == 4
    assert "no collected kernel is for 'wormhol'" in text


def test_loading_the_plugin_imports_none_of_the_engine():
    code = "import sys, verifier.pytest_plugin; print({'numpy', 'verifier.run.runner'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
