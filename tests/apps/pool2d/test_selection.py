"""Selection by shape, by feature and by cost."""

import pytest
from msgspec.structs import replace

from verifier.apps.pool2d.inner_kernel import inner_kernel
from verifier.apps.pool2d.selection.choice import NONE, Candidate, cheapest
from verifier.apps.pool2d.shape import Shape
from verifier.apps.pool2d.variant import Variant, subject_on
from verifier.base.errors import UnsupportedError
from verifier.base.paths import KERNELS
from verifier.frontend import build_program
from verifier.run.manifest import Manifest

# `general` needs no transpose, and takes 64 channels at a time.
KERNEL = """
#include "max_pool.h"
namespace ckernel::sfpu {
inline void general(uint32_t chunk) {
    const IndexTracking tracking;
    for (uint32_t columns : COLUMN_SETS) {
        const Window<false> window(0, 2, columns), running(1, 3, columns);
        (chunk ? running : window).load_flushed(0, 0);
        for (uint32_t row = !chunk; row < 2; ++row) {
            window.load_flushed(1, 2 * row);
            keep_first_max<0, 1>();
        }
        window.store(0, 0);
        running.store(0, 0);
    }
    for (int wait = 0; wait < 20; ++wait) TTI_SFPNOP;
}
}
"""
KERNEL_TABLES = f"""
[defaults]
chips = ["wormhole"]
source = "kernels.h"
includes = ['{KERNELS / "max_pool" / "swapping"}']

[kernel.general]
call = "general(chunk);"
chunks = 32768
spec = {{ name = "chunked_max_with_index", rows = 2, layout = "lanes" }}

[kernel.pair]
call = "max_pool<2, false>(0, 2);"
spec = {{ name = "max_with_index", rows = 2, layout = "row_major" }}

[kernel.wide]
call = "max_pool<2, false>(0, 2);"
spec = {{ name = "max_with_index", rows = 2, layout = "row_major" }}

[kernel.wrong]
call = "max_pool<1, false>(0, 2);"
spec = {{ name = "max_with_index", rows = 2, layout = "row_major" }}

[kernel.leaky]
call = "if (chunk) TTI_SFPENCC(3, 0, 0, 10); general(chunk); if (chunk) TTI_SFPSETCC(0, 0, 0, 0);"
spec = {{ name = "chunked_max_with_index", rows = 2, layout = "lanes" }}

[kernel.placed]
call = "TT_SETC16(1, get_dest_buffer_base()); max_pool<2, false>(0, 2);"
spec = {{ name = "max_with_index", rows = 2, layout = "row_major" }}

[kernel.spilling]
call = "max_pool<2, false>(0, 2); TTI_SFPSTORE(1, 4, ADDR_MOD_3, 4);"
spec = {{ name = "max_with_index", rows = 2, layout = "row_major" }}

[kernel.tallying]
call = "static volatile uint32_t calls; calls = chunk ? calls + 1 : 0; general(chunk);"
spec = {{ name = "chunked_max_with_index", rows = 2, layout = "lanes" }}

[kernel.counting]
call = "static uint32_t calls; general(calls++); (void)chunk;"
spec = {{ name = "chunked_max_with_index", rows = 2, layout = "lanes" }}

[kernel.unaligned]
chips = ["grayskull"]
source = ""
call = "TTI_SFPLOAD(0, 0, 2);"
spec = {{ name = "max_with_index", rows = 2, layout = "row_major" }}
"""
PAIR = 'pair = { supports = "window <= 2" }'
PROVED = dict.fromkeys(["supported", "fallback", "default-supports"], "proved")


@pytest.fixture
def selection(project):
    def write(variants=PAIR, general="{}", chip=None):
        table = f"""
            [selection.choice]
            chips = ["{"fourth" if chip else "wormhole"}"]
            formats = ["bf16"]
            fallback = "general"
            [selection.choice.variants]
            general = {general}
            {variants}
        """
        files = {"verify.toml": KERNEL_TABLES + table, "kernels.h": KERNEL}
        return project(files | ({"fourth/chip.toml": f'based_on = "wormhole"\n{chip}'} if chip else {}))

    return write


@pytest.fixture
def check(cli):
    return lambda *more: cli("check", "-k", "choice", "--cases", 64, *more)


@pytest.fixture
def pool(cli):
    def run(*more, chip="wormhole", channels=32):
        shape = ["--input", f"1x{channels}x2x2", "--window", "1x2"]
        return cli("pool", "--chip", chip, *shape, "--selection", "verify.toml", "--cases", 64, *more)

    return run


def candidate(folder, name, chip="wormhole", supports=""):
    manifest = Manifest(folder / "verify.toml")
    subject = subject_on(manifest, name, manifest.chip(chip), "bf16")
    routine = inner_kernel(replace(subject, program=build_program(subject.build, subject.chip)))
    return Candidate(Variant(kernel=name, supports=supports), routine)


