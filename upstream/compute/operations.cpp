// The vendor's compute API, one operation at a time. Runtime arguments: the operation, the pages that it makes, and
// the pages that go into each. Inputs are buffers 0 and 1, and the output is buffer 16.
#include "api/compute/bcast.h"
#include "api/compute/eltwise_binary.h"
#include "api/compute/matmul.h"
#include "api/compute/pack_untilize.h"
#include "api/compute/reduce.h"
#include "api/compute/tile_move_copy.h"
#include "api/compute/tilize.h"
#include "api/compute/transpose.h"

constexpr uint32_t A = 0, B = 1, OUT = 16;
uint32_t pages, depth;

// `step` takes the front page of A, and its number among those of this result.
template <class Step>
void for_each_result(Step step) {
    for (uint32_t page = 0; page < pages; ++page) {
        tile_regs_acquire();
        for (uint32_t part = 0; part < depth; ++part) {
            cb_wait_front(A, 1);
            step(part);
            cb_pop_front(A, 1);
        }
        tile_regs_commit();
        cb_reserve_back(OUT, 1);
        tile_regs_wait();
        pack_tile(0, OUT);
        tile_regs_release();
        cb_push_back(OUT, 1);
    }
}

void copy() {
    compute_kernel_hw_startup(A, OUT);
    copy_init(A);
    for_each_result([](uint32_t) { copy_tile(A, 0, 0); });
}

void transpose() {
    compute_kernel_hw_startup(A, OUT);
    transpose_init(A);
    for_each_result([](uint32_t) { transpose_tile(A, 0, 0); });
}

void tilize() {
    compute_kernel_hw_startup(A, OUT);
    tilize_init(A, pages, OUT);
    cb_wait_front(A, pages);
    cb_reserve_back(OUT, pages);
    tilize_block(A, pages, OUT);
    cb_push_back(OUT, pages);
    cb_pop_front(A, pages);
    tilize_uninit(A, OUT);
}

void untilize_two() {
    compute_kernel_hw_startup(A, OUT);
    pack_untilize_init<2>(A, OUT);
    cb_wait_front(A, 2);
    cb_reserve_back(OUT, 2);
    pack_untilize_block<2>(A, 1, OUT);
    cb_push_back(OUT, 2);
    cb_pop_front(A, 2);
    pack_untilize_uninit(OUT);
}

template <PoolType operation, ReduceDim over>
void reduce() {
    compute_kernel_hw_startup(A, B, OUT);
    reduce_init<operation, over>(A, B, OUT);
    cb_wait_front(B, 1);
    for_each_result([](uint32_t) { reduce_tile<operation, over>(A, B, 0, 0, 0); });
    reduce_uninit();
}

void add() {
    compute_kernel_hw_startup(A, B, OUT);
    add_init(A, B);
    cb_wait_front(B, 1);
    for_each_result([](uint32_t) { add_tiles(A, B, 0, 0, 0); });
}

template <EltwiseBinaryType operation, BroadcastType kind>
void broadcast() {
    compute_kernel_hw_startup(A, B, OUT);
    bcast_init<operation, kind>(A, B);
    cb_wait_front(B, 1);
    for_each_result([](uint32_t) { any_tiles_bcast<operation, kind>(A, B, 0, 0, 0); });
}

void matmul() {
    compute_kernel_hw_startup<SrcOrder::Reverse>(A, B, OUT);
    matmul_init(A, B);
    cb_wait_front(B, depth);
    for_each_result([](uint32_t part) { matmul_tiles(A, B, 0, part, 0); });
}

void matmul_by_blocks() {
    compute_kernel_hw_startup<SrcOrder::Reverse>(A, B, OUT);
    matmul_block_init(A, B);
    cb_wait_front(B, depth);
    for_each_result([](uint32_t part) { matmul_block(A, B, 0, part, 0, false, 1, 1, 1); });
}

void kernel_main() {
    pages = get_arg_val<uint32_t>(1);
    depth = get_arg_val<uint32_t>(2);
    switch (get_arg_val<uint32_t>(0)) {
        case 0: return copy();
        case 1: return transpose();
        case 2: return tilize();
        case 3: return untilize_two();
        case 4: return reduce<PoolType::MAX, ReduceDim::REDUCE_ROW>();
        case 5: return reduce<PoolType::MAX, ReduceDim::REDUCE_COL>();
        case 6: return reduce<PoolType::MAX, ReduceDim::REDUCE_SCALAR>();
        case 7: return reduce<PoolType::SUM, ReduceDim::REDUCE_ROW>();
        case 8: return reduce<PoolType::SUM, ReduceDim::REDUCE_COL>();
        case 9: return reduce<PoolType::SUM, ReduceDim::REDUCE_SCALAR>();
        case 10: return add();
        case 11: return broadcast<EltwiseBinaryType::ELWADD, BroadcastType::ROW>();
        case 12: return broadcast<EltwiseBinaryType::ELWSUB, BroadcastType::COL>();
        case 13: return broadcast<EltwiseBinaryType::ELWMUL, BroadcastType::SCALAR>();
        case 14: return matmul();
        case 15: return matmul_by_blocks();
    }
}
