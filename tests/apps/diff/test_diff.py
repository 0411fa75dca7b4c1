from pathlib import Path

import pytest

import verifier
from verifier.apps.diff.pairs import file_pair

ABSOLUTE = "TTI_SFPSETSGN(0, 0, 0, 1);"
HARMLESS = "TTI_SFPMOV(0, 0, 1, 0); TTI_SFPMOV(0, 1, 0, 0);"


@pytest.mark.parametrize(("step", "status"), [(HARMLESS, 0), (ABSOLUTE, 1)])
def test_a_change_in_an_included_header_counts(negate, project, cli, git, commit, step, status):
    negate('\n#include "more/step.h"\n', files={"more/step.h": ""})
    commit()
    project({"more/step.h": step})
    before = git("status", "--porcelain"), Path(".git/index").read_bytes()
    run = cli("diff", "--base", "HEAD")
    assert (run.status, run.result("equivalent")["verdict"]) == (status, "refuted" if status else "proved")
    assert run.result("equivalent")["cost"]["instructions"] > run.result("equivalent")["reference_cost"]["instructions"]
    assert (git("status", "--porcelain"), Path(".git/index").read_bytes()) == before
    if status:
        replayed = verifier.replay(run.result("equivalent")["counterexample"]["file"])
        assert replayed.status() == cli("replay", replayed.results[0].counterexample.file).status == 1


@pytest.mark.parametrize("route", ["absolute path", "link", "submodule"])
def test_the_base_is_read_from_git_however_a_header_is_reached(negate, project, cli, git, commit, route):
    folder = project({"more/step.h": ""})
    if route == "link":
        Path("linked").symlink_to(folder / "more")
    if route == "submodule":
        git("-C", "more", "init", "-q")
        git("-C", "more", "add", "-A")
        git("-C", "more", "commit", "-qm", "base")
    negate('\n#include "step.h"\n', f'includes = ["{"linked" if route == "link" else folder / "more"}"]')
    commit()
    project({"more/step.h": ABSOLUTE})
    assert cli("diff", "--base", "HEAD").result("equivalent")["verdict"] == "refuted"


@pytest.mark.parametrize(
    ("name", "folder", "ignored"),
    [("more/step.h", ".", "negate.h"), ("project/more/step.h", "..", "build"), ("step.h", "build", "build")],
    ids=["generated source", "parent folder", "untracked link"],
)
def test_todays_code_never_stands_in_for_the_old(negate, project, cli, commit, name, folder, ignored):
    negate(f'\n#include "{name}"\n', f'includes = ["{folder}"]', {"more/step.h": "", ".gitignore": ignored})
    commit()
    Path("build").mkdir()
    Path("build/step.h").symlink_to("../more/step.h")
    project({"more/step.h": ABSOLUTE})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, "the old version cannot be built" in run.result("equivalent")["reason"]) == (3, True)


@pytest.mark.parametrize("linked", [False, True])
def test_a_kernel_is_found_again_if_its_manifest_moved_or_is_a_link(negate, project, cli, commit, linked):
    folder = negate()
    project({f"a/{name}": (folder / name).read_text() for name in ("negate.h", "my.py")})
    Path("verify.toml").rename("shared.toml" if linked else "a/verify.toml")
    if linked:
        Path("a/verify.toml").symlink_to("../shared.toml")
    commit()
    project({"a/negate.h": Path("negate.h").read_text().replace("SFPMOV(0, 0, 0, 1)", "SFPMOV(0, 0, 0, 0)")})
    if not linked:
        Path("a").rename("b")
    assert cli("diff", "--base", "HEAD").result("equivalent")["verdict"] == "refuted"


@pytest.mark.parametrize("files", [("../old/kernels/k.h", "kernels/k.h"), ("kernels/k.h", "../old/kernels/k.h")])
def test_a_file_in_another_checkout_includes_that_checkouts_headers(negate, project, cli, files):
    header = (negate('\n#include "lib/step.h"\n') / "negate.h").read_text()
    project({"kernels/k.h": header, "lib/step.h": ABSOLUTE, "../old/kernels/k.h": header, "../old/lib/step.h": ""})
    assert cli("diff", *files, "--chip", "wormhole", "--call", "negate();").status == 1


def test_rows_that_the_spec_keeps_are_no_scratch(negate, cli, commit):
    spec = negate() / "my.py"
    spec.write_text(spec.read_text() + '    k.keep_rest("negated", y)\n')
    commit()
    negate("store(0, 8);", files={"my.py": spec.read_text()})
    assert cli("diff", "--base", "HEAD").result("equivalent")["verdict"] == "refuted"


@pytest.mark.slow
@pytest.mark.parametrize("tracked", [False, True])
def test_todays_entry_runs_on_the_old_sources_if_the_base_has_no_manifest(negate, project, cli, git, commit, tracked):
    manifest = (negate() / "verify.toml").read_text().replace("negate.h", "../negate.h")
    Path("verify.toml").unlink()
    commit()
    negate(ABSOLUTE)
    Path("verify.toml").unlink()
    project({"checks/verify.toml": manifest, "checks/my.py": Path("my.py").read_text()})
    if tracked:
        git("add", "-A")
    run = cli("diff", "--base", "HEAD")
    assert (run.status, run.verdicts()["equivalent"]) == (1, "refuted")
    assert cli("replay", run.result("equivalent")["counterexample"]["file"]).status == 1

    project({"negate.h": Path("negate.h").read_text().replace("negate", "renamed")})
    project({"checks/verify.toml": manifest.replace("negate()", "renamed()")})
    run = cli("diff", "--base", "HEAD")
    assert ("new since HEAD, so checked in full" in run.out, run.verdicts()["change-covered"]) == (True, "unknown")


