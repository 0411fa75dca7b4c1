import errno
import json
import tempfile
from pathlib import Path

import pytest

from verifier.base import saved
from verifier.base.errors import InputError
from verifier.base.results import FORMAT, Report
from verifier.base.saved import Run
from verifier.ui.gate import publish
from verifier.ui.reports.files import withdraw

REPORTS = ["junit.xml", "report.html", "report.json", "report.sarif", "summary.md"]


@pytest.fixture
def out(tmp_path, mixed):
    """Holds a green run with a known finding."""
    report = mixed()
    del report.results[3:]
    publish(lambda: Run(report), tmp_path / "out")
    assert "PASSED" in (tmp_path / "out/summary.md").read_text("utf-8")
    return tmp_path / "out"


def assert_red(out, cause, names=REPORTS):
    for name in names:
        assert cause in (out / name).read_text("utf-8")
        assert "PASSED" not in (out / name).read_text("utf-8")


def test_a_run_leaves_its_reports_and_a_counterexample_that_loads(out):
    assert sorted(path.name for path in out.iterdir()) == ["counterexamples", *REPORTS]
    file = json.loads((out / "report.json").read_text("utf-8"))["results"][2]["counterexample"]["file"]
    assert list((out / "counterexamples").iterdir()) == [Path(file)]
    assert saved.load(Path(file)).property == "lowest-index"


@pytest.mark.parametrize("error", [InputError("bad \udcff key"), KeyboardInterrupt("bad"), ZeroDivisionError("bad")])
def test_nothing_green_or_stale_stays_during_or_after_a_failed_run(out, error):
    def produce():
        assert_red(out, "the run did not finish")  # All that a killed run would leave.
        assert not any((out / "counterexamples").iterdir())
        raise error

    with pytest.raises(type(error)):
        publish(produce, out)
    assert_red(out, "bad")


def test_a_run_that_cannot_start_withdraws_the_last_one(out):
    withdraw(out, "bad usage")
    assert_red(out, "bad usage")


def test_the_users_files_stay(out):
    (own,) = (out / "counterexamples").iterdir()
    kept = [out / "notes.txt", own.with_name("mine.json"), own.with_name("edited-0123abcd.json")]
    for path in kept:
        path.write_bytes(own.read_bytes())
    publish(lambda: Run(Report(FORMAT, [])), out)
    assert [path.exists() for path in (own, *kept)] == [False, True, True, True]


def test_replay_keeps_the_file_that_it_reads(out):
    publish(lambda: Run(Report(FORMAT, [])), out, keep_counterexamples=True)
    assert any((out / "counterexamples").iterdir())


def test_one_unwritable_report_stops_the_run_at_once_and_turns_the_others_red(out):
    (out / "junit.xml").unlink()
    (out / "junit.xml").mkdir()
    with pytest.raises(InputError, match=r"junit\.xml: cannot write there"):
        publish(pytest.fail, out)
    assert_red(out, "did not finish", REPORTS[1:])


def test_a_folder_that_takes_no_new_file_keeps_no_green_report(out, monkeypatch):
    def refuse(**_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryDirectory", refuse)  # File modes would not stop root.
    with pytest.raises(InputError, match="cannot write there: Permission denied"):
        publish(pytest.fail, out)
    assert_red(out, "did not finish")


def test_a_file_in_place_of_the_folder_is_bad_usage(project, cli):
    project({"taken": "mine"})
    outcome = cli("check", "--bundled", "--out", "taken")
    assert (outcome.status, Path("taken").read_text()) == (2, "mine")
    assert "taken: cannot write there" in outcome.err


def test_an_unwritable_cache_costs_only_the_saved_files(mixed, monkeypatch):
    report = mixed()
    monkeypatch.setenv("TENSIX_VERIFY_CACHE", str(Path(".git/HEAD").absolute()))
    assert publish(lambda: Run(report), None).status() == 1
    assert "choose a folder with --out" in report.notes[-1]
