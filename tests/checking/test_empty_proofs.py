"""A claim that holds only because it says nothing must not pass."""

import subprocess

import pytest


def pair(old, new, keys=""):
    head = '[defaults]\nsource = "negate.h"\nchips = ["wormhole"]\nformats = ["fp32"]\n'
    return {"verify.toml": f'{head}{keys}\n[kernel.a]\ncall = "{old}"\n[kernel.b]\ncall = "{new}"\nequivalent_to = "a"'}


def equivalence(cli):
    result = cli("check", "--only", "prove", "-k", "b").result("equivalent")
    return result["verdict"], result.get("reason", "")


@pytest.mark.parametrize("unknown", ["lltt::replay(0, 2);", "TTI_SFPLOADMACRO(0, 0, STAY, 0);"])
def test_a_diff_without_the_init_that_it_needs_is_undecided(negate, cli, unknown):
    negate(unknown)
    run = cli("diff", "negate.h", "negate.h", "--chip", "wormhole", "--call", "negate();")
    assert (run.status, "is `init` missing?" in run.result("equivalent")["reason"]) == (3, True)


@pytest.mark.parametrize(
    ("old", "new", "keys", "verdict"),
    [
        ("load(0, 0);", "load(0, 4);", "", "unknown"),
        ("load(0, 0);", "load(0, 0);", "", "proved"),
        ("negate();", "negate(); negate();", "outputs = { typo = { tile = 1 } }", "unknown"),
    ],
)
def test_kernels_that_store_nothing_compared_are_not_called_equivalent(negate, cli, old, new, keys, verdict):
    negate(files=pair(old, new, keys))
    assert equivalence(cli)[0] == verdict


@pytest.mark.parametrize(
    ("kept", "verdict"), [("store(1, 64); store(0, 128);", "proved"), ("store(0, 64);", "unknown")]
)
def test_scratch_that_a_later_chunk_reads_must_be_equal(negate, cli, kept, verdict):
    call = "load(0, chunk ? 64 : 0); load(1, 4); store(0, 0);"
    negate(files=pair(call + "store(1, 64);", call + kept, "outputs = { best = { tile = 0, rows = 1 } }"))
    found, reason = equivalence(cli)
    assert (found, "dst[64]" in reason) == (verdict, verdict == "unknown")


def test_scratch_that_reaches_the_output_through_a_register_must_be_equal(negate, cli):
    call = "if (chunk >= 2) store(3, 0); if (chunk) load(3, 128); load(0, 64); load(1, 68);"
    negate(files=pair(call + "store(0, 128);", call + "store(1, 128);", "outputs = { best = { tile = 0, rows = 1 } }"))
    verdict, reason = equivalence(cli)
    assert (verdict, "hand on" in reason) == ("unknown", True)


def test_scratch_that_a_static_flag_makes_a_later_call_read_must_be_equal(negate, cli):
    call = "static bool later; load(0, later ? 64 : 0); later = true; store(0, 0);"
    negate(files=pair(call + "store(0, 64);", call, "outputs = { best = { tile = 0, rows = 1 } }"))
    assert equivalence(cli)[0] == "unknown"


@pytest.mark.parametrize("when", ["k.first_chunk", "not k.first_chunk"])
def test_an_induction_needs_both_its_base_and_its_step(negate, cli, when):
    spec = negate() / "my.py"
    claim = f"    if {when}: k.claim('chunk-invariant', x[0, 0].eq(x[0, 0]), '')\n"
    spec.write_text(spec.read_text().replace(" spec\n", " chunked_spec\n").replace("@spec", "@chunked_spec") + claim)
    run = cli("check")
    assert (run.status, "for every chunk" in run.err) == (2, True)


@pytest.mark.parametrize("rest", ["", "    k.keep_rest('rest', y)"])
def test_a_spec_that_claims_nothing_is_an_error(negate, cli, rest):
    spec = negate("store(0, 8);") / "my.py"
    spec.write_text(spec.read_text().partition("    for at")[0] + rest)
    run = cli("check")
    assert (run.status, "claims nothing" in run.err) == (2, True)