def test_a_header_that_came_with_its_manifest_is_new(negate, project, cli, commit):
    project({"README": ""})
    commit()
    negate(ABSOLUTE)
    assert cli("diff", "--base", "HEAD").verdicts()["negated"] == "refuted"


@pytest.mark.parametrize(
    ("old", "new", "given", "trees"),
    [
        ("a/tt_llk_x/k.h", "b/tt_llk_x/k.h", "b", ["a", "b"]),
        ("a/tt_llk_x/k.h", "b/tt_llk_x/k.h", "a", ["a", "b"]),
        ("a/tt_llk_x/k.h", "k.h", "", ["a", "a"]),
        ("a/tt_llk_x/k.h", "k.h", "b", ["b", "b"]),
    ],
)
def test_each_file_is_built_with_the_tree_that_it_lies_in(project, old, new, given, trees):
    project({f"{tree}/tt_llk_x/common/inc/ckernel.h": "" for tree in "ab"})
    pair = file_pair(Path(old), Path(new), {"tree": given} if given else {}, {})
    assert [Path(side["tree"]).name for side in (pair.old, pair.new)] == trees


def test_a_call_that_the_old_file_lacks_suggests_the_old_options(project, cli):
    project({"old.h": "", "new.h": "inline void k() { TTI_SFPNOP; }"})
    run = cli("diff", "old.h", "new.h", "--chip", "wormhole", "--call", "k();")
    assert (run.status, "--old-call" in run.err) == (2, True)


def test_a_modifier_that_is_left_to_the_launcher_is_a_hazard_and_may_step_by_anything(project, cli):
    header = "inline void k() {{ for (int i = 0; i < 2; i++) {{ TTI_SFPSTORE(9, 0, {}, 0); {} }} }}"
    project({"old.h": header.format("ADDR_MOD_3", "sfpi::dst_reg++;"), "new.h": header.format("ADDR_MOD_2", "")})
    run = cli("diff", "old.h", "new.h", "--chip", "wormhole", "--call", "k();")
    assert run.verdicts() == {"equivalent": "refuted", "hazard-free": "refuted"}


def test_a_change_that_writes_to_another_tile_or_adds_a_hazard_fails(negate, cli, commit):
    negate()
    commit()
    negate("store(0, 64); TTI_SFPPUSHC(0, 0, 0, 0);")
    verdicts = cli("diff", "--base", "HEAD").verdicts()
    assert verdicts == {"equivalent": "proved", "frame": "refuted", "hazard-free": "refuted"}


def test_a_hazard_that_the_base_had_too_does_not_fail(negate, cli, commit):
    negate("TTI_SFPPUSHC(0, 0, 0, 0);")
    commit()
    run = cli("diff", "--base", "HEAD")
    assert (run.status, run.verdicts()["hazard-free"]) == (0, "refuted")


def test_a_line_that_hits_its_hazard_more_often_than_before_fails(negate, cli, commit):
    hazard = "TTI_SFPMAD(1, 1, 9, 1, 0); {} TTI_SFPMOV(0, 1, 2, 0);"
    negate(hazard.format("if (address) TTI_SFPNOP;"))
    commit()
    assert cli("diff", "--base", "HEAD").status == 0
    negate(hazard.format(""))
    assert cli("diff", "--base", "HEAD").status == 1


def test_an_unknown_revision_or_a_folder_outside_git(negate, cli, commit):
    negate()
    assert "not a git repository" in cli("diff", "--base", "HEAD").err
    commit()
    run = cli("diff", "--base", "nowhere")
    assert (run.status, "no revision 'nowhere'" in run.err) == (2, True)


@pytest.mark.parametrize(("outputs", "status"), [([], 1), (["--output", "y=0:4:dst"], 0)])
def test_scratch_rows_count_only_if_no_output_is_declared(negate, cli, outputs, status):
    (negate("store(0, 8);") / "negate.h").rename("old.h")
    negate()
    run = cli("diff", "old.h", "negate.h", "--chip", "wormhole", "--call", "negate();", *outputs)
    same, scratch = run.result("equivalent")["parts"]
    assert (run.status, same["verdict"], scratch["verdict"]) == (status, "proved", "refuted")
    assert (scratch["name"], "scratch" in run.out) == ("tile 0, Dst rows 8-11", True)


def test_a_reversed_swap_changes_indices_on_ties_alone(max_pool, cli):
    max_pool()
    calls = ["--old-call", "swap_order_plain<false>(0, 2);", "--call", "swap_order_reversed<false>(0, 2);"]
    spec = ["--spec", '{ name = "max_with_index", rows = 4, layout = "row_major" }']
    run = cli("diff", *["swapping/swap_order.h"] * 2, "--chip", "blackhole", *calls, *spec)
    assert "values: equal for all inputs" in run.out
    assert "indices: differ on ties" in run.out
    assert cli("replay", run.result("equivalent")["counterexample"]["file"]).status == 1


def test_a_difference_that_a_tie_shows_but_does_not_cause_is_not_put_down_to_ties(max_pool, cli):
    max_pool()
    wrong = "swap_order_reversed<false>(0, 2); TTI_SFPLOAD(0, 2, 7, 4); TTI_SFPSETCC(0, 0, 0, 0); TTI_SFPSTORE(9, 6, 7, 128); TTI_SFPENCC(0, 0, 0, 0);"  # noqa: E501
    calls = ["--old-call", "swap_order_plain<false>(0, 2);", "--call", wrong]
    spec = ["--spec", '{ name = "max_with_index", rows = 4, layout = "row_major" }']
    run = cli("diff", *["swapping/swap_order.h"] * 2, "--chip", "blackhole", *calls, *spec)
    assert "indices: differ\n" in run.out
