"""Solvers and workers that hang, crash or are interrupted."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from verifier.base.paths import PACKAGE
from verifier.solve import solver

TWISTED = "TTI_SFPIADD(0, 3, 0, 4); TTI_SFPMOV(0, 3, 1, 0); TTI_SFPIADD(0, 0, 1, 6); TTI_SFPMOV(0, 1, 0, 0);"


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize(("fault", "reason"), [("time.sleep(60)", "ran out of time"), ("os.abort()", "crashed")])
def test_a_solver_that_hangs_or_crashes_costs_one_unknown(negate, cli, monkeypatch, fault, reason):
    negate(TWISTED)
    monkeypatch.setattr(solver, "command", lambda: [sys.executable, "-c", f"import os, time; {fault}"])
    monkeypatch.setattr(solver, "unsatisfiable", set())
    monkeypatch.setattr("verifier.solve.prove._proofs", {})
    run = cli("check", "--timeout", 1 if "sleep" in fault else 60, "--no-cache")
    assert (run.status, run.verdicts()) == (3, {"negated": "unknown", "frame": "proved", "hazard-free": "proved"})
    assert reason in run.result("negated")["reason"]


@pytest.mark.parametrize("status", [0, 1])
def test_a_worker_that_dies_costs_its_job_alone(negate, cli, status):
    deadly = f"from verifier.spec import spec\nimport os\n@spec\ndef deadly(k):\n    os._exit({status})\n"
    table = '[kernel.other]\nsource = "negate.h"\nchips = ["wormhole"]\ncall = "negate();"\nspec = "deadly"'
    negate(keys=table, files={"deadly.py": deadly})
    run = cli("check")
    assert (run.status, run.verdicts(kernel="other")) == (3, {"all": "unknown"})
    assert run.verdicts(kernel="negate")["negated"] == "proved"


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True, check=False).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.evidence
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_process_and_no_green_report(negate, cli, tmp_path, stop):
    spec = negate() / "my.py"
    assert cli("check").status == 0
    stall = (
        "child = subprocess.Popen(['sleep', '60']); os.write(2, b'%d %d\\n' % (os.getpid(), child.pid)); child.wait()"
    )
    spec.write_text(f"import os, subprocess\n{spec.read_text()}    {stall}\n")
    with subprocess.Popen(
        [sys.executable, "-m", "verifier", "check", "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": str(PACKAGE.parent)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        pids = next(line for line in process.stderr if line[0].isdigit()).split()
        process.send_signal(stop)
        assert process.wait(30) == (-stop if stop == signal.SIGKILL else 130)
    wait_for(lambda: not any(map(is_running, pids)))
    assert json.loads((tmp_path / "out" / "report.json").read_text())["results"] == []


@pytest.mark.evidence
def test_a_cluster_gives_the_same_verdicts_though_a_worker_is_killed(negate, cli, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    manifest = negate("store(0, 64);") / "verify.toml"
    manifest.write_text(manifest.read_text().replace('"wormhole"', '"wormhole", "blackhole"'))

    def verdicts(run):
        return [(result["chip"], result["property"], result["verdict"]) for result in run.report["results"]]

    expected, mark, moved = verdicts(cli("check")), tmp_path / "worker", tmp_path / "elsewhere"
    # The first worker to get a job waits to be killed, and by then the project's files are gone.
    spec = Path("my.py")
    stall = f"if not os.path.exists({str(mark)!r}): os.symlink(str(os.getpid()), {str(mark)!r}); time.sleep(60)"
    spec.write_text(f"import os, time\n{spec.read_text()}    {stall.replace('exists', 'lexists')}\n")

    def kill_worker():
        wait_for(mark.is_symlink)
        moved.mkdir()
        for name in ("my.py", "negate.h", "verify.toml"):
            (manifest.parent / name).rename(moved / name)
        os.kill(int(mark.readlink().name), signal.SIGKILL)

    monkeypatch.setenv("PYTHONPATH", str(PACKAGE.parent))
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        killer = threading.Thread(target=kill_worker)
        killer.start()
        run = cli("check", "--scheduler", cluster.scheduler_address)
        killer.join()
    assert moved.exists()
    assert (run.status, verdicts(run)) == (1, expected)


def test_a_job_on_a_cluster_keeps_its_deadline(negate, cli, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    spec = negate() / "my.py"
    spec.write_text(f"import time\n{spec.read_text()}    time.sleep(600)\n")
    monkeypatch.setattr("verifier.run.runner._job_seconds", lambda _: 1)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp://", **local) as cluster:
        run = cli("check", "--scheduler", cluster.scheduler_address)
    assert (run.status, run.verdicts()) == (3, {"all": "unknown"})
