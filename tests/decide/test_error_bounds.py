"""The spec `function` on small kernels, right and wrong."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from verifier.base.profiles import INFINITE_ERROR
from verifier.decide.sweep import scanner, space, sweeping
from verifier.decide.sweep.saturation import saturated_blocks

HEADER = """
#include "ckernel.h"
#include "sfpi.h"
using namespace sfpi;
inline vFloat number(uint32_t bits) { return reinterpret<vFloat>(vUInt(bits)); }
inline void kernel() {
    for (int row = 0; row < 2; ++row) {
        vFloat a = dst_reg[0], b = dst_reg[32], y = a;
        // body
        dst_reg[0] = y;
        dst_reg++;
    }
}
"""
SQUARE = "y = a * a;"
NEAREST, RANDOM = (f"y = reinterpret<vFloat>(float_to_fp16b(y, {mode}));" for mode in (0, 1))


def in_ci(*values):
    """A case that the quick tests leave to CI."""
    return pytest.param(*values, marks=pytest.mark.evidence)


@pytest.fixture
def kernel(project):
    def write(body, spec, keys="", format="bf16", chips='"blackhole"'):
        spec = f'{{ name = "function", rows = 4, channels = 16, {spec} }}'
        table = f'source = "k.h"\nchips = [{chips}]\nformats = ["{format}"]\ncall = "kernel();"\nspec = {spec}\n{keys}'
        return project({"k.h": HEADER.replace("// body", body), "verify.toml": f"[kernel.k]\n{table}"})

    return write


def bounds(run):
    return run.result("accuracy")["verdict"], run.result("special-values")["verdict"]


def inputs(run, property):
    return [value["number"] for value in run.result(property)["counterexample"]["inputs"]]


def fault_kinds(run):
    return [fault["kind"] for fault in run.result("special-values")["profile"].get("faults", [])]


def as_floats(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32).astype(float)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_sweep_saves_every_result_and_finds_the_worst_that_numpy_does(kernel, cli, tmp_path):
    kernel("y = a * a + a;", 'of = "a * a + a", ulp = 0.5', 'assume = ["-1e6 < a < 1e6"]')
    run = cli("sweep", "--out", tmp_path / "swept")
    x, y = as_floats(np.arange(1 << 16)), as_floats(np.load(tmp_path / "swept" / "k-blackhole-bf16.npz")["output"])
    exact = x * x + x
    counted = (abs(x) >= 2.0**-126) & (abs(x) < 1e6) & (exact != 0)
    errors = np.where(counted, abs(y - exact) / np.ldexp(1.0, np.frexp(exact)[1] - 8), 0)
    result = json.loads((tmp_path / "swept" / "report.json").read_text())["results"][0]
    assert (run.status, result["max_ulp"]) == (0, pytest.approx(errors.max(), abs=2**-12))
    assert sum(span["inputs"] for span in result["profile"]["exceeding"]) == (errors > 0.5).sum()
    assert f"worst error: {errors.max():.4g} ULP; a = " in run.out
    assert '<svg class="errors"' in (tmp_path / "swept" / "report.html").read_text()


@pytest.mark.parametrize(
    ("body", "bound", "verdict"),
    [
        in_ci(SQUARE, "ulp = 1", "proved"),
        in_ci(SQUARE, "ulp = 0.5", "refuted"),
        (SQUARE + NEAREST, "ulp = 0.5", "proved"),  # Some errors are exactly the bound.
        (SQUARE + NEAREST, "ulp = 0.4999999", "refuted"),
        in_ci(SQUARE + NEAREST, "relative = 0.004", "proved"),
        in_ci(SQUARE + NEAREST, "relative = 0.003", "refuted"),
        in_ci(SQUARE, 'ranges = [{ where = "-0.7 < a < 0.7", absolute = 0.002 }]', "proved"),
        (SQUARE, 'ranges = [{ where = "-0.8 < a < 0.7", absolute = 0.002 }]', "refuted"),
    ],
)
def test_bounds(kernel, cli, body, bound, verdict):
    kernel(body, f'of = "a**2", {bound}')
    assert cli("check").result("accuracy")["verdict"] == verdict


@pytest.mark.parametrize(
    ("at", "result", "kinds"),
    [
        (0x40400000, 0x7FC00000, None),  # A NaN or an infinity where a number is due fails `accuracy`.
        in_ci(0x40400000, 0x7F800000, None),
        in_ci(0x5F7F0000, 0x7F800000, None),  # The last input that does not overflow,
        in_ci(0x5F800000, 0x7F7F0000, ["overflow or pole"]),  # and the first that does.
        in_ci(0x20000000, 0x00000000, None),  # The first that does not underflow,
        (0x1FFF0000, 0x01000000, ["underflow"]),  # and the last that does.
        in_ci(0x00000000, 0x00800000, None),
        (0x80000000, 0x80000000, ["sign of zero"]),
        in_ci(0x00010000, 0x3F800000, ["subnormal input"]),
        in_ci(0xFF800000, 0xFF800000, ["infinite input"]),
        (0xFFC10000, 0x7F800000, ["NaN input"]),
    ],
    ids=lambda value: hex(value) if isinstance(value, int) else "",
)
def test_one_wrong_input_fails_exactly_one_property(kernel, cli, at, result, kinds):
    planted = f"v_if (reinterpret<vInt>(a) == vInt(int({at}u))) {{ y = number({result}u); }} v_endif;"
    kernel(SQUARE + planted, 'of = "a * a"')
    run = cli("check")
    failed = "special-values" if kinds else "accuracy"
    assert (bounds(run), fault_kinds(run)) == (("proved", "refuted") if kinds else ("refuted", "proved"), kinds or [])
    assert run.result(failed)["counterexample"]["inputs"][0]["bits"] == f"{at >> 16:#06x}"
    assert kinds or run.result("accuracy")["max_ulp"] in (128, INFINITE_ERROR)


def test_a_counterexample_replays_until_it_is_mended(kernel, cli):
    kernel(SQUARE + "v_if (a == 3.0f) { y = 10.0f; } v_endif;", 'of = "a * a"')
    example = cli("check").result("accuracy")["counterexample"]
    assert example["summary"].startswith(
        "out[0][0] is 10.0, not 9.0, when a[0][0] is 3.0 (a * a is 9.0; the error is 16"
    )
    assert cli("replay", example["file"]).status == 1
    kernel(SQUARE, 'of = "a * a"')
    assert cli("replay", example["file"]).status == 0


@pytest.mark.evidence
@pytest.mark.parametrize(
    "fault",
    [
        "v_if (vConstTileId == 38 && a == 5.0f) { y = 0.0f; } v_endif;",
        "if (row == 1) { v_if (a == 5.0f) { y = 0.0f; } v_endif; }",
        "v_if (b == 7.0f && a == 5.0f) { y = 0.0f; } v_endif;",  # Another cell.
        "vFloat stale; v_if (a != 5.0f) { stale = y; } v_endif; y = stale;",
    ],
    ids=["one lane", "one row", "another cell", "a leftover register"],
)
def test_a_fault_that_the_input_alone_does_not_show_is_never_proved(kernel, cli, fault):
    kernel(SQUARE + fault, 'of = "a * a"', 'assume = ["4 <= a < 6"]')
    assert cli("check").result("accuracy")["verdict"] == ("unknown" if "stale" in fault else "refuted")


def test_every_random_draw_is_covered(kernel, cli):
    kernel(SQUARE + RANDOM, 'of = "a * a", ulp = 0.99', 'assume = ["1 <= a < 2"]')
    run = cli("check")
    assert (run.result("accuracy")["verdict"], run.result("accuracy")["method"]) == (
        "refuted",
        "sweep of all 256 inputs",
    )
    assert len(inputs(run, "accuracy")) == 2


@pytest.mark.evidence
def test_chips_may_round_differently_and_signs_of_zero_may_be_waived(kernel, cli):
    for waiver, status in (("", 1), (", signed_zeros = false", 0)):
        kernel("y = a * 3.0f;", f'of = "3 * a"{waiver}', 'assume = ["-1 < a < 1"]', chips='"wormhole", "blackhole"')
        run = cli("check")
        assert (run.status, run.results(property="chips-agree")) == (status, [])


@pytest.mark.evidence
def test_a_known_fault_excuses_only_its_inputs(kernel, cli):
    known = 'known.accuracy = { why = "three", inputs = "a == 3" }'
    for condition, status in (("a == 3.0f", 0), ("a == 3.0f || a == 0.5f", 1)):
        kernel(SQUARE + f"v_if ({condition}) {{ y = 1.0f; }} v_endif;", 'of = "a * a"', known)
        assert cli("check").status == status


@pytest.mark.slow
def test_too_many_inputs_are_searched_and_never_proved(kernel, cli):
    for more, verdict in (("", "unknown"), (", tested = true", "tested")):
        kernel("y = a * b;", f'of = "a * b", ulp = 2{more}', 'assume = ["0.01 < a < 99 and 0.01 < b < 99"]', "fp32")
        assert cli("check", "--cases", 256).result("accuracy")["verdict"] == verdict


@pytest.mark.slow
def test_a_search_climbs_to_the_worst_input(kernel, cli):
    kernel(
        "y = a;",
        'of = "a + 1 / (1 + abs(a - 3.3) + abs(b - 0.77))", absolute = 0.9999',
        "assume = ['1 < a < 4']",
        "fp32",
    )
    run = cli("check", "--cases", 1024)
    assert run.result("accuracy")["verdict"] == "refuted"


@pytest.fixture
def in_shards(monkeypatch):
    monkeypatch.setattr(sweeping, "_LONGEST_IN_A_JOB", 0)
    monkeypatch.setattr(space, "_BLOCKS_IN_A_SHARD", 3)


NEEDLE = "y = a + 1.0f; v_if (reinterpret<vInt>(a) == 0x35812345) { y = number(0x3F80000A); } v_endif;"
SMALL = 'assume = ["9e-7 < a < 1e-6"]'


@pytest.mark.slow
def test_a_sweep_in_shards_finds_one_fp32_input(kernel, cli, in_shards):
    kernel(NEEDLE, 'of = "exp(a)"', SMALL, "fp32")
    result = cli("check", "--no-cache").result("accuracy")
    count = np.diff(np.array([9e-7, 1e-6], np.float32).view(np.int32))[0]
    assert result["method"] in [f"sweep of all {count + ends:,} inputs" for ends in (-1, 0, 1)]
    assert (result["verdict"], result["counterexample"]["inputs"][0]["bits"]) == ("refuted", "0x35812345")
    assert [span["inputs"] for span in result["profile"]["exceeding"]] == [1]


@pytest.mark.slow
def test_a_cluster_runs_the_shards(kernel, cli, in_shards, tmp_path):
    distributed = pytest.importorskip("distributed")
    kernel(NEEDLE, 'of = "exp(a)"', SMALL, "fp32")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, processes=False, protocol="tcp://", **local) as cluster:
        run = cli("check", "--no-cache", "--scheduler", cluster.scheduler_address)
        tasks = cluster.scheduler.n_tasks
    assert run.result("accuracy")["profile"] == cli("check", "--no-cache").result("accuracy")["profile"]
    assert tasks > 5


def test_a_sweep_that_runs_out_of_time_proves_nothing(kernel, cli):
    kernel("y = a;", 'of = "a"', "", "fp32")
    run = cli("check", "--no-cache", "--sweep-timeout", 0.01)
    assert (run.status, bounds(run)) == (3, ("unknown", "unknown"))
    assert "ran out of time after 0% of 2^32 inputs" in run.result("accuracy")["reason"]


@pytest.mark.slow
def test_cancellation_in_the_expression_costs_no_precision(kernel, cli):
    kernel("y = a * a * a * 0.33333334f;", 'of = "a - tanh(a)", ulp = 2.5', 'assume = ["1e-9 < a < 1.01e-9"]', "fp32")
    assert 1 < cli("check").result("accuracy")["max_ulp"] < 2.5


@pytest.mark.slow
@pytest.mark.parametrize("format", ["bf16", "fp32"])
def test_an_absolute_bound_may_be_finer_than_float64(kernel, cli, format):
    for limit, verdict in ((0.1, "proved"), (0.01, "refuted")):
        kernel("y = a;", f'of = "a + 0.05 * erf(a)", absolute = {limit}', 'assume = ["1.2e18 < a < 1.21e18"]', format)
        assert cli("check").result("accuracy")["verdict"] == verdict


def test_a_python_spec_states_a_bound(kernel, project, cli):
    folder = kernel("y = a * b;", "")
    spec = """
