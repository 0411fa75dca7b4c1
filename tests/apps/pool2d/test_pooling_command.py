"""The `pool` command and `[pool.NAME]` tables."""

import pytest

from verifier.base.paths import KERNELS

STEM = ["--input", "1x64x112x112", "--window", "3x3", "--stride", "2x2", "--padding", "1x1"]
OUTPUTS = ["max-value", "matching-index", "lowest-index"]
MANIFEST = """
[kernel.small]
chips = ["wormhole"]
source = "small.h"
includes = ['%s']
call = "small(chunk);"
chunks = 8
spec = { name = "chunked_max_with_index", rows = 2, layout = "row_major" }

[selection.mine]
chips = ["wormhole"]
fallback = "small"
variants.small = { supports = "window <= 16" }

[pool.all_shapes]
kernel = "small"
chips = ["wormhole"]
formats = ["bf16"]
supports = "window <= 16"
"""
KERNEL = """
#include "max_pool.h"
namespace ckernel::sfpu {
inline void small(uint32_t chunk) {
    %s
    max_pool_chunk<2, false>(0, 2, 1, 3, %s);
}
}
"""
# Turns one value of window row 1 into zero. No fuzzer would draw it.
RARE_FAULT = """
    TTI_SFPLOAD(0, 2, 3, 0);
    TTI_SFPLOADI(1, 0, 0x4321);
    TTI_SFPXOR(0, 0, 1, 0);
    TTI_SFPSETCC(0, 1, 0, 6);
    TTI_SFPSTORE(1, 2, 3, 0);
    TTI_SFPENCC(0, 0, 0, 0);
"""


@pytest.fixture
def small(project):
    def write(before="", chunk="chunk", more=""):
        manifest = MANIFEST % (KERNELS / "max_pool" / "swapping") + more
        return project({"verify.toml": manifest, "small.h": KERNEL % (before, chunk)})

    return write


@pytest.fixture
def pool(cli):
    shape = ["--input", "2x33x4x5", "--window", "2x3", "--indices"]
    return lambda: cli("pool", "--chip", "wormhole", *shape, "--selection", "verify.toml", "--cases", 64)


@pytest.mark.evidence
def test_a_resnet_stem_is_proved(cli):
    outcome = cli("pool", "--chip", "grayskull", *STEM, "--indices", "--variant", "max_pool_9_fast")
    assert outcome.status == 0
    assert outcome.verdicts() == dict.fromkeys([*OUTPUTS, "frame", "hazard-free"], "proved")
    assert outcome.result("max-value")["cases"] >= 56 * 56


@pytest.mark.evidence
def test_without_indices_or_chunks_their_properties_are_left_out(small, cli):
    small()
    outcome = cli("pool", "--chip", "wormhole", "--input", "1x1x2x2", "--window", "1x2", "--selection", "verify.toml")
    assert outcome.verdicts() == dict.fromkeys(["max-value", "frame", "hazard-free"], "proved")


def test_a_table_proves_all_shapes(small, cli):
    small()
    schedule = ["covered-once", "padding-loses", "fits-dst", "index-fits"]
    proved = dict.fromkeys([*OUTPUTS, "chunk-invariant", "frame", "hazard-free", *schedule], "proved")
    assert cli("check", "-k", "all_shapes", "--cases", 512).verdicts() == proved


@pytest.mark.evidence
def test_fuzzing_alone_proves_nothing(small, cli):
    small()
    assert set(cli("check", "-k", "all_shapes", "--only", "fuzz", "--cases", 64).verdicts().values()) == {"tested"}


def test_a_kernel_that_forgets_earlier_chunks_is_refuted_and_replays(small, pool, cli):
    small(chunk="0")
    outcome = pool()
    assert outcome.status == 1
    assert outcome.verdicts() == dict.fromkeys([*OUTPUTS, "chunk-invariant"], "refuted") | {
        "frame": "proved",
        "hazard-free": "proved",
    }
    example = outcome.result("max-value")["counterexample"]
    assert sum(value.get("deciding", False) for value in example["inputs"]) in (1, 2)  # The first chunk, or the last.
    assert cli("replay", example["file"]).status == 1
    assert cli("replay", outcome.result("chunk-invariant")["counterexample"]["file"]).status == 1
    small()
    assert cli("replay", example["file"]).status == 0


