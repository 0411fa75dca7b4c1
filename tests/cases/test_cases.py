"""Small projects whose exit status turns on what surrounds the prover. cases.toml says how each is run."""

import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

pytestmark = pytest.mark.evidence
HOME = Path(__file__).parent
CASES = tomllib.loads((HOME / "cases.toml").read_text("utf-8"))
COMMIT = ("init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm before")


@pytest.mark.parametrize("name", CASES)
def test_case(name, project, cli, monkeypatch):
    case, root = CASES[name], project({})

    def lay(folder):
        if folder.exists():
            shutil.copytree(folder, root, ignore=shutil.ignore_patterns("before"), dirs_exist_ok=True)
        for manifest in root.rglob("manifest.toml"):  # Under its real name, every `check` of this tree would find it.
            manifest.replace(manifest.with_name("verify.toml"))

    lay(HOME / name)
    lay(HOME / name / "before")
    monkeypatch.chdir(root / case.get("repo", "."))
    if "known" in Path("verify.toml").read_text("utf-8"):
        assert cli("accept").status == 0
    for command in COMMIT if case["run"] == "diff" else ():
        subprocess.run(["git", *command.split()], check=True)
    lay(HOME / name)
    run = cli("diff", "--base", "HEAD") if case["run"] == "diff" else cli("check")
    assert run.status in case["status"], f"{case['why']}\n{run.out}{run.err}"
    assert "Traceback" not in run.err