@pytest.mark.slow
def test_a_fast_path_that_over_claims_unaligned_channels_is_refuted_and_off(selection, check, pool, cli):
    selection('pair = { supports = "window <= 2 and channels % 16 == 0 and channels >= 32", whole_groups = true }')
    outcome = check()
    assert outcome.verdicts() == PROVED | {"supported": "refuted"}
    example = outcome.result("supported")["counterexample"]
    assert example["summary"].startswith("pair: values[0][32][0][0]")
    assert "--input 1x48x1x1 --window 1x1" in example["summary"]
    assert "pair is off: it is refuted" in outcome.out
    assert cli("replay", example["file"]).status == 1
    example = check("--only", "fuzz").result("supported")["counterexample"]
    assert "--input 1x48x1x1" in example["summary"]

    selection('pair = { supports = "window <= 2 and channels % 32 == 0", whole_groups = true }')
    assert check().verdicts() == PROVED


@pytest.mark.slow
def test_an_over_claimed_window_does_not_close_a_gap_in_the_fallback(selection, check, cli):
    selection(PAIR + '\nwide = { supports = "window <= 3" }', general='{ supports = "channels != 77" }')
    outcome = check("--only", "prove")
    assert outcome.verdicts() == dict.fromkeys(PROVED, "refuted")
    assert outcome.result("supported")["counterexample"]["summary"].endswith("1x1x1x3 --window 1x3 --stride 1x1")
    assert "--input 1x77x1x1 --window 1x1" in outcome.result("fallback")["counterexample"]["summary"]
    unserved = outcome.result("default-supports")["counterexample"]
    assert "--input 1x77x1x3 --window 1x3" in unserved["summary"]
    assert cli("replay", unserved["file"]).status == 1


def test_a_fast_path_that_is_not_proved_is_off_unless_asked_for(selection, pool):
    selection('wrong = { supports = "window <= 2" }')
    outcome = pool()
    assert outcome.status == 0
    assert "wrong is off: it is refuted" in outcome.out
    assert "general is chosen" in outcome.out
    assert pool("--variant", "wrong").result("max-value")["verdict"] == "refuted"


def test_the_cheapest_variant_that_claims_the_shape_wins(selection):
    folder = selection(chip="[latencies]\nSFPTRANSP = 200")
    pair, general = candidate(folder, "pair", supports="window <= 2"), candidate(folder, "general")
    shapes = [Shape(channels=32), Shape(channels=64), Shape(width=3, window_width=3)]
    assert [cheapest([pair, general], shape) for shape in shapes] == [0, 1, 1]
    assert cheapest([pair], shapes[2]) == NONE
    with pytest.raises(ValueError, match="two chips"):
        cheapest([pair, candidate(folder, "general", "fourth")], Shape())


@pytest.mark.slow
def test_a_fourth_chip_gets_verdicts_and_a_selection_from_its_description_alone(selection, check, pool):
    selection(chip='drop_features = ["transpose"]')
    outcome = check()
    assert outcome.verdicts(chip="fourth") == PROVED
    for shown in (outcome.out, pool(chip="fourth/chip.toml").out):
        assert "pair is off: it needs 'transpose', which fourth lacks" in shown
        assert "needs index_tracking, swap, 4 tiles of Dst" in shown
        assert "fourth has no latencies of its own: cycles use those of wormhole" in shown


def test_a_chip_that_can_run_no_variant_is_told_what_it_lacks(selection, check, pool):
    selection(chip='drop_features = ["transpose", "swap"]')
    assert check().verdicts() == {"fallback": "unsupported"}
    outcome = pool(chip="fourth")
    assert outcome.status == 2
    assert "pair: it needs 'swap' and 'transpose', which fourth lacks" in outcome.err


def test_what_a_kernel_needs_comes_from_its_instructions(selection):
    folder = selection()
    assert candidate(folder, "general").needs() == "index_tracking, swap, 4 tiles of Dst"
    assert candidate(folder, "placed").kernel.movable is False  # It sets the Dst offset, so it cannot share Dst.
    assert candidate(folder, "spilling").kernel.movable is False  # Its 32-bit store would move twice as far.
    with pytest.raises(UnsupportedError, match="no multiple of 4"):
        candidate(folder, "unaligned", "grayskull")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ("leaky", "writes a setting that depends on data"),
        ("counting", "a static variable gives the chunks"),
        ("tallying", "its next launch may read: its C++ variables"),
    ],
)
def test_a_kernel_that_spoils_its_next_launch_is_not_proved(selection, pool, kernel, cause):
    selection(f'{kernel} = {{ supports = "window <= 2" }}')
    result = pool("--variant", kernel, "--only", "prove").result("max-value")
    assert result["verdict"] == "unknown"
    assert cause in result["reason"]


def test_a_chip_takes_the_source_that_fits_its_headers(project):
    folder = project({"slow.toml": 'based_on = "grayskull"\n'})
    kernels, chip = Manifest(KERNELS / "max_pool" / "verify.toml"), Manifest(folder / "x", {"kernel": {"k": {}}}).chip
    assert subject_on(kernels, "max_pool_9", chip("slow.toml"), "bf16").build.source.startswith("predicated/")
    with pytest.raises(UnsupportedError, match="no source"):
        subject_on(kernels, "max_pool_9_tile", chip("slow.toml"), "bf16")