def test_the_provers_counterexample_to_the_kernel_refutes_the_pooling(small, pool):
    small(RARE_FAULT)
    example = pool().result("max-value")["counterexample"]
    assert example["expected"]["bits"] == "0x4321"


def test_a_stray_store_refutes_frame_and_leaves_the_results_open(small, pool):
    small("TTI_SFPSTORE(9, 2, 3, 448);")
    verdicts = pool().verdicts()
    assert (verdicts["frame"], verdicts["max-value"]) == ("refuted", "unknown")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("--input 1x64x112 --window 3x3", "in the form NxCxHxW"),
        ("--input 1x0x8x8 --window 3x3", "channels must be from 1"),
        ("--input 1x1x8x8 --window 3x3 --stride 0x1", "stride height must be from 1"),
        ("--input 1x1x8x8 --window 3x3 --padding=-1x0", "padding height must be from 0"),
        ("--input 1x1x8x8 --window 3x3 --padding 2x2", "half of the window"),
        ("--input 1x1x8x8 --window 3x3 --dilation 4x4", "larger than the padded input"),
        ("--input 1x1x1x1 --window 2x2 --padding 1x1 --dilation 2x2", "nothing but padding"),
        ("--input 1x1x99999999999x8 --window 3x3", "height must be from 1 to 1,048,576"),
        ("--input 1x1x1000x1000 --window 300x300", "65,536 elements at most"),
        ("--input 1000x1000x1000x1000 --window 3x3", "a run takes"),
        ("--input 1x64x1000x1000 --window 99x99 --stride 1x1", "a run reads"),
        ("--input 1x1x256x256 --window 2x2 --indices", "needs 'dst32'"),
        ("--input 1x1x8x8 --window 4x4 --variant max_pool_9_fast", "only shapes with window <= 9"),
        ("--input 1x1x8x8 --window 2x2 --variant max_pool_9_fats", "did you mean 'max_pool_9_fast'"),
    ],
)
def test_a_shape_that_will_not_do_is_refused(cli, words, reason):
    outcome = cli("pool", "--chip", "grayskull", *words.split())
    assert outcome.status == 2
    assert reason in outcome.err


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ('kernel = "smal"', "did you mean 'small'"),
        ('kernel = "small"\nsupports = "chanels < 3"', "did you mean 'channels'"),
        ('kernel = "small"\nsupports = "channels % height == 0"', "must divide by a positive number"),
        ('kernel = "small"\nsupports = "open(1)"', "is not a size"),
        ('kernel = "small"\nschedule = "ttnn"', "needs a `shape`"),
        ('kernel = "small"\nshape = { input = "1x1x300x300", window = "1x2", indices = true }', "no source for fp32"),
    ],
)
def test_a_bad_table_is_named(small, cli, keys, reason):
    small(more=f'[pool.bad]\nchips = ["wormhole"]\n{keys}')
    outcome = cli("check")
    assert outcome.status == 2
    assert "[pool.bad]" in outcome.err
    assert reason in outcome.err


def test_a_claim_that_no_shape_meets_is_no_pass(small, cli):
    small(more='[pool.none]\nchips = ["wormhole"]\nformats = ["bf16"]\nkernel = "small"\nsupports = "window < 1"')
    outcome = cli("check", "-k", "none", "--only", "prove")
    assert outcome.status == 2
    assert "supports no shape" in outcome.err


def test_tables_take_their_kernels_from_another_manifest(cli):
    outcome = cli("list", KERNELS / "pool2d")
    assert (outcome.status, "max_pool2d_any_shape" in outcome.out) == (0, True)
