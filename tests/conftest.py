import gc
import json
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from verifier.base.paths import KERNELS
from verifier.base.program import Location, Word
from verifier.chip.loading import load_chip
from verifier.ui.cli import main

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # As the program does.


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    report: dict | None

    def results(self, **wanted):
        return [r for r in self.report["results"] if all(r[key] == value for key, value in wanted.items())]

    def result(self, property, **wanted):
        (found,) = self.results(property=property, **wanted)
        return found

    def verdicts(self, **wanted):
        results = self.results(**wanted)
        verdicts = {result["property"]: result["verdict"] for result in results}
        assert len(verdicts) == len(results), "name one kernel, chip and format"
        return verdicts


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files, given as {name: text}, into an empty current folder, and returns that folder."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")
        return folder

    return write


@pytest.fixture
def cli(tmp_path, capsys):
    """Runs a command line. Commands that write reports write them to `tmp_path / "out"`."""

    def run(*args):
        args, out = [str(arg) for arg in args], tmp_path / "out"
        reports = args[0] in ("check", "diff", "pool") and "--out" not in args
        capsys.readouterr()
        status = main([*args, "--out", str(out)] if reports else args)
        report = json.loads((out / "report.json").read_text("utf-8")) if reports else None
        return Outcome(status, *capsys.readouterr(), report)

    return run


@pytest.fixture(scope="session")
def assemble():
    named = cache(load_chip)

    def assemble(chip, text):
        """Words from text such as "LOAD vd=1 mode=3; NOP". SFP may be left off, and each word has its own line."""
        chip = named(chip) if isinstance(chip, str) else chip
        words = []
        for number, (name, *operands) in enumerate([line.split() for line in text.split(";") if line.strip()], 1):
            encoding = chip.instructions.get(f"SFP{name}") or chip.instructions[name]
            given = {field: int(value, 0) for field, value in (operand.split("=") for operand in operands)}
            assert given.keys() <= encoding.fields.keys()
            defaults = {"modifier": -1}  # The modifier that launch sets to "no step".
            bits = encoding.encode(*[(defaults | given).get(field, 0) for field in encoding.fields])
            words.append(Word(bits, (Location("kernel.h", number),)))
        return words

    return assemble


NEGATE_HEADER = """
#include "ckernel.h"
#include "sfpi.h"
namespace ckernel::sfpu {
constexpr uint32_t STAY = sfpi::SFPLOAD_ADDR_MODE_NOINC;
inline void load(uint32_t reg, uint32_t address) { TT_SFPLOAD(reg, 0, STAY, address); }
inline void store(uint32_t reg, uint32_t address) { TT_SFPSTORE(reg, 0, STAY, address); }
inline void negate(uint32_t chunk = 0) {
    for (uint32_t address = 0; address < 4; address += 2) {
        load(0, address);
        TTI_SFPMOV(0, 0, 0, 1);
        // more
        store(0, address);
    }
}
}
"""
NEGATE_SPEC = """
from verifier.spec import flush, spec

@spec
def negated(k):
    x, y = k.input("x", 0, rows=4, layout="dst"), k.output("y", 0, rows=4, layout="dst")
    for at in x:
        y.expect("negated", at, flush(x[at], k.format) ^ 1 << k.format.width - 1)
"""
NEGATE_MANIFEST = """
[kernel.negate]
source = "negate.h"
chips = ["wormhole"]
formats = ["fp32"]
call = "negate();"
spec = { name = "negated" }
"""


@pytest.fixture
def negate(project):
    """A project with one small kernel that meets its spec. `more` is C++ that runs before each store."""

    def write(more="", keys="", files=None):
        header = NEGATE_HEADER.replace("// more", more)
        return project(
            {"negate.h": header, "my.py": NEGATE_SPEC, "verify.toml": NEGATE_MANIFEST + keys} | (files or {})
        )

    return write


@pytest.fixture
def max_pool(project):
    """A copy of our max-pool kernels, with one piece of text replaced."""

    def write(file="verify.toml", old="", new=""):
        source = KERNELS / "max_pool"
        files = {str(p.relative_to(source)): p.read_text("utf-8") for p in source.rglob("*") if p.is_file()}
        assert old in files[file]
        return project(files | {file: files[file].replace(old, new, 1)})

    return write


@pytest.fixture
def git():
    def run(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def commit(git):
    def run():
        git("init", "-q")
        git("add", "-A")
        git("commit", "-qm", "base")

    return run
