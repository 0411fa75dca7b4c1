"""The tables of verdicts in the docs, against the manifests and against real runs of them.

A property is proved unless a row says otherwise. Where several rows speak of it, the last one counts.
"""

import os
import re
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest

import verifier
from verifier.apps.planning import manifest_jobs
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted

ROOT = Path(__file__).parents[2]
FOLDERS = sorted({path.parent.name for path in ROOT.glob("upstream/*/*.toml")} - {"pool2d", "functions", "compute"})
PAGES = ("upstream.md", "vectors.md")
CHIPS = {"both": ("wormhole", "blackhole"), "Wormhole": ("wormhole",), "Blackhole": ("blackhole",)}
LONG_SECONDS, SHORT_SECONDS = 900, 30  # For a proof that is stated to succeed, and for one that is stated not to.


class Row(NamedTuple):
    folder: str
    patterns: list[str]
    chips: tuple[str, ...]
    properties: list[str]
    verdict: str

    def names(self, kernel, chip):
        return chip in self.chips and any(fnmatchcase(kernel, pattern) for pattern in self.patterns)


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


@cache
def table():
    return [row for page in PAGES for row in table_of(page)]


def table_of(page):
    section = (ROOT / "docs" / page).read_text("utf-8").partition("## Verdicts")[2].partition("\n## ")[0]
    _header, _rule, *lines = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")]
    rows = []
    for folder, entries, _covers, chips, properties, verdict in lines:
        folder = folder.strip() or rows[-1].folder
        (word,) = re.findall(r"^\W*(proved|refuted|unknown)", verdict)
        rows.append(Row(folder, quoted(entries) or rows[-1].patterns, CHIPS[chips.strip()], quoted(properties), word))
    return rows


def rows_of(folder):
    return [row for row in table() if row.folder == folder]


def stated(folder, kernel, chip):
    return {name: row.verdict for row in rows_of(folder) if row.names(kernel, chip) for name in row.properties}


def jobs_of(folder):
    manifests = sorted((ROOT / "upstream" / folder).glob("*.toml"))
    return [job for path in manifests for job in manifest_jobs(Manifest(path), Wanted())]


def test_each_row_is_about_a_folder():
    assert {row.folder for row in table()} == set(FOLDERS)


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_table_lists_each_entry_and_just_its_known_findings(folder):
    jobs = jobs_of(folder)
    for job in jobs:
        verdicts = stated(folder, job.kernel, job.chip)
        assert verdicts, f"no row names {job}"
        assert {name for name, verdict in verdicts.items() if verdict == "refuted"} == set(job.known), str(job)
    for row in rows_of(folder):
        for pattern, chip in ((pattern, chip) for pattern in row.patterns for chip in row.chips):
            assert any(job.chip == chip and fnmatchcase(job.kernel, pattern) for job in jobs), (pattern, chip)


def run_folder(folder, out):
    """Entries with a property that is stated to stay open get little time."""
    jobs, results = jobs_of(folder), []
    open_ended = {job.kernel for job in jobs if "unknown" in stated(folder, job.kernel, job.chip).values()}
    groups = {LONG_SECONDS: {job.kernel for job in jobs} - open_ended, SHORT_SECONDS: open_ended}
    workers = int(os.environ.get("TENSIX_VERIFY_SLOW_JOBS", "0")) or None
    for seconds, kernels in groups.items():
        if kernels:
            manifests = sorted({job.manifest for job in jobs if job.kernel in kernels})
            exact = [f"[{kernel[0]}]{kernel[1:]}" for kernel in sorted(kernels)]  # A glob must match the whole name.
            report = verifier.check(*manifests, kernels=exact, timeout=seconds, jobs=workers, out=out / f"{seconds}s")
            results += report.results
    return results


@pytest.mark.slow
@pytest.mark.parametrize("folder", FOLDERS)
def test_each_verdict_is_the_stated_one(folder, tmp_path):
    results = run_folder(folder, Path(os.environ.get("TENSIX_VERIFY_SLOW_OUT", tmp_path)) / folder)
    wrong = []
    for result in results:
        expected = stated(folder, result.kernel, result.chip).get(result.property, "proved")
        # A faster machine may finish a proof. A known finding must be the one that was accepted, and the only one.
        holds = result.verdict in ("unknown", "proved") if expected == "unknown" else result.verdict == expected
        if not holds or (expected == "refuted" and result.status() != 0):
            wrong.append(f"{result.kernel} on {result.chip} in {result.format}: {result.property} is {result.verdict}")
    assert not wrong

    checked = {(result.kernel, result.chip, result.property) for result in results}
    for job in jobs_of(folder):
        for name in stated(folder, job.kernel, job.chip):
            if name not in ("equivalent", "chips-agree") or name in job.subjects:
                assert (job.kernel, job.chip, name) in checked
    for row in rows_of(folder):
        for name in row.properties:
            assert any(row.names(kernel, chip) and found == name for kernel, chip, found in checked), row


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["compute", "compute/pooling"])
def test_the_other_compute_kernels_hold_but_for_their_known_findings(folder, tmp_path):
    report = verifier.check(ROOT / "upstream" / folder / "slow.toml", timeout=LONG_SECONDS, out=tmp_path)
    assert report.results
    assert [(result.kernel, result.property, result.verdict) for result in report.results if result.status()] == []
