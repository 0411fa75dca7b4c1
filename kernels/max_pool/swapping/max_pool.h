// Max-pool with indices, row-major layout, plain: the best row so far lives in Dst, in window row 0.
#pragma once

#include "steps.h"

namespace ckernel::sfpu {

template <uint32_t ROWS, bool WIDE>
inline void max_pool(uint32_t values, uint32_t indices) {
    const IndexTracking tracking;
    for (uint32_t row = 0; row < ROWS; row += 2) {
        for (uint32_t columns : COLUMN_SETS) {
            const Window<WIDE> window(values, indices, columns);
            window.load_flushed(1, row);
            if (row + 1 < ROWS) {
                fold_row_pairs();
            }
            if (row == 0) {
                window.store(1, 0);
            } else {
                window.load(0, 0);
                keep_first_max<0, 1>();
                window.store(0, 0);
            }
        }
    }
}

// Leaves the result of chunks 0 to `chunk` in row 0 of the window and of the running tiles.
template <uint32_t ROWS, bool WIDE>
inline void max_pool_chunk(
    uint32_t values, uint32_t indices, uint32_t running_values, uint32_t running_indices, uint32_t chunk) {
    max_pool<ROWS, WIDE>(values, indices);
    const IndexTracking tracking;
    for (uint32_t columns : COLUMN_SETS) {
        const Window<WIDE> window(values, indices, columns), running(running_values, running_indices, columns);
        if (chunk == 0) {
            window.load(0, 0);
        } else {
            running.load_flushed(0, 0);
            window.load(1, 0);
            keep_first_max<0, 1>();
            window.store(0, 0);
        }
        running.store(0, 0);
    }
}

}  // namespace ckernel::sfpu
