// Max-pool with indices over 9 rows in the tile layout, where a register holds four rows of eight channels.
#pragma once

#include "steps.h"

namespace ckernel::sfpu {

template <bool WIDE>
inline void max_pool_9_tile(uint32_t values, uint32_t indices) {
    // A Window counts in row-major rows, which are twice as long as a face's.
    constexpr uint32_t ROWS_0_TO_3 = 0, ROWS_4_TO_7 = 2, ROW_8 = 4;
    const IndexTracking tracking;
    for (uint32_t face = 0; face < 32; face += 16) {
        const Window<WIDE> even(values, indices, face + EVEN_COLUMNS), odd(values, indices, face + ODD_COLUMNS);
        even.load_flushed(0, ROWS_0_TO_3);
        even.load_flushed(1, ROWS_4_TO_7);
        odd.load_flushed(2, ROWS_0_TO_3);
        odd.load_flushed(3, ROWS_4_TO_7);

        // Leaves the winner of each register's four rows in its lanes 0 to 7.
        TTI_SFPTRANSP(0, 0, 0, 0);
        keep_first_max<0, 1>();
        keep_first_max<0, 2>();
        keep_first_max<0, 3>();
        TTI_SFPTRANSP(0, 0, 0, 0);

        keep_first_max<0, 1>();
        even.load_flushed(1, ROW_8);
        keep_first_max<0, 1>();
        even.store(0, 0);

        keep_first_max<2, 3>();
        odd.load_flushed(3, ROW_8);
        keep_first_max<2, 3>();
        odd.store(2, 0);
    }
}

}  // namespace ckernel::sfpu
