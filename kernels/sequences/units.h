// The matrix unit's column maximum and packer 0, driven from one thread.
#pragma once

#include <cstdint>

#include "ckernel.h"
#include "sfpi.h"

namespace ckernel::units {

constexpr uint32_t TILE_ROWS = 64, FACE_ROWS = 16;

// Configuration registers.
#ifdef ARCH_BLACKHOLE
constexpr uint32_t ROW_MAPPING = 20, EDGE_MASKS = 24, COUNTERS = 28;
#else
constexpr uint32_t ROW_MAPPING = 16, EDGE_MASKS = 20, COUNTERS = 24;
#endif

inline void configure(uint32_t reg, uint32_t value) {
    constexpr uint32_t SCALAR = 28;
    TT_SETDMAREG(value >> 14 & 3, value & 0x3FFF, 0, 2 * SCALAR);
    TT_SETDMAREG(value >> 30, value >> 16 & 0x3FFF, 0, 2 * SCALAR + 1);
    TTI_STALLWAIT(p_stall::STALL_CFG, p_stall::THCON | p_stall::PACK);
    TT_WRCFG(SCALAR, 0, reg);
    TTI_NOP;
    TTI_NOP;
}

// The packer counts rows up to `face_rows` and starts again. It zeroes those whose bit in `kept_rows` is clear.
inline void set_up(uint32_t face_rows, uint32_t kept_rows) {
#ifdef ARCH_GRAYSKULL
    addr_mod_t{}.set(ADDR_MOD_0);
#endif
    uint32_t mapping = 0;
    for (uint32_t row = 0; row < FACE_ROWS; row++) {
        mapping |= (kept_rows >> row & 1) << 2 * row;
    }
    configure(EDGE_MASKS + 0, 0x0000);
    configure(EDGE_MASKS + 1, 0xFFFF);
    configure(ROW_MAPPING, mapping);
    configure(COUNTERS, face_rows << 8);
    TTI_SETADCXX(0b100, 15, 0);
}

// The first row of the face gets the maximum of each column. The others are of no further use.
inline void column_max(uint32_t face) {
    TTI_STALLWAIT(p_stall::STALL_MATH, p_stall::PACK);
#ifdef ARCH_GRAYSKULL
    constexpr uint32_t HALO_ROWS = 4;
    for (uint32_t row = 0; row < FACE_ROWS; row += 4) {
        TT_MOVD2A(2, ADDR_MOD_0, HALO_ROWS + row, face + row);
    }
    TT_GMPOOL(0, 1, ADDR_MOD_0, face);
#else
    for (uint32_t row = 0; row < FACE_ROWS; row += 4) {
        TT_MOVD2A(0, row, sfpi::SFPLOAD_ADDR_MODE_NOINC, 2, face + row);
    }
    TT_GMPOOL(0, 1, sfpi::SFPLOAD_ADDR_MODE_NOINC, 0, face);
#endif
    TTI_STALLWAIT(p_stall::STALL_THREAD, p_stall::MATH);
}

// Appends a Dst row to the output. The last one closes it.
inline void pack_row(uint32_t row, bool last) {
    TT_SETADC(0b100, 0, 1, row);
#ifdef ARCH_BLACKHOLE
    TT_PACR(0, 0, 0, ADDR_MOD_0, 0, 0, 1, 0, 1, 0, 0, last);
#else
    TT_PACR(ADDR_MOD_0, 0, 1, 0, 1, 0, last);
#endif
}

// Writes one row of BLOCK_CT_DIM tiles as one run of channels.
template <uint32_t BLOCK_CT_DIM, uint32_t FACES>
inline void pack_untilize() {
    for (uint32_t tile = 0; tile < BLOCK_CT_DIM; tile++) {
        for (uint32_t face = 0; face < FACES; face++) {
            pack_row(TILE_ROWS * tile + FACE_ROWS * face, tile + 1 == BLOCK_CT_DIM && face + 1 == FACES);
        }
    }
}

}  // namespace ckernel::units