from verifier.spec import spec
@spec
def function(k, rows, channels):
    x, y = (k.input(name, tile, rows=rows, channels=channels) for tile, name in enumerate("xy"))
    k.output("z", 0, rows=rows, channels=channels).approximates("a * b", x, y, ulp=0.9)
"""
    manifest = (folder / "verify.toml").read_text().replace(",  }", " }")
    project({"mine.py": spec, "verify.toml": manifest + 'assume = ["1 <= x < 2 and 1 <= y < 2"]'})
    result = cli("check").result("accuracy")
    assert (result["verdict"], result["method"], result["max_ulp"]) == (
        "refuted",
        "sweep of all 16,384 inputs",
        255 / 256,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "status", "verdicts"),
    [
        (SQUARE, SQUARE + NEAREST, 0, ("proved", "proved")),
        in_ci(SQUARE + NEAREST, SQUARE, 1, ("proved", "refuted")),
        in_ci(SQUARE + NEAREST, "y = a * a * 1.01f;", 1, ("refuted", "refuted")),
    ],
    ids=["better", "worse", "beyond the bound"],
)
def test_diff_passes_changed_bits_only_if_the_error_is_no_worse(kernel, cli, tmp_path, old, new, status, verdicts):
    kernel(old, 'of = "a * a"', 'assume = ["0.1 < a < 10"]')
    run = diff_with(cli, new)
    compared = run.result("no-worse")
    assert (run.status, (run.result("accuracy")["verdict"], compared["verdict"])) == (status, verdicts)
    assert f"worst error: {compared['reference_profile']['max_ulp']:.4g} ULP -> {compared['max_ulp']:.4g}" in run.out
    assert all(
        f">{side}: worst error" in (tmp_path / "out" / "report.html").read_text() for side in ("before", "after")
    )
    assert not status or cli("replay", compared["counterexample"]["file"]).status == 1


def diff_with(cli, body):
    """Commits the project, and compares it with a kernel of that body."""
    for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm old"):
        subprocess.run(["git", *command.split()], check=True)
    Path("k.h").write_text(HEADER.replace("// body", body))
    return cli("diff", "--base", "HEAD")


NEVER_NEGATIVE = """from verifier.spec import spec

