// The column maximum of one face. The packer writes the whole face, and its edge mask zeroes all rows but the first.
#pragma once

#include "units.h"

namespace ckernel {

inline void reduce_init() { units::set_up(units::FACE_ROWS, 0x0001); }

inline void reduce() {
    units::column_max(0);
    for (uint32_t row = 0; row < units::FACE_ROWS; row++) {
        units::pack_row(row, row + 1 == units::FACE_ROWS);
    }
}

}  // namespace ckernel
