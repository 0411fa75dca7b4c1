// An optimisation that looks harmless and is not. Both kernels find the maximum of four window rows,
// and return the same value for every input. On a tie, they return different indices.
#pragma once

#include "steps.h"

namespace ckernel::sfpu {

// Stores the winner of each pair of rows, then loads both again.
template <bool WIDE>
inline void swap_order_plain(uint32_t values, uint32_t indices) {
    const IndexTracking tracking;
    for (uint32_t columns : COLUMN_SETS) {
        const Window<WIDE> window(values, indices, columns);
        for (uint32_t row = 0; row < 4; row += 2) {
            window.load_flushed(0, row);
            fold_row_pairs();
            window.store(0, row);
        }
        window.load(0, 0);
        window.load(1, 2);
        keep_first_max<0, 1>();
        window.store(0, 0);
    }
}

// Keeps the second winner in register 0, which saves a store and a load.
template <bool WIDE>
inline void swap_order_reversed(uint32_t values, uint32_t indices) {
    const IndexTracking tracking;
    for (uint32_t columns : COLUMN_SETS) {
        const Window<WIDE> window(values, indices, columns);
        window.load_flushed(0, 0);
        fold_row_pairs();
        window.store(0, 0);
        window.load_flushed(0, 2);
        fold_row_pairs();
        window.load(1, 0);
        keep_first_max<0, 1>();  // The fault: register 0 now holds the later rows, so they win a tie.
        window.store(0, 0);
    }
}

}  // namespace ckernel::sfpu
