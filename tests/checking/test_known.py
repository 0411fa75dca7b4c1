"""`known` forgives one fault: that of the inputs which it names, or that of the code which was accepted."""

import json
import subprocess

import pytest

KNOWN = 'known.negated = "wrong for negative numbers"'
NAMED = 'known.negated = {{ why = "wrong for negative numbers", inputs = "{}" }}'
FAULT = "TTI_SFPSETSGN(1, 0, 0, 1);"


def commit():
    for command in ("init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm base"):
        subprocess.run(["git", *command.split()], check=True)


def test_a_finding_with_neither_inputs_nor_a_pin_is_undecided_until_it_is_accepted(negate, cli):
    negate(FAULT, KNOWN)
    run = cli("check")
    assert (run.status, "run: tensix-verify accept verify.toml" in run.out) == (3, True)
    assert cli("accept", "verify.toml").status == 0
    assert cli("check").status == 0


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("more", "keys", "status"),
    [
        (f"// A comment.\n{FAULT}", "", 0),
        ("TTI_SFPSETSGN(0, 0, 0, 1);", "", 1),
        (FAULT, 'assume = ["finite(x)"]', 1),
        ("", "", 1),
    ],
)
def test_a_pin_holds_for_that_very_code(negate, cli, more, keys, status):
    negate(FAULT, KNOWN)
    cli("accept")
    negate(more, f"{KNOWN}\n{keys}")
    assert cli("check").status == status


def test_a_pin_survives_a_move_of_the_project(negate, cli):
    folder = negate(FAULT, KNOWN)
    cli("accept")
    assert cli("check", folder.rename(folder.with_name("möved project"))).status == 0


def test_accepting_one_chip_keeps_the_pins_of_the_other(negate, cli):
    manifest = negate(FAULT, KNOWN) / "verify.toml"
    manifest.write_text(manifest.read_text().replace('"wormhole"', '"wormhole", "blackhole"'))
    cli("accept", "--chip", "wormhole")
    assert cli("check").status == 3
    cli("accept", "--chip", "blackhole")
    assert cli("check").status == 0


def test_accept_pins_nothing_that_is_not_refuted(negate, cli):
    pins = negate("", KNOWN) / "verify.accepted.json"
    assert (cli("accept").status, pins.exists()) == (1, False)


def test_pins_of_a_later_format_are_refused(negate, cli):
    negate(FAULT, KNOWN, {"verify.accepted.json": json.dumps({"format": 2})})
    run = cli("check")
    assert (run.status, "verify.accepted.json" in run.err, "format 2" in run.err) == (2, True, True)


@pytest.mark.parametrize(
    ("inputs", "status"), [("negative(x)", 0), ("x < 0", 1), ("nan(x) or not nan(x)", 2), ("negative(z)", 2)]
)
def test_the_property_is_proved_for_all_but_the_named_inputs(negate, cli, inputs, status):
    negate(FAULT, NAMED.format(inputs))
    assert cli("check").status == status


def test_a_fault_outside_the_named_inputs_is_the_one_shown(negate, cli):
    negate("TTI_SFPLOADI(0, 0, 0);", NAMED.format("negative(x)"))
    result = cli("check").result("negated")
    assert (result["verdict"], "known" in result) == ("refuted", False)
    assert all(int(value["bits"], 16) < 1 << 31 for value in result["counterexample"]["inputs"])


@pytest.mark.parametrize(("more", "status"), [("store(1, 64);", 0), ("store(0, 64); store(0, 68);", 1)])
def test_diff_forgives_a_known_frame_only_in_the_cells_that_the_old_version_changes(negate, cli, more, status):
    negate("store(0, 64);", 'known.frame = "scratch"')
    commit()
    negate(more, 'known.frame = "scratch"')
    assert cli("diff", "--base", "HEAD").status == status
