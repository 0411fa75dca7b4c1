// Blackhole's configuration registers and stall conditions.
#pragma once

#define DEST_TARGET_REG_CFG_MATH_Offset_ADDR32 1
#define ADDR_MOD_AB_SEC0_SrcAIncr_ADDR32 12
#define ADDR_MOD_AB_STRIDE 1
#define ADDR_MOD_DST_SEC0_DestIncr_ADDR32 28
#define ADDR_MOD_BIAS_SEC0_BiasIncr_ADDR32 47

namespace ckernel {

struct p_stall {
    // What to wait for.
    static constexpr unsigned NONE = 0, THCON = 0x1, UNPACK = 0x6, PACK = 0x8, MATH = 0x10, TRISC_CFG = 0x400;
    static constexpr unsigned WAIT_SFPU = 0x800, SFPU1 = WAIT_SFPU;
    // What to hold back meanwhile.
    static constexpr unsigned STALL_SYNC = 0x2, STALL_MATH = 0x40, STALL_CFG = 0x80, STALL_SFPU = 0x100;
    static constexpr unsigned STALL_THREAD = 0x1FF;
};

}  // namespace ckernel
