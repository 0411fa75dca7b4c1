"""Each command of a `console` block prints the lines below it."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.evidence
@pytest.mark.parametrize("page", ["README.md", "docs/your-kernel.md", "docs/diff.md"])
def test_the_sessions_print_what_they_show(page, project, max_pool, cli):
    text = (ROOT / page).read_text("utf-8")
    if files := dict(re.findall(r"```\w+\n(?://|#) (\S+)\n(.*?)```", text, re.S)):
        project(files)
    else:
        max_pool()
    sessions = re.findall(r"```console\n\$ tensix-verify (.*?)```", text, re.S)
    assert sessions
    for session in sessions:
        command, *lines = session.splitlines()
        assert set(lines) <= set(cli(*shlex.split(command)).out.splitlines())
