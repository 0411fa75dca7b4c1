import shutil
from pathlib import Path

import pytest

from verifier.frontend.trees import LENDER
from verifier.frontend.wheels import wheel_headers


@pytest.fixture
def change_checkout(project, commit, cli):
    """Adds a file to a release's tt-llk, commits that, edits the file, and runs `diff`."""

    def run(*edits, file, text, options=("--chip", "wormhole")):
        llk = wheel_headers(LENDER) / "ttnn/tt_metal/tt-llk"
        for name in ("tt_llk_wormhole_b0", "common", "tools"):
            shutil.copytree(llk / name, name, dirs_exist_ok=True)
        types = next(llk.parent.glob("hw/ckernels/wormhole_b0/**/llk_sfpu_types.h"))
        project({file: text, "tests/helpers/include/llk_sfpu_types.h": types.read_text()})
        commit()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        Path(file).write_text(text)
        return cli("diff", "--base", "HEAD", "--jobs", "1", "--cases", "64", *options)

    return run
