// Helpers that move the Dst row counter.
#pragma once

#include "ckernel.h"

namespace ckernel::math {

TT_ALWAYS_INLINE void reset_counters(unsigned which) { TTI_SETRWC(p_setrwc::CLR_NONE, 0, 0, 0, 0, which); }

inline void clear_dst_reg_addr() { reset_counters(p_setrwc::SET_D); }

template <unsigned rows = 8>
inline void inc_dst_addr() {
    TTI_SETRWC(p_setrwc::CLR_NONE, p_setrwc::CR_D, rows, 0, 0, p_setrwc::SET_D);
}

#ifdef ADDR_MOD_SET_Base_ADDR32
inline void set_addr_mod_base() { TTI_SETC16(ADDR_MOD_SET_Base_ADDR32, 1); }
inline void clear_addr_mod_base() { TTI_SETC16(ADDR_MOD_SET_Base_ADDR32, 0); }
#endif

}  // namespace ckernel::math
