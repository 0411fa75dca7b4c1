"""Each fault ends with exit status 2, names the file and the cause, and leaves no green report."""

import os
import signal
from pathlib import Path

import pytest

from verifier.run.manifest import LARGEST_BYTES

CYCLE = 'equivalent_to = "b"\n[kernel.b]\nchips = ["wormhole"]\ncall = "negate();"\nequivalent_to = "negate"'


def refused(run, *words):
    assert (run.status, run.report["results"]) == (2, [])
    assert all(word in run.err for word in words), run.err
    assert "Traceback" not in run.err


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("chips =", "chip =", ["unknown key 'chip'", "did you mean 'chips'"]),
        ('"wormhole"', '"wormhol"', ["did you mean 'wormhole'"]),
        ('"fp32"', '"fp33"', ["did you mean 'fp32'"]),
        ('"negated"', '"negate"', ["did you mean 'negated'"]),
        ('"negated"', '"negated", rows = 2', ["unknown argument 'rows'"]),
        ('"negated"', '"max_with_index"', ["needs the argument 'rows'"]),
        ('"negated"', '"max_with_index", rows = 999', ["Dst has 512 rows"]),
        ('"negated"', '"max_with_index", rows = "9"', ["whole numbers"]),
        ('"negated"', '"max_with_index", rows = 9, indices = 0', ["overlap"]),
        ('"negated"', '"max_with_index", rows = 9, layout = "rowmajor"', ["did you mean 'row_major'"]),
        ('["wormhole"]', "3", ["Expected `array`", "chips"]),
        ('["wormhole"]', "[]", ["chips"]),
        ('["wormhole"]', '["grayskull"]', ["fp32 needs the feature dst32"]),
        ("[kernel.", "[kernels.", ["did you mean 'kernel'"]),
        ('call = "negate();"', "", ["`call` is missing"]),
        ('call = "negate();"', 'call = "negate(', ["line 6"]),
        ("negate();", "negat();", ["negat"]),
        ("negate();", ";", ["issues no instruction"]),
        ("negate();", 'for (;;) asm volatile(\\"\\");', ["loop"]),
        ("negate.h", "missing.h", ["missing.h"]),
        ("spec =", 'known = { negate = "" }\nspec =', ["did you mean 'negated'"]),
        ("spec =", 'assume = ["x > 1", "x < 1"]\nspec =', ["no input meets the assumptions"]),
        ("spec =", 'equivalent_to = "negated"\nspec =', ["did you mean 'negate'"]),
        ("spec =", "on.blackhole = {}\nspec =", ["unknown chip 'blackhole'"]),
        ("[kernel.", "defaults.on.wormhol.chunks = 1\n[kernel.", ["[defaults.on]", "did you mean 'wormhole'"]),
        ('"negated"', '"sort", rows = 4, descending = "false"', ["'descending' takes true or false"]),
        ('"negated" }', f'"negated" }}\n{CYCLE}', ["negate -> b -> negate"]),
        ("[kernel.", f"#{'x' * LARGEST_BYTES}\n[kernel.", ["at most"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_faulty_manifest(negate, cli, old, new, words):
    manifest = negate() / "verify.toml"
    manifest.write_text(manifest.read_text().replace(old, new))
    refused(cli("check"), "verify.toml", *words)


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"[kernel]", b"a = " + b"[" * 5000])
def test_a_file_that_is_no_manifest(project, cli, content):
    (project({}) / "verify.toml").write_bytes(content)
    refused(cli("check"), "verify.toml")


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["-k", "negat3"], "did you mean 'negate'"),
        (["--chip", "blackhole"], "no selected kernel is for blackhole"),
        (["--chip", "blackhol"], "did you mean 'blackhole'"),
        (["nowhere"], "nowhere"),
        (["--cases", "0"], "cases"),
        (["--jobs", "0"], "jobs"),
        (["--timeout", "nan"], "timeout"),
    ],
)
def test_faulty_usage_withdraws_an_earlier_pass(negate, cli, arguments, word):
    negate()
    assert cli("check").status == 0
    refused(cli("check", *arguments), word)


