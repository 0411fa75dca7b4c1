// Small vector kernels that leave settings behind, and others that take those settings for granted.
// Each works on the even columns of the first four rows of its tiles, in bf16.
#pragma once

#include <cstdint>

#include "ckernel.h"
#include "sfpi.h"

namespace ckernel::sfpu {

constexpr uint32_t FLOAT = 2, INTEGER = 6;

inline void load(uint32_t reg, uint32_t tile, uint32_t mode = FLOAT) {
    TT_SFPLOAD(reg, mode, sfpi::SFPLOAD_ADDR_MODE_NOINC, 64 * tile);
}

inline void store(uint32_t reg, uint32_t tile, uint32_t mode = FLOAT) {
    TT_SFPSTORE(reg, mode, sfpi::SFPLOAD_ADDR_MODE_NOINC, 64 * tile);
}

// The greater of tiles 0 and 1 goes to tile 0, and its index from tile 2 or 3 to tile 2.
template <bool TIDY>
inline void arg_max() {
    TTI_SFPCONFIG(0x4, 15, 1);  // Index tracking on.
    TTI_SFPNOP;
    load(0, 0);
    load(1, 1);
    load(4, 2, INTEGER);
    load(5, 3, INTEGER);
    TTI_SFPSWAP(0, 0, 1, 1);
    store(0, 0);
    store(4, 2, INTEGER);
    if constexpr (TIDY) {
        TTI_SFPCONFIG(0, 15, 1);
    }
}

// Tile 0, held between tiles 2 and 1. With index tracking on, the first swap moves register 4 too.
inline void clamp() {
    load(0, 0);
    load(1, 1);
    load(4, 2);
    TTI_SFPSWAP(0, 1, 0, 1);  // Register 0 gets the minimum.
    TTI_SFPSWAP(0, 0, 4, 1);  // Register 0 gets the maximum.
    store(0, 0);
}

// Multiplies tile 0 by a constant that it keeps in register 11.
template <bool TIDY>
inline void scale(uint32_t factor) {
    TT_SFPLOADI(0, 0, factor);
    TTI_SFPCONFIG(0, p_sfpu::LREG11, 0);
    load(0, 0);
    TTI_SFPMUL(0, p_sfpu::LREG11, p_sfpu::LCONST_0, 0, 0);
    TTI_SFPNOP;
    store(0, 0);
    if constexpr (TIDY) {
        TTI_SFPCONFIG(0, p_sfpu::LREG11, 1);  // Back to -1.0.
    }
}

// Tile 0 minus tile 1, as the vendor's compiler writes it: with the -1.0 that the firmware puts in register 11.
inline void subtract() {
    load(0, 0);
    load(1, 1);
    TTI_SFPMAD(1, p_sfpu::LCONST_neg1, 0, 0, 0);
    TTI_SFPNOP;
    store(0, 0);
}

}  // namespace ckernel::sfpu
