import gzip
import json
import re
from pathlib import Path

import pytest

from verifier.base.events import Push
from verifier.chip.loading import load_chip
from verifier.frontend.compute.buffers import CircularBuffer
from verifier.frontend.compute.build import ComputeBuild
from verifier.frontend.compute.driver import build_threads

ROOT = Path(__file__).parents[3]
CORES = ROOT.parent / "shared" / "cores"
BUFFERS = {0: CircularBuffer(format="bf16", pages=1, input=True), 16: CircularBuffer(format="bf16", pages=1)}
SMALL = """
#include "api/compute/common.h"
void kernel_main() { MATH(TTI_SETC16(%d, 0)); }
"""


def built(folder, source, chip, **keys):
    build = ComputeBuild(origin="test", folder=str(folder), source=source, tree="ttnn==0.81.1", buffers=BUFFERS, **keys)
    return build_threads(build, load_chip(chip))


@pytest.mark.skipif(not CORES.is_dir(), reason="the recordings are not here")
@pytest.mark.parametrize("chip", ["wormhole", pytest.param("blackhole", marks=pytest.mark.evidence)])
def test_a_copy_has_the_events_of_its_recording(chip):
    """But for addresses in L1 and Dst."""
    with gzip.open(CORES / f"{chip}.jsonl.gz") as lines:
        unpack, math, pack = json.loads(next(lines))["threads"]
    program = built(Path(__file__).parent, "copy.cpp", chip, runtime_args=(0, 1, 1))
    for ours, theirs in zip(program.threads, (unpack[1:], math, pack), strict=True):
        kinds = [e.word.bits >> 24 if isinstance(e, Push) else [type(e).__name__.lower(), e.address] for e in ours]
        assert kinds == [event >> 24 if isinstance(event, int) else event[:2] for event in theirs]


@pytest.mark.evidence
def test_an_edit_is_built_again_and_generated_files_of_a_real_build_are_passed_over(tmp_path):
    folder = tmp_path / "é x"
    folder.mkdir()
    (folder / "chlkc_math.cpp").write_text("#error not this one", "utf-8")
    for register in (2, 3):
        (folder / "k.cpp").write_text(SMALL % register, "utf-8-sig", newline="\r\n")
        words = [event.word for event in built(folder, "k.cpp", "wormhole").threads[1] if isinstance(event, Push)]
        assert (words[-1].bits >> 16, words[-1].location.line) == (0xB200 + register, 3)


@pytest.mark.slow
def test_the_manual_leads_from_a_source_to_the_findings_that_it_shows(project, cli):
    page = (ROOT / "docs/compute.md").read_text("utf-8")
    source, manifest, spec = (re.search(rf"```{kind}\n(.*?)```", page, re.S)[1] for kind in ("cpp", "toml", "python"))
    wrong_tile, race = re.findall(r"```text\n(.*?)```", page, re.S)
    project({"copy.cpp": source, "verify.toml": manifest})
    assert "PASSED: 5 proved" in cli("check").out
    project({"own.py": spec, "verify.toml": manifest.replace("copy_tiles", "relu_tiles")})
    assert cli("check").verdicts()["relu"] == "refuted"
    for shown, old, new in ((wrong_tile, "(0, tile, tile)", "(0, 0, tile)"), (race, "tile_regs_wait();", "")):
        project({"copy.cpp": source.replace(old, new), "verify.toml": manifest})
        assert set(shown.splitlines()) <= set(cli("check").out.splitlines())
