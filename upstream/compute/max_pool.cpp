// A max-pool on the vendor's routines. Runtime arguments: 1 or 8 tiles of channels, and whether to put back the old
// limit of 16 on the packer's row counter, with which a column reduce that came next lost results.
#define REDUCE_OP PoolType::MAX
#define REDUCE_DIM ReduceDim::REDUCE_COL

#include "api/compute/pack_untilize.h"
#include "api/compute/reduce.h"
#include "api/compute/tilize.h"

constexpr uint32_t INPUT = 0, ONES = 1, OUTPUT = 16;

template <uint32_t tiles>
void max_pool(bool old_limit) {
    compute_kernel_hw_startup(INPUT, ONES, OUTPUT);
    tilizeA_B_reduce_init(INPUT, ONES, tiles);
    pack_untilize_dest_init<tiles>(OUTPUT);
#ifdef TRISC_PACK
    if (old_limit) {
        cfg_reg_rmw_tensix<PACK_COUNTERS_SEC0_pack_reads_per_xy_plane_RMW>(16);
    }
#endif
    cb_wait_front(ONES, 1);
    cb_wait_front(INPUT, 1);
    tile_regs_acquire();
    unpack_tilizeA_B_block(INPUT, ONES, tiles, 0);
    for (uint32_t tile = 0; tile < tiles; ++tile) {
        reduce_tile_math<PoolType::MAX, ReduceDim::REDUCE_COL>(tile, 2);
    }
    tile_regs_commit();
    cb_pop_front(INPUT, 1);
    cb_reserve_back(OUTPUT, 2 * tiles);
    tile_regs_wait();
    pack_untilize_dest<tiles>(OUTPUT, 1, 0);
    tile_regs_release();
    cb_push_back(OUTPUT, 2 * tiles);
}

void kernel_main() {
    const bool old_limit = get_arg_val<uint32_t>(1);
    if (get_arg_val<uint32_t>(0) == 8) {
        max_pool<8>(old_limit);
    } else {
        max_pool<1>(old_limit);
    }
}
