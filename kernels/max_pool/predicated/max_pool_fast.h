// Max-pool with indices, lanes layout, optimised: the best row so far stays in registers.
#pragma once

#include "steps.h"

namespace ckernel::sfpu {

template <uint32_t ROWS>
inline void max_pool_fast(uint32_t values, uint32_t indices) {
    const Window window(values, indices);
    window.load_best();
    for (uint32_t row = 1; row < ROWS; ++row) {
        window.keep_first_max(row);
    }
    window.store_best();
}

// Leaves the result of chunks 0 to `chunk` in row 0 of the window and of the running tiles.
template <uint32_t ROWS>
inline void max_pool_chunk_fast(
    uint32_t values, uint32_t indices, uint32_t running_values, uint32_t running_indices, uint32_t chunk) {
    const Window window(values, indices), running(running_values, running_indices);
    if (chunk == 0) {
        window.load_best();
    } else {
        running.load_best();
        window.keep_first_max(0);
    }
    for (uint32_t row = 1; row < ROWS; ++row) {
        window.keep_first_max(row);
    }
    window.store_best();
    running.store_best();
}

}  // namespace ckernel::sfpu
