import re
from pathlib import Path

import pytest

from verifier.chip.loading import load_chip
from verifier.frontend.compute.buffers import CircularBuffer
from verifier.frontend.compute.build import ComputeBuild
from verifier.frontend.compute.driver import build_threads

HERE = Path(__file__).parent
COPY = (HERE / "copy.cpp").read_text("utf-8")
FAULTS = re.findall(r"\w+", re.search(r"enum Fault \{(.*?)\}", COPY, re.S)[1])


def built_here(**keys):
    """The folder is part of a program's key in the cache, so the source stays in one place for all tests."""
    return ComputeBuild(**keys | {"folder": str(HERE)})


@pytest.fixture(scope="session")
def warm_front_end():
    """Workers fork, and then find the tree checked and the line tables read."""
    buffers = {0: CircularBuffer(format="bf16", pages=1, input=True), 16: CircularBuffer(format="bf16", pages=1)}
    build = built_here(origin="", source="copy.cpp", tree="ttnn==0.81.1", buffers=buffers, runtime_args=(0, 1, 1))
    build_threads(build, load_chip("wormhole"))


@pytest.fixture
def copies(project, monkeypatch, warm_front_end):
    """A manifest with `mine`, which commits a fault, and the right `plain`."""
    monkeypatch.setattr("verifier.run.compute_jobs.ComputeBuild", built_here)

    def write(fault="NONE", keys="", *, chips='["wormhole"]', pages=4, plain_fault="NONE", files=None):
        manifest = f"""
            [defaults]
            tree = "ttnn==0.81.1"
            source = "copy.cpp"
            chips = {chips}
            buffers.0 = {{ format = "bf16", pages = {pages}, input = true }}
            buffers.16 = {{ format = "bf16", pages = {pages} }}

            [compute.plain]
            runtime_args = [{FAULTS.index(plain_fault)}, 4, 1]

            [compute.mine]
            runtime_args = [{FAULTS.index(fault)}, 2, 2]
            {keys}
        """
        return project({"verify.toml": manifest} | (files or {}))

    return write


@pytest.fixture
def mine(copies, cli):
    def check(*args, options=(), **keys):
        copies(*args, **keys)
        return cli("check", "-k", "mine", "--jobs", "1", *options)

    return check


@pytest.fixture
def line_of():
    return lambda text: 1 + COPY[: COPY.index(text)].count("\n")
