// Stands in for the firmware of one compute thread: its variables, and what it does around a kernel.
#pragma once

#define PROGRAMMABLE_CORE_TYPE 0
// They only size tables that compute kernels do not use.
#define NUM_DRAM_BANKS 12
#define NUM_L1_BANKS 64

#ifdef __clang__
#ifndef TENSIX_VERIFY_VENDOR_TYPES
#include <sys/types.h>
#endif
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "../harness/probes.h"
#include "../harness/runtime.h"

#include <ckernel_ops.h>

#include "../harness/issue.h"

#include <tensix.h>
#if defined(__clang__) && defined(TENSIX_VERIFY_UINT_SHORT)
#define short
#endif
#include <ckernel.h>
#undef short

#include <firmware_common.h>
#if __has_include(<api/compile_time_args.h>)
#include <api/compile_time_args.h>
#endif
#if __has_include(<circular_buffer_interface.h>)
#include <circular_buffer_interface.h>
#else
#include <circular_buffer.h>
#endif

// The tree's own launcher, which includes the descriptors and the kernel.
#include <chlkc_list.h>

namespace tensix_verify {
// The emulator answers here (verifier/frontend/compute/registers.py).
constexpr uint32_t BUFFER_TABLE = 0x76780000, RUNTIME_ARGS = 0x76790000, COMMON_ARGS = 0x767A0000;
}  // namespace tensix_verify

uint32_t unp_cfg_context, pack_sync_tile_dst_ptr, math_sync_tile_dst_index, gl_alu_format_spec_reg, op_info_offset;
uint32_t* rta_l1_base = reinterpret_cast<uint32_t*>(tensix_verify::RUNTIME_ARGS);
uint32_t* crta_l1_base = reinterpret_cast<uint32_t*>(tensix_verify::COMMON_ARGS);
#ifndef UCK_CHLKC_MATH
CBInterface cb_interface[NUM_CIRCULAR_BUFFERS];
#endif

extern "C" void tensix_verify_call() {
#ifndef UCK_CHLKC_MATH
    auto* row = reinterpret_cast<const volatile uint32_t*>(tensix_verify::BUFFER_TABLE);
    for (CBInterface& each : cb_interface) {
        LocalCBInterface& buffer = each.local_cb_interface;
        const uint32_t address = row[0];
        buffer.fifo_size = row[1];
        buffer.fifo_limit = address + buffer.fifo_size;
        buffer.fifo_page_size = row[2];
#ifdef UCK_CHLKC_PACK
        buffer.fifo_wr_ptr = address;
        buffer.fifo_num_pages = row[3];
#else
        buffer.fifo_rd_ptr = address;
#endif
        row += 4;
    }
#endif
    run_kernel();
    ckernel::tensix_sync();
}
