"""Timing faults that the vendor shipped: each is found in the release that had it, and not in the one that fixed it."""

import pytest

from verifier.frontend.wheels import wheel_headers

pytestmark = pytest.mark.slow
STEP = "addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6);"


@pytest.fixture
def hazards(project, cli):
    """The verdict of `hazard-free`, and what its finding says."""

    def run(release, chip, format, source, init, call, files=None):
        keys = {"tree": f"ttnn=={release}", "source": source, "init": STEP + init, "call": call}
        lines = ["[kernel.k]", f'chips = ["{chip}"]', f'formats = ["{format}"]', "chunks = 1"]
        manifest = "\n".join(lines + [f'{key} = "{text}"' for key, text in keys.items()])
        result = cli("check", project({"verify.toml": manifest} | (files or {})), "--jobs", 1).result("hazard-free")
        return result["verdict"], result["counterexample"]["summary"] if result["verdict"] == "refuted" else ""

    return run


def reciprocal(hazards, release, format, kind):
    folder = "" if release == "0.81.1" else "sfpu/"
    init, call = f"_init_reciprocal_fast_{kind}_();", f"_calculate_reciprocal_fast_{kind}_(8);"
    return hazards(release, "blackhole", format, f"{folder}ckernel_sfpu_recip.h", init, call)


def test_the_bf16_reciprocal_of_0_72_reloads_its_own_stores_too_soon(hazards):
    verdict, summary = reciprocal(hazards, "0.72.0", "bf16", "8b_3c")
    assert (verdict, "dst-not-ready" in summary) == ("refuted", True)
    assert reciprocal(hazards, "0.73.1", "bf16", "8b_3c") == ("proved", "")


def test_the_fp32_reciprocal_of_0_73_stores_from_a_register_that_is_being_overwritten(hazards):
    verdict, summary = reciprocal(hazards, "0.73.1", "fp32", "24b_5c")
    assert (verdict, "L16" in summary) == ("refuted", True)
    assert reciprocal(hazards, "0.81.1", "fp32", "24b_5c") == ("proved", "")


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_one_idle_cycle_breaks_the_cast_from_int32_to_bf16(hazards, chip):
    init, call = "init_typecast_int32_to_fp16b<false>();", "calculate_typecast_int32_to_fp16b<false, 8>();"
    verdict, summary = hazards("0.81.1", chip, "int32", "ckernel_sfpu_typecast.h", init, call)
    assert (verdict, "idle-core: if the core idles for 1 cycle(s)" in summary) == ("refuted", True)


def test_the_plain_loop_of_a_cast_hangs_wormhole_unless_it_disarms_the_options(hazards):
    init, call = "init_typecast_uint16_to_fp32<false>();", "calculate_typecast_uint16_to_fp32<false, 8, true>();"
    assert hazards("0.81.1", "wormhole", "uint32", "ckernel_sfpu_typecast.h", init, call) == ("proved", "")

    (header,) = wheel_headers("ttnn==0.81.1").glob("**/wormhole_b0/**/ckernel_sfpu_typecast.h")
    armed = {"armed.h": header.read_text("utf-8").replace("        disarm_sfploadmacro_misc();\n", "")}
    verdict, summary = hazards("0.81.1", "wormhole", "uint32", "armed.h", init, call, armed)
    assert (verdict, "macro-options-hang" in summary) == ("refuted", True)
    # Blackhole's version never disarms them.
    assert hazards("0.81.1", "blackhole", "uint32", "ckernel_sfpu_typecast.h", init, call) == ("proved", "")
