import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from verifier.base.paths import KERNELS
from verifier.ui.cli import main

DOCS = Path(__file__).parents[3] / "docs"


@pytest.mark.evidence
@pytest.mark.parametrize("page", ["reports.md", "python.md", "ci.md", "mutation.md"])
def test_the_examples_run(page, project):
    shutil.copytree(KERNELS / "max_pool", project({}) / "kernels/max_pool")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, {"__name__": "example"})
        else:
            for line in text.splitlines():
                assert run(line) == 0, line


def run(line):
    program, *args = [str(next(Path().glob(word))) if "*" in word else word for word in shlex.split(line)]
    if program == "pytest":
        return subprocess.run([sys.executable, "-m", "pytest", "-p", "verifier.pytest_plugin", *args]).returncode
    assert program == "tensix-verify"
    return main(args)
