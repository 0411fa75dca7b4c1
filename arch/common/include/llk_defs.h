// Template arguments that kernels share.
#pragma once

namespace ckernel {

enum class VectorMode { None = 0, R = 1, C = 2, RC = 4, RC_custom = 6, Invalid = 255 };
enum class ReduceDim { REDUCE_ROW, REDUCE_COL, REDUCE_SCALAR };
enum class PoolType { SUM, AVG, MAX, MIN };

// The modes of SFPLOAD and SFPSTORE. Unscoped, as in older trees, so that both styles of use compile.
enum InstrModLoadStore {
    DEFAULT = 0, FP16A = 1, FP16B = 2, FP32 = 3, INT32 = 4, INT8 = 5, LO16 = 6, HI16 = 7,
    INT32_2S_COMP = 12, INT8_2S_COMP = 13, LO16_ONLY = 14, HI16_ONLY = 15,
};

constexpr bool is_valid_instruction_mode(InstrModLoadStore mode) {
    return mode == INT32 || mode == INT32_2S_COMP || mode == LO16;
}

}  // namespace ckernel
