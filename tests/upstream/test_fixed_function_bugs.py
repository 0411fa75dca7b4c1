"""Public bugs in the vendor's real functions are found from the function alone, and are gone where they were fixed."""

import pytest

pytestmark = pytest.mark.slow

SEARCHED = ", tested = true"  # A search finds these at once. Sweeping all of fp32 would take minutes.


@pytest.fixture
def check(project, cli):
    def run(release, chip, format, source, init, call, spec, assume=""):
        keys = {"tree": f"ttnn=={release}", "source": source, "init": init, "call": call}
        lines = [f'{key} = "{text}"' for key, text in keys.items()]
        lines += [f'chips = ["{chip}"]', f'formats = ["{format}"]', f'assume = ["{assume}"]' if assume else ""]
        lines.append(f'spec = {{ name = "function", rows = 16, channels = 16, {spec} }}')
        return cli("check", project({"verify.toml": "\n".join(["[kernel.k]", *lines])}), "--jobs", 1)

    return run


def faults(run):
    found = run.result("special-values")["profile"].get("faults", [])
    return {fault["kind"]: (*fault["example"]["operands"], fault["example"]["result"]) for fault in found}


def shown(run, property):
    example = run.result(property)["counterexample"]
    return [float(value["number"]) for value in (*example["inputs"], example["actual"])]


def exceeds(run, value):
    spans = run.result("accuracy")["profile"].get("exceeding", [])
    return any(float(span["low"]) <= value <= float(span["high"]) for span in spans)


def test_log_of_infinity_is_88_5_in_0_64_0(check):
    log = "ckernel_sfpu_log.h", "log_init<false, false>();", "calculate_log<false, false, false>(0);", 'of = "log(a)"'
    assert shown(check("0.64.0", "wormhole", "bf16", *log), "special-values") == [float("inf"), 88.5]
    assert check("0.64.5", "wormhole", "bf16", *log, "a == inf").status == 0


def test_sigmoid_gives_zero_too_soon_in_0_64_5(check, project):
    project({"both.h": '#include "ckernel_sfpu_exp.h"\n#include "ckernel_sfpu_sigmoid.h"'})  # 0.65.1 needs both.

    def sigmoid(release, arguments, assume=""):
        call, spec = f"calculate_sigmoid<{arguments}>();", 'of = "sigmoid(a)", ulp = 4'
        return check(release, "wormhole", "bf16", "both.h", "sigmoid_init<false>();", call, spec, assume)

    assert exceeds(sigmoid("0.64.5", "false"), -11.125)
    assert shown(sigmoid("0.64.5", "false", "a == -11.125"), "accuracy") == [-11.125, 0]
    assert not exceeds(sigmoid("0.65.1", "false, false"), -11.125)


def test_tanh_of_a_nan_is_minus_one_in_0_73_1(check):
    tanh = "ckernel_sfpu_tanh.h", "tanh_init<false, true>();", "calculate_tanh<false, true, 8>();"
    run = check("0.73.1", "blackhole", "fp32", *tanh, f'of = "tanh(a)"{SEARCHED}')
    operand, result = faults(run)["NaN input"]
    assert (operand.lstrip("-"), abs(float(result))) == ("nan", 1)
    assert check("0.74.0", "blackhole", "fp32", *tanh, 'of = "tanh(a)"', "nan(a)").status == 0


def test_the_root_of_zero_is_not_zero_in_0_77(check):
    def power(release, assume=""):
        init, call = "sfpu_binary_pow_init<false>();", "calculate_sfpu_binary_pow<false, 8, true>(0, 1, 0);"
        return check(release, "wormhole", "fp32", "ckernel_sfpu_binary_pow.h", init, call, 'of = "pow(a, b)"', assume)

    root = "a == 0 and not negative(a) and b == 0.5"
    assert exceeds(power("0.77.0"), 0)
    assert shown(power("0.77.0", root), "accuracy") == [0, 0.5, pytest.approx(7.67e-20, 1e-3)]
    assert power("0.78.0", root).status == 0


def test_rounding_to_two_decimals_overflows_in_0_81_1(check):
    rounding = (
        "sfpu/ckernel_sfpu_rounding_ops.h",
        "",
        "_calculate_round_<false, 8>(2);",
        f'of = "round(a, 2)"{SEARCHED}',
    )
    operand, result = shown(check("0.81.1", "wormhole", "fp32", *rounding), "accuracy")
    assert (abs(operand) > 3.4e36, abs(result)) == (True, float("inf"))
    assert exceeds(check("0.81.1", "wormhole", "fp32", *rounding, "3.49e36 < a < 3.51e36"), 3.5e36)