def test_a_run_that_checks_hazards_alone_says_so_last(negate, cli):
    manifest = negate() / "verify.toml"
    assert "only hazards" not in cli("check").out
    manifest.write_text(manifest.read_text().replace("spec =", "# spec ="))
    assert cli("check").out.endswith("PASSED: 1 proved; only hazards were checked, not results\n")


@pytest.mark.parametrize(
    "line",
    [
        "y.claim('changed', (0, 0), y[0, 0] != x[0, 0])",
        "y.claim('changed', (0, 0), x[0, 0].sign.implies(y[0, 0] != x[0, 0]))",
        "y.claim('changed', (0, 0), (y[0, 0] != 0) | x[0, 0].sign)",
        "y.expect_each('same', lambda a: a, x, unless=lambda actual, a: a != 0)",
        "y.expect_each('same', lambda a: ite(a == 0, a, a ^ 1 << 31), x)",
    ],
)
def test_pythons_own_comparison_is_no_condition(negate, cli, line):
    spec = negate().joinpath("my.py")
    spec.write_text(spec.read_text().replace("flush, spec", "flush, ite, spec") + f"    {line}\n")
    run = cli("check")
    assert (run.status, ".eq()" in run.err) == (2, True)


def test_an_inner_formula_cannot_take_an_outer_ones_operand_for_its_own(negate, cli):
    spec = negate().joinpath("my.py")
    line = "y.expect_each('wrong', lambda own, a: formula(lambda p, q: own)(a, a), y, x)"
    spec.write_text(spec.read_text().replace("flush, spec", "flush, formula, spec") + f"    {line}\n")
    assert "not one of its arguments" in cli("check").err


def diff(project, cli, old, new, chip):
    head = '#include "ckernel.h"\ninline void f() {{ TTI_SFPLOAD(0, 0, 3, 0); {} TTI_SFPSTORE(0, 0, 3, 0); }}\n'
    project({"old.h": head.format(old), "new.h": head.format(new)})
    return cli("diff", "old.h", "new.h", "--chip", chip, "--call", "f();", "--only", "prove")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("TTI_SFPLOADI(0, 3, 1);", "TTI_SFPLOADI(0, 3, 2);"),
        ("TTI_SFPMUL24(0, 0, 10, 0, 0);", "TTI_SFPNOT(0, 0, 0, 0); TTI_SFPMUL24(0, 0, 10, 0, 0);"),
    ],
)
def test_undefined_results_of_other_operands_are_not_taken_to_be_equal(project, cli, old, new):
    assert diff(project, cli, old, new, "blackhole").verdicts()["equivalent"] == "refuted"


def test_an_old_hazard_excuses_no_new_one_at_another_instruction(project, cli):
    square, copy = "TTI_SFPMAD(0, 0, 9, 0, 0);", "TTI_SFPMOV(0, 0, 1, 0);"
    run = diff(project, cli, square + copy, square, "wormhole")
    assert (run.status, run.verdicts()) == (1, {"hazard-free": "refuted", "equivalent": "proved"})


def test_a_known_hazard_hides_no_new_one_from_diff(negate, cli):
    known, gapless = 'known.hazard-free = "old"', "TTI_SFPMAD(0, 10, 9, 0, 0);"
    negate(gapless, known)
    for command in ("init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm base"):
        subprocess.run(["git", *command.split()], check=True)
    negate(f"TTI_SFPSWAP(0, 2, 3, 15); {gapless}", known)
    assert cli("diff", "--base", "HEAD", "--only", "prove").status == 1


def test_one_chips_assumption_does_not_excuse_another_chip(negate, cli):
    manifest = negate("TTI_SFPSETSGN(1, 0, 0, 1);", 'on.wormhole.assume = ["not negative(x)"]') / "verify.toml"
    manifest.write_text(manifest.read_text().replace('"wormhole"', '"wormhole", "blackhole"'))
    run = cli("check")
    assert [run.result("negated", chip=chip)["verdict"] for chip in ("wormhole", "blackhole")] == ["proved", "refuted"]
    assert run.result("chips-agree")["verdict"] == "proved"
    listing = [r["property"] for r in run.results(chip="blackhole") if "not negative(x)" in r["assumptions"]]
    assert listing == ["chips-agree"]