@spec
def square(k):
    a, out = k.input("a", 0, rows=4, channels=16), k.output("out", 0, rows=4, channels=16)
    out.approximates("a * a", a)
    for at in out:
        out.claim("never-negative", at, ~out[at].sign)
"""


@pytest.mark.evidence
def test_diff_holds_changed_bits_to_the_specs_other_claims(kernel, project, cli):
    kernel(SQUARE, 'of = "a * a"', 'assume = ["0 < a < 10"]')
    manifest = Path("verify.toml").read_text().replace('"function", rows = 4, channels = 16, of = "a * a"', '"square"')
    project({"square.py": NEVER_NEGATIVE, "verify.toml": manifest})
    run = diff_with(cli, SQUARE + "v_if (y == 0.0f) { y = setsgn(y, 1); } v_endif;")
    assert (run.status, run.result("never-negative")["verdict"]) == (1, "refuted")


@pytest.mark.evidence
def test_a_known_fault_hides_no_growth_of_the_error(kernel, cli):
    fault = "v_if (a == 3.0f) { y = 0.0f; } v_endif;"
    keys = 'assume = ["0.1 < a < 10"]\nknown.accuracy = { why = "3 gives 0", inputs = "a == 3" }'
    kernel(SQUARE + fault, 'of = "a * a", ulp = 50', keys)
    run = diff_with(cli, "y = a * a * 1.1f;" + fault)
    assert (run.status, run.result("no-worse")["verdict"]) == (1, "refuted")


@pytest.mark.evidence
def test_diff_judges_the_error_under_each_reading(kernel, cli):
    kernel(SQUARE + NEAREST, 'of = "a * a", ulp = 50', 'assume = ["0.1 < a < 10"]', chips='"wormhole"')
    # Wormhole subtracts a zero that the compiler does not know, and that loses the sign of -0.
    doubtful = "volatile float zero = 0; v_if (number(1u << 31) >= zero) { y = a * a * 1.1f; } v_endif;"
    assert diff_with(cli, SQUARE + doubtful + NEAREST).status


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ('of = "a", ulp = -1', "not negative"),
        ('of = "a", ulp = "1"', "`ulp`"),
        ("of = 1", "as a string"),
        ('of = "a", to = "uint16"', "float formats"),
        ('of = "a", ranges = [{ where = "a < 0" }]', "needs `where`, and one of"),
        ('of = "a", ranges = [{ where = "b < 0", ulp = 2 }]', "unknown input 'b'"),
    ],
)
def test_mistakes(kernel, cli, spec, message):
    kernel("", spec)
    run = cli("check")
    assert (run.status, message in run.err) == (2, True)


def test_sweep_goes_on_past_a_kernel_that_does_not_compile(kernel, cli, tmp_path):
    manifest = kernel("", 'of = "a"') / "verify.toml"
    table = manifest.read_text()
    manifest.write_text(table + table.replace("kernel.k", "kernel.broken").replace("kernel();", "missing();"))
    run = cli("sweep", "--out", tmp_path / "swept")
    assert (run.status, "[kernel.broken]" in run.err) == (2, True)
    assert "worst error: 0 ULP" in run.out
    assert (tmp_path / "swept" / "k-blackhole-bf16.npz").exists()


@pytest.mark.evidence
def test_a_commit_cannot_excuse_its_own_fault(kernel, commit, cli):
    kernel("y = abs(a);", 'of = "abs(a)"', 'assume = ["finite(a)"]')
    commit()
    keys = 'assume = ["finite(a)"]\nknown.accuracy = { why = "large", inputs = "a > 5" }'
    kernel("y = abs(a); v_if (a > 5.0f) { y = 0.0f; } v_endif;", 'of = "abs(a)"', keys)
    assert cli("diff", "--base", "HEAD").status == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        pytest.param("y = a + 1.0f;", "proved", marks=pytest.mark.slow),
        in_ci("y = 1.0f; v_if (reinterpret<vInt>(a) == 0x2B912345) { y = number(0x3F80000A); } v_endif;", "refuted"),
        pytest.param("y = number(0x3F800002);", "refuted", marks=pytest.mark.slow),
    ],
)
def test_a_range_on_which_the_kernel_saturates_is_settled_as_a_whole(kernel, cli, monkeypatch, tmp_path, body, verdict):
    def counting(sweep):
        blocks = saturated_blocks(sweep)
        (tmp_path / "blocks").write_text(str(len(blocks)))
        return blocks

    monkeypatch.setattr(scanner, "saturated_blocks", counting)
    kernel(body, 'of = "exp(a)"', 'assume = ["1e-12 < a < 2e-12"]', "fp32")
    result = cli("check", "--no-cache", "--only", "prove").result("accuracy")
    assert result["verdict"] == verdict
    if verdict == "proved":
        assert int((tmp_path / "blocks").read_text()) in (126, 127, 128)
        assert result["max_ulp"] == pytest.approx(2e-12 * 2**23, abs=2**-12)


@pytest.mark.evidence
def test_a_known_fault_may_not_spread_within_its_inputs(kernel, cli):
    fault = "y = abs(a); v_if (reinterpret<vInt>(a) == %s) { y = 1.0f; } v_endif;"
    known = 'known.special-values = { why = "inf gives 1", inputs = "not finite(a)" }'
    kernel(fault % "0x7F800000", 'of = "abs(a)"', known)
    run = diff_with(cli, fault.replace("(a) ==", "(y) ==") % "0x7F800000")
    assert (run.status, "grow from 1 to 2" in run.result("no-worse")["reason"]) == (3, True)
