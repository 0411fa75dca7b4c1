"""`init` and then `check`, with no edit, on each SFPU header of a release. docs/vectors.md lists the exceptions."""

import re
from pathlib import Path

import pytest

from tests.frontend.vectors.running import chip_named
from verifier.frontend import Build
from verifier.frontend.trees import LENDER, find_headers

PAGE = Path(__file__).parents[3] / "docs/vectors.md"
NO_KERNEL = "no kernel"


def exceptions(chip):
    """The reason for each header that the page lists."""
    section = PAGE.read_text("utf-8").partition("## The vendor's headers")[2].partition("\n## ")[0]
    rows = re.findall(rf"^\| (`.*`) \| (?:both|{chip.title()}) \| (.*) \|$", section, re.MULTILINE)
    return {name: reason for names, reason in rows for name in re.findall(r"`(\S+)`", names)}


def sfpu_headers(chip):
    build = Build(origin="", folder=".", source="", call="", tree=LENDER)
    folders = [folder for folder in find_headers(build, chip_named(chip)).library if chip in str(folder)]
    return sorted({path for folder in folders for path in folder.rglob("ckernel_sfpu_*.h")})


def short_name(header):
    return "sfpu/" * ("llk_sfpu" not in header.parts) + header.stem.removeprefix("ckernel_sfpu_")


@pytest.mark.slow
@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_nearly_every_header_gets_a_verdict(cli, tmp_path, chip):
    headers, listed, undecided = sfpu_headers(chip), exceptions(chip), []
    for number, header in enumerate(headers):
        manifest = tmp_path / f"{number}.toml"
        drafted = cli("init", header, "--chip", chip, "--out", manifest).status == 0
        checked = cli("check", manifest) if drafted else None
        if not checked or not (checked.results(verdict="proved") or checked.results(verdict="refuted")):
            undecided.append(short_name(header))
    assert set(undecided) <= set(listed)
    helpers = sum(listed[name].startswith(NO_KERNEL) for name in undecided)
    assert len(headers) - len(undecided) >= 0.95 * (len(headers) - helpers)
