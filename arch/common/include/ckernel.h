// The part of the vendor's ckernel.h that SFPU kernels use, under the same names.
#pragma once

#include <stdint.h>

#include <cstdint>

#include "ckernel_addrmod.h"
#include "ckernel_defs.h"
#include "ckernel_instr_params.h"
#include "ckernel_ops.h"
#include "lltt.h"

#define TT_ALWAYS_INLINE [[gnu::always_inline]] inline
#define FORCE_INLINE TT_ALWAYS_INLINE
#define NOINLINE [[gnu::noinline]]
#define tt_l1_ptr
#ifdef TENSIX_VERIFY_NO_ASSERTIONS  // As in the vendor's default build.
#define LLK_ASSERT(condition, message) void(sizeof(bool(condition)))
#else
#define LLK_ASSERT(condition, message) ((condition) ? void() : __builtin_trap())
#endif

using uint = unsigned;

namespace ckernel {

inline constexpr volatile uint32_t* instrn_buffer = __instrn_buffer;

// The firmware's record of the half of Dst that the math thread owns.
extern uint32_t dest_offset_id;
inline void update_dest_offset_id() { dest_offset_id ^= 1; }
inline uint32_t get_dest_buffer_base() { return dest_offset_id ? 512 : 0; }

enum ExecBool : bool { NoExec, Exec };

template <ExecBool execute = NoExec, class Body, class... Arguments>
TT_ALWAYS_INLINE void load_replay_buf(uint32_t start, uint32_t length, Body&& body, Arguments&&... arguments) {
    lltt::record<lltt::ExecBool(execute)>(start, length);
    body(arguments...);
}

namespace sfpu {}

}  // namespace ckernel
