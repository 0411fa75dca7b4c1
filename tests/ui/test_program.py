"""The command as a process: whatever ends it, only a verdict gives the status of a verdict."""

import json
import os
import pkgutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from verifier.base.paths import PACKAGE
from verifier.ui import commands


def program(*arguments, before=()):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([*map(str, before), str(PACKAGE.parent)])}
    command = [sys.executable, "-m", "verifier", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)


@pytest.mark.parametrize("crash", ["os._exit(1)", "os._exit(0)", "os.abort()", "sys.exit(1)", "raise MemoryError"])
def test_a_library_that_ends_the_process_decides_nothing(tmp_path, crash):
    (tmp_path / "pebble.py").write_text(f"import os, sys\n{crash}")
    (tmp_path / "report.json").write_text('{"results": ["proved"]}')
    run = program("check", "--out", tmp_path, before=[tmp_path])
    assert (run.returncode, "nothing was decided" in run.stderr) == (3, True)
    assert json.loads((tmp_path / "report.json").read_text())["results"] == []


def test_the_version_and_a_usage_error_keep_their_statuses():
    run = program("--version")
    assert (run.returncode, run.stdout) == (0, f"tensix-verify {version('tensix-verify')}\n")
    run = program("chekc")
    assert run.returncode == 2
    assert all(
        module.name in run.stderr for module in pkgutil.iter_modules(commands.__path__) if module.name != "common"
    )
