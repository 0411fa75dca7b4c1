// Max-pool without indices. Each face holds a window of 16 rows for 16 channels, and gives one row of the output.
#pragma once

#include "units.h"

namespace ckernel {

// The faces that it packs have one row. With any other `face_rows`, the packer's count may end in mid-face.
inline void pool_init(uint32_t face_rows) { units::set_up(face_rows, 0xFFFF); }

// One output stick.
template <uint32_t BLOCK_CT_DIM, uint32_t FACES>
inline void pool() {
    for (uint32_t tile = 0; tile < BLOCK_CT_DIM; tile++) {
        for (uint32_t face = 0; face < FACES; face++) {
            units::column_max(units::TILE_ROWS * tile + units::FACE_ROWS * face);
        }
    }
    units::pack_untilize<BLOCK_CT_DIM, FACES>();
}

}  // namespace ckernel
