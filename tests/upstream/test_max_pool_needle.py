"""One wrong 32-bit value in one lane of a 32-row network: beyond both fuzzing and a plain bit-vector query."""

import pytest

pytestmark = pytest.mark.evidence
HEADER = """
#include "ckernel_sfpu_max_pool_indices.h"
inline void spoil(uint32_t address) {
    TT_SFPLOAD(0, 3, 3, address);
    TTI_SFPLOADI(1, 8, 0x1234); TTI_SFPLOADI(1, 10, 0x5678); TTI_SFPXOR(0, 0, 1, 0); TTI_SFPSETCC(0, 1, 0, 6);
    TTI_SFPIADD(-14 & 0xfff, 15, 1, 5); TTI_SFPSETCC(0, 1, 0, 6);
    TTI_SFPLOADI(0, 2, 0); TT_SFPSTORE(0, 3, 3, address); TTI_SFPENCC(0, 0, 0, 0);
}
#define POOL _calculate_max_pool_with_indices_generic_<false, true, 8>(0, 2, 0)
"""
MANIFEST = """
[kernel.spoilt]
tree = "ttnn==0.81.1"
source = "spoilt.h"
chips = ["wormhole"]
formats = ["fp32"]
init = "init_max_pool_with_indices<false, DataLayout::ROW_MAJOR>();"
spec = { name = "max_with_index", rows = 32, layout = "row_major" }
"""


@pytest.mark.parametrize("call", ["spoil(20); POOL;", "POOL; spoil(0);"])
def test_the_prover_names_the_value(project, cli, call):
    project({"spoilt.h": HEADER, "verify.toml": f'{MANIFEST}call = "{call}"'})
    result = cli("check").result("max-value")
    deciding = [value for value in result["counterexample"]["inputs"] if value.get("deciding")]
    assert [(value["bits"], value["channel"]) for value in deciding] == [("0x12345678", 14)]
    assert result["method"].startswith("z3")
