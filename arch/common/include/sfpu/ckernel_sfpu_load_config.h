// Helpers that load constants and the lane configuration.
#pragma once

#include "ckernel.h"
#include "sfpi.h"

namespace ckernel::sfpu {

inline void _sfpu_load_imm16_(unsigned reg, unsigned value) {
    TT_SFPLOADI(reg, sfpi::SFPLOADI_MOD0_USHORT, value & 0xFFFF);
}

#ifdef TT_OP_SFPCONFIG
inline void _sfpu_load_imm32_(unsigned reg, unsigned value) {
    TT_SFPLOADI(reg, sfpi::SFPLOADI_MOD0_LOWER, value & 0xFFFF);
    TT_SFPLOADI(reg, sfpi::SFPLOADI_MOD0_UPPER, value >> 16);
}

// Overwrites register 0, through which every such value passes.
inline void _sfpu_load_config32_(unsigned target, unsigned upper, unsigned lower) {
    TT_SFPLOADI(p_sfpu::LREG0, sfpi::SFPLOADI_MOD0_LOWER, lower);
    TT_SFPLOADI(p_sfpu::LREG0, sfpi::SFPLOADI_MOD0_UPPER, upper);
    TT_SFPCONFIG(0, target, 0);
}

inline void _init_sfpu_config_reg() { TTI_SFPCONFIG(0, 15, 1); }
#endif

}  // namespace ckernel::sfpu
