// Formats, layouts and tile sizes.
#pragma once

#include <stdint.h>

#include "llk_defs.h"

enum class DataFormat : uint8_t {
    Float32 = 0, Float16 = 1, Bfp8 = 2, Bfp4 = 3, Tf32 = 4, Float16_b = 5, Bfp8_b = 6, Bfp4_b = 7, Int32 = 8,
    UInt16 = 9, Lf8 = 10, Bfp2 = 11, Int8 = 14, Bfp2_b = 15, UInt32 = 24, UInt8 = 30, Invalid = 255,
};

namespace ckernel {

enum class DataLayout { TILE, ROW_MAJOR };
enum SortDir : bool { ArgMax, ArgMin };

constexpr uint32_t FACE_HEIGHT = 16, FACE_WIDTH = 16, FACE_R_DIM = 16, FACE_C_DIM = 16, FACE_SIZE = 256;
constexpr uint32_t TILE_HEIGHT = 32, TILE_WIDTH = 32, TILE_R_DIM = 32, TILE_C_DIM = 32, TILE_NUM_FACES = 4;

template <class Enumeration>
constexpr auto to_underlying(Enumeration value) {
    return static_cast<__underlying_type(Enumeration)>(value);
}

}  // namespace ckernel
