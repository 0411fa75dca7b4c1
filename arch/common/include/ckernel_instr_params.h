// Names for operands. Those that differ between chips are in each chip's chip_params.h.
#pragma once

#include "chip_params.h"

namespace ckernel {

struct p_setrwc {
    static constexpr unsigned CLR_NONE = 0, CLR_A = 1, CLR_B = 2, CLR_AB = 3;
    static constexpr unsigned CR_A = 1, CR_B = 2, CR_AB = 3, CR_D = 4, CR_AD = 5, CR_BD = 6, CR_ABD = 7;
    static constexpr unsigned C_TO_CR_MODE = 8;
    static constexpr unsigned SET_A = 1, SET_B = 2, SET_AB = 3, SET_D = 4, SET_AD = 5, SET_BD = 6, SET_ABD = 7;
    static constexpr unsigned SET_F = 8, SET_A_F = 9, SET_B_F = 10, SET_AB_F = 11, SET_D_F = 12, SET_AD_F = 13;
    static constexpr unsigned SET_BD_F = 14, SET_ABD_F = 15;
};

struct p_sfpu {
    static constexpr unsigned LREG0 = 0, LREG1 = 1, LREG2 = 2, LREG3 = 3, LCONST_1 = 10, LCONST_neg1 = 11, LTILEID = 15;
#ifdef ARCH_GRAYSKULL
    static constexpr unsigned LCONST_0 = 4, LCONST_ln2 = 5, LCONST_ln2_recip = 7, LCONST_neg_point_5 = 9;
#else
    static constexpr unsigned LREG4 = 4, LREG5 = 5, LREG6 = 6, LREG7 = 7, LCONST_0_8373 = 8, LCONST_0 = 9;
    static constexpr unsigned LREG11 = 11, LREG12 = 12, LREG13 = 13, LREG14 = 14;
#endif
    static constexpr unsigned kCONST_0 = 0, kCONST_1_FP16A = 0x3C00, kCONST_1_FP16B = 0x3F80;
    static constexpr unsigned kCONST_Exp_8Bit = 0, kCONST_Exp_5Bit = 1;
};

struct p_sfpswap {
    static constexpr unsigned UNCONDITIONALLY = 0, ALL_ROWS_MAX = 1, ROWS_01_MAX = 2, ROWS_02_MAX = 3, ROWS_03_MAX = 4;
    static constexpr unsigned ROW_0_MAX = 5, ROW_1_MAX = 6, ROW_2_MAX = 7, ROW_3_MAX = 8;
};

}  // namespace ckernel
