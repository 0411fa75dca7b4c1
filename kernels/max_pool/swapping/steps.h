// Steps shared by the max-pool kernels for chips that have SFPSWAP, SFPTRANSP and index tracking.
// A value in register n (0 to 3) has its index in register n + 4.
#pragma once

#include <cstdint>

#include "ckernel.h"
#include "sfpi.h"

namespace ckernel::sfpu {

// One load reaches the even or the odd columns of four Dst rows.
constexpr uint32_t EVEN_COLUMNS = 0, ODD_COLUMNS = 2;
constexpr uint32_t COLUMN_SETS[] = {EVEN_COLUMNS, ODD_COLUMNS};

// A tile of values and its tile of indices, seen from `offset` Dst addresses into each.
template <bool WIDE>
struct Window {
    static constexpr uint32_t FLOAT = WIDE ? 3 : 2, INTEGER = WIDE ? 4 : 6;
    static constexpr uint32_t STAY = sfpi::SFPLOAD_ADDR_MODE_NOINC;
    uint32_t values, indices;

    Window(uint32_t values_tile, uint32_t indices_tile, uint32_t offset)
        : values(64 * values_tile + offset), indices(64 * indices_tile + offset) {}

    // In the row-major layout, lanes 0 to 15 get window row `row` and lanes 16 to 31 the next one.
    void load(uint32_t reg, uint32_t row) const {
        TT_SFPLOAD(reg, FLOAT, STAY, values + 2 * row);
        TT_SFPLOAD(reg + 4, INTEGER, STAY, indices + 2 * row);
    }

    // A subnormal must tie with the zero of its sign. A float store is the cheapest way to flush it.
    void load_flushed(uint32_t reg, uint32_t row) const {
        TT_SFPLOAD(reg, FLOAT, STAY, values + 2 * row);
        TT_SFPSTORE(reg, FLOAT, STAY, values + 2 * row);
        load(reg, row);
    }

    void store(uint32_t reg, uint32_t row) const {
        TT_SFPSTORE(reg, FLOAT, STAY, values + 2 * row);
        TT_SFPSTORE(reg + 4, INTEGER, STAY, indices + 2 * row);
    }
};

// While one of these lives, a swap moves the indices along with the values.
struct IndexTracking {
    IndexTracking() { set_lane_config<0x4>(); }
    ~IndexTracking() { set_lane_config<0x0>(); }

    template <uint32_t BITS>
    static void set_lane_config() {
        TTI_SFPCONFIG(BITS, 15, 1);
        TTI_SFPNOP;
    }
};

// Leaves the greater value in EARLIER, which also wins a tie, and the other one in LATER.
// A min/max swap exchanges equal values if they are negative, so those lanes are exchanged beforehand too.
template <uint32_t EARLIER, uint32_t LATER>
inline void keep_first_max() {
    TTI_SFPSETCC(0, EARLIER, 0, 0);     // Only the lanes where it is negative.
    TTI_SFPSWAP(0, EARLIER, LATER, 0);  // Exchange.
    TTI_SFPENCC(0, 0, 0, 0);            // All lanes.
    TTI_SFPSWAP(0, EARLIER, LATER, 1);  // Min/max.
}

// Each register holds two window rows. Leaves the winner of each pair in lanes 0 to 15, the loser above it.
inline void fold_row_pairs() {
    TTI_SFPTRANSP(0, 0, 0, 0);
    keep_first_max<0, 2>();  // Channels 0 to 15.
    keep_first_max<1, 3>();  // Channels 16 to 31.
    TTI_SFPTRANSP(0, 0, 0, 0);
}

}  // namespace ckernel::sfpu
