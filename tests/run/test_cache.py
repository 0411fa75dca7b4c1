"""A cached result is used only where a new run would give the same."""

import os

import pytest

from verifier.base import store
from verifier.base.paths import ARCH


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TENSIX_VERIFY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def was_cached(run):
    return run.result("negated").get("cached", False)


def test_only_an_unchanged_job_is_recalled(negate, project, cli):
    folder = negate('\n#include "step.h"\n', files={"step.h": ""})
    assert [was_cached(cli("check", *extra)) for extra in ([], [], ["--no-cache"], ["--seed", 1])] == [0, 1, 0, 0]
    for name, old, new in [("step.h", "", "TTI_SFPSETSGN(0, 0, 0, 1);"), ("my.py", "width - 1", "width - 2")]:
        text = (folder / name).read_text()
        project({name: text.replace(old, new)})
        assert cli("check").status == 1
        project({name: text})
        assert was_cached(cli("check"))


def test_a_chip_description_is_part_of_the_key(negate, project, cli):
    manifest = negate("TTI_SFPTRANSP(0, 0, 0, 0); TTI_SFPTRANSP(0, 0, 0, 0);") / "verify.toml"
    manifest.write_text(manifest.read_text().replace("wormhole", "mine"))
    assert not (ARCH / "mine").exists()
    project({"mine/chip.toml": 'based_on = "wormhole"'})
    assert cli("check").status == 0
    project({"mine/chip.toml": 'based_on = "wormhole"\ndrop_features = ["transpose"]'})
    assert cli("check").status == 3


def test_a_spec_that_can_reach_outside_its_file_is_not_cached(negate, cli):
    spec = negate() / "my.py"
    spec.write_text("import os\n" + spec.read_text())
    assert not any(was_cached(cli("check")) for _ in range(2))


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data.replace(b"\xa7refuted", b"\xa6proved")]
)
def test_a_damaged_entry_is_not_used(negate, cli, cache, damage):
    negate("TTI_SFPSETSGN(0, 0, 0, 1);")
    assert cli("check").status == 1
    (entry,) = (cache / "results").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    run = cli("check")
    assert (run.status, was_cached(run)) == (1, False)


def test_the_cache_keeps_what_was_used_last_and_all_that_is_not_its_own(cache, monkeypatch):
    monkeypatch.setenv("TENSIX_VERIFY_CACHE_MB", "1")
    for age, key in enumerate("abcd"):
        store.save("results", key, bytes(400_000))
        os.utime(cache / "results" / store.digest(key.encode()), (age, age))
    (cache / "results" / "mine.txt").write_bytes(bytes(2 << 20))
    assert store.load("results", "a")
    store.prune()
    assert [key for key in "abcd" if store.load("results", key)] == ["a", "d"]
    assert (cache / "results" / "mine.txt").exists()


def test_a_run_prunes_the_cache(negate, cli, monkeypatch):
    negate()
    store.save("results", "old", b"result")
    monkeypatch.setenv("TENSIX_VERIFY_CACHE_MB", "0")
    assert (cli("check").status, store.load("results", "old")) == (0, None)
    monkeypatch.setenv("TENSIX_VERIFY_CACHE_MB", "1 GB")
    assert "TENSIX_VERIFY_CACHE_MB must be a whole number" in cli("check", "--seed", 1).err
