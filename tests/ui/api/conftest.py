import pytest

HEADER = """\
#include "ckernel.h"
#include "sfpi.h"

// Of rows 0 and 2 of a tile, the larger goes to row 0, with its index.
template <bool TIDY>
inline void larger(uint32_t values, uint32_t indices) {
    constexpr uint32_t STAY = sfpi::SFPLOAD_ADDR_MODE_NOINC;
    TTI_SFPCONFIG(4, 15, 1);
    for (uint32_t columns = 0; columns < 4; columns += 2) {
        for (uint32_t row = 0; row < 2; row++) {
            TT_SFPLOAD(row, 0, STAY, 64 * values + 4 * row + columns);
            TT_SFPLOAD(row + 4, 6, STAY, 64 * indices + 4 * row + columns);
        }
        TTI_SFPSWAP(0, 0, 1, 1);
        TT_SFPSTORE(0, 0, STAY, 64 * values + columns);
        TT_SFPSTORE(4, 6, STAY, 64 * indices + columns);
    }
    if (TIDY) TTI_SFPCONFIG(0, 15, 1);
}
"""
MANIFEST = """\
[defaults]
source = "larger.h"
chips = ["wormhole"]
call = "larger<false>(0, 2);"

[kernel.right]

[kernel.wrong]
spec = { name = "max_with_index", rows = 3, layout = "row_major" }
"""


@pytest.fixture
def larger(project):
    """A project with a kernel that has no hazard, and overlooks row 1 of its window. Takes more tables."""
    return lambda tables="": project({"larger.h": HEADER, "verify.toml": MANIFEST + tables})
