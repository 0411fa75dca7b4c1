// Copies tiles from buffer 0 to buffer 16. Runtime arguments: a fault to commit, the blocks, and the tiles in each.
#include "api/compute/common.h"
#include "api/compute/tile_move_copy.h"

enum Fault {
    NONE,
    NO_WAIT_FOR_DST,
    NO_WAIT_FOR_INPUT,
    EARLY_POP,
    EARLY_PUSH,
    NO_COMMIT,
    NO_LAST_PUSH,
    WAITS_FOR_TOO_MANY,
    WRONG_TILE,
    NO_PACK,
    NO_LAST_PACK,
    PACKS_FAR_AWAY,
    PACKS_INTO_INPUT,
    ONE_BLOCK_LESS,
    NO_STARTUP,
    POPS_BEFORE_ANY_WAIT,
    RELU,
    RELU_ON_BLACKHOLE,
    USES_POLLED_VALUE,
    COUNTS_ITS_WAIT,
    UNSET_VARIABLE,
    WAITS_FOR_MAIL,
    LEAVES_MAIL,
    SENDS_TOO_MUCH_MAIL,
    TAKES_TILES_FROM_MAIL,
    READS_L1,
    TESTS_A_SEMAPHORE,
    RESERVES_TOO_FEW,
    READS_OUTPUT_BACK,
    FILLS_BUFFER_17,
    FILLS_BUFFER_17_OTHERWISE,
};

#ifdef ARCH_BLACKHOLE
constexpr bool IS_BLACKHOLE = true;
#else
constexpr bool IS_BLACKHOLE = false;
#endif

uint32_t tiles_by(uint32_t fault) {
    const uint32_t tiles = get_arg_val<uint32_t>(2);
#ifdef TRISC_UNPACK
    volatile uint32_t* pushed = get_cb_tiles_received_ptr(0);
    uint32_t seen = 0;
    volatile uint32_t unset[1];
    switch (fault) {
        case USES_POLLED_VALUE:
            while ((seen = *pushed) == 0) {}
            return seen == 7 ? 0 : tiles;
        case COUNTS_ITS_WAIT:
            while (*pushed == 0) { ++seen; }
            return tiles + seen;
        case UNSET_VARIABLE: return unset[0] & tiles;
        case WAITS_FOR_MAIL: return mailbox_read(ThreadId::MathThreadId);
        case LEAVES_MAIL: UNPACK(mailbox_write(ThreadId::MathThreadId, 1)); return tiles;
        case SENDS_TOO_MUCH_MAIL:
            for (int word = 0; word < 5; ++word) UNPACK(mailbox_write(ThreadId::MathThreadId, 1));
            return tiles;
        case READS_L1: return *reinterpret_cast<volatile uint32_t*>(0x30000);
        case TESTS_A_SEMAPHORE: return tiles + semaphore_read(semaphore::MATH_PACK);
    }
#endif
    if (fault == TAKES_TILES_FROM_MAIL) {
        MATH(mailbox_write(ThreadId::UnpackThreadId, tiles));
        UNPACK(return mailbox_read(ThreadId::MathThreadId));
    }
    return tiles;
}

void kernel_main() {
    const uint32_t fault = get_arg_val<uint32_t>(0), tiles = tiles_by(fault);
    const uint32_t blocks = get_arg_val<uint32_t>(1) - (fault == ONE_BLOCK_LESS);
    if (fault != NO_STARTUP) compute_kernel_hw_startup(0, 16);
    copy_init(0);
    if (fault == RELU || (fault == RELU_ON_BLACKHOLE && IS_BLACKHOLE)) PACK(llk_pack_relu_config(ReluConfig::zero()));
    if (fault == POPS_BEFORE_ANY_WAIT) cb_pop_front(0, tiles);
    for (uint32_t block = 0; block < blocks; ++block) {
        const bool last = block + 1 == blocks;
        if (fault != NO_WAIT_FOR_INPUT) cb_wait_front(0, fault == WAITS_FOR_TOO_MANY ? tiles + 1 : tiles);
        tile_regs_acquire();
        for (uint32_t tile = 0; tile < tiles; ++tile) {
            if (fault == EARLY_POP && !tile) cb_pop_front(0, tiles);
            copy_tile(0, fault == EARLY_POP ? tile - tiles : fault == WRONG_TILE && last ? 0 : tile, tile);
        }
        if (fault != NO_COMMIT) tile_regs_commit();
        if (fault != EARLY_POP) cb_pop_front(0, tiles);
        cb_reserve_back(16, tiles - (fault == RESERVES_TOO_FEW));
        if (fault != NO_WAIT_FOR_DST) tile_regs_wait();
        if (fault == EARLY_PUSH) cb_push_back(16, tiles);
        for (uint32_t tile = 0; tile < tiles && fault != NO_PACK && !(fault == NO_LAST_PACK && last); ++tile) {
            pack_tile<true>(tile, 16, fault == EARLY_PUSH ? tile - tiles : tile);
        }
        if (fault == PACKS_FAR_AWAY) pack_tile<true>(0, 16, 20);
        if (fault == PACKS_INTO_INPUT && last) pack_tile(0, 0);
        if ((fault == FILLS_BUFFER_17 || fault == FILLS_BUFFER_17_OTHERWISE) && last) {
            cb_reserve_back(17, 1);
            pack_tile(fault == FILLS_BUFFER_17 ? tiles - 1 : 5, 17);
            cb_push_back(17, 1);
        }
        tile_regs_release();
        if (fault != EARLY_PUSH && !(fault == NO_LAST_PUSH && last)) cb_push_back(16, tiles);
    }
    if (fault == READS_OUTPUT_BACK) cb_wait_front(16, tiles);
}
