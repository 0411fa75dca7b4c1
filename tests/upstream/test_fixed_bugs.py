"""Bugs that the vendor shipped and later fixed are found again, with no hint of the failing input."""

import numpy as np
import pytest

pytestmark = pytest.mark.evidence
STEP = "addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6);"
CAST = 'formats = ["fp32"]\nspec = { name = "typecast", to = "int32", rows = 16, channels = 16 }'
PRODUCT = 'formats = ["uint16"]\nspec = { name = "binary", op = "mul", rows = 16, channels = 16 }'


@pytest.fixture
def check(project, cli):
    def run(release, source, init, call, spec, *options):
        keys = {"tree": f"ttnn=={release}", "source": source, "init": STEP + init, "call": call}
        lines = ["[kernel.k]", 'chips = ["wormhole"]', spec, *[f'{key} = "{text}"' for key, text in keys.items()]]
        outcome = cli("check", project({"verify.toml": "\n".join(lines)}), "--jobs", 1, *options)
        assert outcome.result("hazard-free")["verdict"] in ("proved", "tested")
        return outcome.result("value")

    return run


def bits(value):
    return int(value["bits"], 16)


@pytest.mark.parametrize("only", ["fuzz", "prove"])
def test_the_cast_of_0_69_saturates_large_numbers_the_wrong_way(check, only):
    call = "_calculate_typecast_fp32_to_int32_<false, 8>();"
    example = check("0.69.0", "sfpu/ckernel_sfpu_typecast.h", "", call, CAST, "--only", only)["counterexample"]
    (value,) = example["inputs"]
    assert np.uint32(bits(value)).view(np.float32) >= 2**31
    assert (bits(example["actual"]), bits(example["expected"])) == (0x80000000, 0x7FFFFFFF)


def test_the_cast_of_0_81_is_right(check):
    call = "calculate_typecast_fp32_to_int32<false, 8>();"
    assert check("0.81.1", "ckernel_sfpu_typecast.h", "", call, CAST)["verdict"] == "proved"


@pytest.mark.parametrize("only", ["fuzz", "prove"])
def test_the_product_of_0_60_saturates_where_it_should_wrap(check, only):
    call = "_mul_int_<false, 8>(1);"
    example = check("0.60.1", "sfpu/ckernel_sfpu_mul_int.h", "", call, PRODUCT, "--only", only)["counterexample"]
    a, b = map(bits, example["inputs"])
    assert a * b >= 256 * 256
    assert (bits(example["actual"]), bits(example["expected"])) == (65535, a * b % 65536)


@pytest.mark.parametrize("release", ["0.69.0", "0.81.1"])
def test_later_products_are_right(check, release):
    init, call = "_init_mul_int_<false>();", "_mul_int_<false, 8>(0, 1, 0);"
    assert check(release, "sfpu/ckernel_sfpu_mul_int.h", init, call, PRODUCT)["verdict"] == "proved"