def test_a_mistyped_option_withdraws_an_earlier_pass(negate, cli, tmp_path):
    negate()
    assert cli("check").status == 0
    with pytest.raises(SystemExit, match="2"):
        cli("check", "--sed", "1")
    assert "proved" not in (tmp_path / "out" / "report.json").read_text()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("flush(x[at], k.format)", "x[at].bits(3, 0)", ["my.py:8", "4-bit"]),
        ("for at in x:", "for at in x", ["my.py", "line 7"]),
        ('"negated", at', '"frame", at', ["may not claim 'frame'"]),
        ('y.expect("negated", at,', "return y[at].eq(", ["what a spec returns is not checked"]),
        ("k.format.width - 1", "k.format.width", ["my.py:8", "0x100000000 does not fit a 32-bit term"]),
        ('"negated", at', "None, at", ["my.py:8", "a property needs a name"]),
        ("    x, y", "    return\n    x, y", ["declares no output"]),
    ],
)
def test_a_faulty_spec(negate, cli, old, new, words):
    spec = negate() / "my.py"
    spec.write_text(spec.read_text().replace(old, new))
    refused(cli("check"), *words)


def test_a_spec_that_two_files_define(negate, cli):
    spec = negate() / "my.py"
    spec.with_name("my_old.py").write_text(spec.read_text())
    refused(cli("check"), "my.py", "my_old.py", "more than one file")


def test_a_spec_that_never_returns(negate, cli, monkeypatch):
    monkeypatch.setattr("verifier.checking.specs.SPEC_SECONDS", 0.2)
    spec = negate() / "my.py"
    spec.write_text(spec.read_text() + "    while True: x = [x][0]\n")
    refused(cli("check"), "my.py:9", "endless loop")


def test_a_path_that_is_not_text(negate, cli):
    folder = negate().rename(Path.cwd().with_name(os.fsdecode(b"caf\xe9")))
    run = cli("check", folder)
    assert (run.status, run.report["results"]) == (2, [])
    assert "caf\\udce9" in run.err


def test_ctrl_c_before_the_command_has_loaded_withdraws_an_earlier_pass(negate, cli, monkeypatch):
    negate()
    assert cli("check").status == 0
    monkeypatch.setattr("verifier.ui.cli._parser", lambda: signal.default_int_handler(signal.SIGINT, None))
    run = cli("check")
    assert (run.status, run.report["results"]) == (130, [])


@pytest.mark.parametrize("text", ["", "{", '{"format": 2}', '{"format": 1, "kernel": 3}'])
def test_a_faulty_counterexample(negate, cli, text):
    negate(files={"regressions/case.json": text})
    refused(cli("check"), "case.json")
    assert cli("replay", "regressions/case.json").status == 2


def test_a_counterexample_whose_input_the_spec_has_renamed_does_not_pass(negate, cli):
    spec = negate("TTI_SFPSETSGN(0, 0, 0, 1);") / "my.py"
    file = cli("check").result("negated")["counterexample"]["file"]
    spec.write_text(spec.read_text().replace('"x"', '"operand"'))
    run = cli("replay", file)
    assert (run.status, "unknown input 'x'" in run.err) == (2, True)


def test_files_as_people_save_them(negate, cli):
    source, folder = negate(), Path("mes noyaux é")
    folder.mkdir()
    for name in ("verify.toml", "negate.h", "my.py"):
        (folder / name).write_text((source / name).read_text(), encoding="utf-8-sig", newline="\r\n")
    run = cli("check", folder)
    assert (run.status, run.verdicts()["negated"]) == (0, "proved")


def test_two_chips_of_one_name(negate, cli):
    chips = {"a/lite.toml": 'based_on = "wormhole"', "b/lite.toml": 'based_on = "blackhole"'}
    manifest = negate(files=chips) / "verify.toml"
    manifest.write_text(manifest.read_text().replace('["wormhole"]', str(list(chips))))
    refused(cli("check"), "a/lite.toml and b/lite.toml are both named 'lite'")
