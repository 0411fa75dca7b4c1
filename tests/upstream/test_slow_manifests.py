"""The gate does not run these, so at least their tables and specs must stay valid."""

from pathlib import Path

import pytest

from verifier.apps.planning import manifest_jobs
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted

UPSTREAM = Path(__file__).parents[2] / "upstream"


@pytest.mark.parametrize("path", sorted(UPSTREAM.glob("*/slow.toml")), ids=lambda path: path.parent.name)
def test_every_table_is_planned(path):
    manifest = Manifest(path)
    assert {job.kernel for job in manifest_jobs(manifest, Wanted())} >= set(manifest.sections["kernel"])
