import os
from functools import cache
from pathlib import Path

import pytest

from verifier.chip.loading import load_chip
from verifier.frontend import Build, build_program

chip_named = cache(load_chip)


@pytest.fixture
def make(tmp_path):
    """Builds `call`, after writing `header` (if given) to kernel.h in a fresh folder."""

    def make(call="kernel(chunk);", header=None, chip="wormhole", use_cache=False, **settings):
        if header is not None:
            (tmp_path / "kernel.h").write_bytes(header.encode() if isinstance(header, str) else header)
            settings.setdefault("source", "kernel.h")
        settings = {"origin": "verify.toml: [kernel.k]", "folder": str(tmp_path), "source": ""} | settings
        return build_program(Build(call=call, **settings), chip_named(chip), use_cache=use_cache)

    return make


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TENSIX_VERIFY_CACHE", str(folder))
    return folder


@pytest.fixture
def no_process_left():
    def children():
        tasks = f"/proc/{os.getpid()}/task"
        return {pid for task in Path(tasks).glob("*/children") for pid in task.read_text().split()}

    before = children()
    yield
    assert children() <= before
