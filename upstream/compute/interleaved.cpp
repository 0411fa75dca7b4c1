// Two operations of the vector unit, each of which records its steps into the same replay slots in its `init`.
#include "api/compute/common.h"
#include "api/compute/compute_kernel_api.h"
#include "api/compute/cumsum.h"
#include "api/compute/tile_move_copy.h"

template <class Operation>
void on_a_tile(uint32_t input, uint32_t output, Operation operation) {
    cb_wait_front(input, 1);
    tile_regs_acquire();
    copy_tile(input, 0, 0);
    operation();
    tile_regs_commit();
    cb_pop_front(input, 1);
    cb_reserve_back(output, 1);
    tile_regs_wait();
    pack_tile(0, output);
    tile_regs_release();
    cb_push_back(output, 1);
}
