import os
import subprocess
import sys
import zipfile

import pytest

from verifier.base.paths import PACKAGE


def test_the_wheel_checks_its_bundled_kernels_outside_the_checkout(tmp_path):
    builder = pytest.importorskip("hatchling.builders.wheel")
    (wheel,) = builder.WheelBuilder(str(PACKAGE.parent)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        assert {name.split("/")[0] for name in archive.namelist() if ".dist-info" not in name} == {"verifier"}
    command = [
        sys.executable,
        "-m",
        "verifier",
        "check",
        "--bundled",
        "-k",
        "swap_order_reversed",
        "--chip",
        "wormhole",
    ]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert "site/verifier/data/kernels/max_pool" in run.stdout
