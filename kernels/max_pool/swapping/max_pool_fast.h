// Max-pool with indices, row-major layout, optimised: one column set is finished before the next,
// so the best row so far stays in register 0, and each pair of transposes serves six new rows.
#pragma once

#include "steps.h"

namespace ckernel::sfpu {

// Leaves the result in lanes 0 to 15 of register 0. Its other lanes only ever hold rows that have lost.
template <uint32_t ROWS, bool WIDE>
inline void reduce_in_registers(const Window<WIDE>& window) {
    static_assert(ROWS >= 8 && (ROWS - 2) % 6 <= 1, "takes two rows, then six at a time, then at most one");
    window.load_flushed(0, 0);
    for (uint32_t row = 2; row + 6 <= ROWS; row += 6) {
        window.load_flushed(1, row);
        window.load_flushed(2, row + 2);
        window.load_flushed(3, row + 4);
        fold_row_pairs();
        keep_first_max<0, 1>();
        keep_first_max<0, 2>();
        keep_first_max<0, 3>();
    }
    if constexpr (ROWS % 2 == 1) {
        window.load_flushed(1, ROWS - 1);
        keep_first_max<0, 1>();
    }
}

template <uint32_t ROWS, bool WIDE>
inline void max_pool_fast(uint32_t values, uint32_t indices) {
    const IndexTracking tracking;
    for (uint32_t columns : COLUMN_SETS) {
        const Window<WIDE> window(values, indices, columns);
        reduce_in_registers<ROWS>(window);
        window.store(0, 0);
    }
}

// Leaves the result of chunks 0 to `chunk` in row 0 of the window and of the running tiles.
template <uint32_t ROWS, bool WIDE>
inline void max_pool_chunk_fast(
    uint32_t values, uint32_t indices, uint32_t running_values, uint32_t running_indices, uint32_t chunk) {
    const IndexTracking tracking;
    for (uint32_t columns : COLUMN_SETS) {
        const Window<WIDE> window(values, indices, columns), running(running_values, running_indices, columns);
        reduce_in_registers<ROWS>(window);
        uint32_t best = 0;
        if (chunk > 0) {
            running.load_flushed(1, 0);
            keep_first_max<1, 0>();
            best = 1;
        }
        window.store(best, 0);
        running.store(best, 0);
    }
}

}  // namespace ckernel::sfpu
