"""Wrong kernels whose fault lies in how a pooling launches them, or is one that a table might not show."""

import pytest

from verifier.base.paths import KERNELS

pytestmark = pytest.mark.evidence
PAIR = "max_pool<2, false>(0, 2);"
HAZARD = "TTI_SFPMAD(9, 9, 9, 3, 0); TTI_SFPMOV(0, 3, 2, 0);"  # The sum is not ready.
UNMODELLED = "ckernel::instrn_buffer[0] = 0xff000000;"
MANIFEST = """
[defaults]
chips = ["wormhole"]
source = "max_pool.h"
includes = ['{includes}']

[kernel.mine]
call = "{call}"
spec = {{ name = "{spec}", rows = 2, layout = "row_major", indices = {indices} }}
{keys}

[pool.pairs]
kernel = "mine"
chips = ["wormhole"]
formats = ["{format}"]
supports = "window <= 2"
{table}
"""
SELECTION = """
[kernel.general]
call = "max_pool_chunk<2, false>(0, 2, 1, 3, chunk);"
chunks = 32768
spec = { name = "chunked_max_with_index", rows = 2, layout = "row_major" }
[selection.choice]
chips = ["wormhole"]
formats = ["bf16"]
fallback = "general"
variants = { general = {}, mine = { supports = "window <= 2" } }
"""


@pytest.fixture
def check(project, cli):
    def run(call=PAIR, keys="", table="", indices=2, format="bf16", only="pairs"):
        includes, keys = KERNELS / "max_pool" / "swapping", f'formats = ["{format}"]\n{keys}'
        spec = "chunked_max_with_index" if "chunk" in call else "max_with_index"
        project({"verify.toml": MANIFEST.format_map(locals())})
        return cli("check", "-k", only, "--cases", 64)

    return run


@pytest.mark.parametrize(("format", "tile"), [("bf16", 8), ("fp32", 4)])
def test_a_group_keeps_to_half_of_dst_unless_the_kernel_has_all(check, format, tile):
    kernel = {"call": f"max_pool<2, DST_32BIT>(0, {tile});", "indices": tile, "format": format}
    assert check(**kernel, table='properties = ["fits-dst"]').verdicts() == {"fits-dst": "refuted"}
    assert check(**kernel, keys='dst = "full"').status == 0


def test_the_last_tile_of_a_half_may_be_used(check):
    assert check("max_pool<2, true>(0, 3);", indices=3, format="fp32").status == 0


def test_a_dropped_load_from_the_other_half_takes_no_room(check):
    assert check(f"{PAIR} TTI_SFPLOAD(0, 2, 3, 512); TTI_SFPLOADI(0, 2, 0);").status == 0


def test_a_kernel_that_goes_to_the_first_half_by_itself_fails(check):
    assert check(f"TTI_SETC16(1, 0); {PAIR}").status == 1


def test_what_a_kernel_does_only_in_the_second_half_counts(check):
    """Its next launch there would find lanes switched off."""
    mend, spoil = "TTI_SFPENCC(3, 0, 0, 10);", "TTI_SFPSETCC(0, 0, 0, 0);"
    when = "if (chunk && dest_offset_id)"
    outcome = check(f"{when} {mend} max_pool_chunk<2, false>(0, 2, 1, 3, chunk); {when} {spoil}")
    assert outcome.status == 3
    assert "SFPCONFIG writes a setting that depends on data" in outcome.result("max-value")["reason"]


def test_properties_cannot_hide_a_hazard(check):
    outcome = check(PAIR + HAZARD, table='properties = ["max-value"]')
    assert outcome.status == 3
    assert "hazard-free of 'mine' is refuted" in outcome.result("max-value")["reason"]


def test_a_finding_that_the_kernel_knows_is_new_to_the_pooling_until_accepted(check, cli):
    known = 'known.max-value = { why = "it skips row 1", inputs = "finite(value) or not finite(value)" }'
    kernel = {"call": "max_pool<1, false>(0, 2);", "keys": known}
    assert check(**kernel, table='properties = ["max-value"]').status == 1
    table = 'properties = ["max-value"]\nknown.max-value = "the same"'
    assert check(**kernel, table=table).status == 3
    assert cli("accept", "-k", "pairs").status == 0
    assert check(**kernel, table=table).status == 0
    assert check(**kernel, table=f"{table}\nwhole_groups = true").status == 1


def test_a_variant_that_only_the_model_cannot_run_is_no_pass(check):
    outcome = check(PAIR + UNMODELLED, table=SELECTION, only="choice")
    assert outcome.verdicts() == {"supported": "unsupported", "fallback": "proved", "default-supports": "proved"}


@pytest.mark.slow
def test_a_known_finding_of_a_selection_holds_only_for_the_accepted_code(check, cli):
    keys = {"table": SELECTION + 'known.supported = "it skips row 1"', "only": "choice"}
    assert check("max_pool<1, false>(0, 2);", **keys).status == 3
    assert cli("accept").status == 0
    assert check("max_pool<1, false>(0, 2);", **keys).status == 0
    assert check("max_pool<2, false>(0, 1);", **keys).status == 1


def test_a_routine_for_one_face_is_refused(check):
    outcome = check(keys="faces = 4")
    assert (outcome.status, "once for each face" in outcome.err) == (2, True)


def test_a_fault_that_crosses_channels_is_shrunk_in_a_large_window(check):
    """Row 0 of each even column lands on the odd column beside it."""
    call = "TTI_SFPLOAD(0, 2, 3, 0); TTI_SFPSTORE(0, 2, 3, 2); max_pool_chunk<2, false>(0, 2, 1, 3, chunk);"
    table = '[pool.large]\nkernel = "mine"\nchips = ["wormhole"]\nshape = { input = "1x40x10x10", window = "10x10" }'
    example = check(call, table=table, only="large").result("max-value")["counterexample"]
    assert sum(value.get("deciding", False) for value in example["inputs"]) in (1, 2)
