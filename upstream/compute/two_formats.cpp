// Packs a tile in one format and at once in another, in the API of ttnn 0.63 and 0.64.
#include "compute_kernel_api/eltwise_unary/eltwise_unary.h"
#include "compute_kernel_api/tile_move_copy.h"

namespace NAMESPACE {
void MAIN {
    unary_op_init_common(0, 16);
    cb_wait_front(0, 1);
    cb_reserve_back(16, 1);
    cb_reserve_back(17, 1);
    tile_regs_acquire();
    copy_tile(0, 0, 0);
    tile_regs_commit();
    tile_regs_wait();
    pack_tile(0, 16);
    pack_reconfig_data_format(17);
    pack_tile(0, 17);
    tile_regs_release();
    cb_push_back(16, 1);
    cb_push_back(17, 1);
    cb_pop_front(0, 1);
}
}  // namespace NAMESPACE
