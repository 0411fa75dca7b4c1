// Address modifiers: how an instruction steps the row counters after it has run.
#pragma once

#include <stdint.h>

#include "chip_params.h"
#include "ckernel_ops.h"

namespace ckernel {

constexpr uint8_t ADDR_MOD_0 = 0, ADDR_MOD_1 = 1, ADDR_MOD_2 = 2, ADDR_MOD_3 = 3;
#ifndef ARCH_GRAYSKULL
constexpr uint8_t ADDR_MOD_4 = 4, ADDR_MOD_5 = 5, ADDR_MOD_6 = 6, ADDR_MOD_7 = 7;
#endif

struct addr_mod_t {
    struct step {
        int16_t incr = 0;
        uint8_t clr = 0, cr = 0, c_to_cr = 0;

        // The increment takes `width` bits, and the flags follow it.
        constexpr unsigned counter(unsigned width) const {
            return (incr & ((1 << width) - 1)) | ((cr & 1) | (clr & 1) << 1) << width;
        }
        constexpr unsigned phase(unsigned width) const { return (incr & ((1 << width) - 1)) | (clr & 1) << width; }
    };

    step srca = {}, srcb = {}, dest = {}, fidelity = {}, bias = {};

    [[gnu::always_inline]] void set(uint8_t index) const {
        const unsigned source_register = ADDR_MOD_AB_SEC0_SrcAIncr_ADDR32 + ADDR_MOD_AB_STRIDE * index;
        const unsigned dest_register = ADDR_MOD_DST_SEC0_DestIncr_ADDR32 + index;
#ifdef ARCH_GRAYSKULL
        TTI_SETC16(source_register, srca.counter(4) | srcb.counter(4) << 6 | fidelity.phase(2) << 12);
        TTI_SETC16(dest_register, dest.counter(8) | (dest.c_to_cr & 1) << 10);
#else
        TTI_SETC16(source_register, srca.counter(6) | srcb.counter(6) << 8);
        TTI_SETC16(dest_register, dest.counter(10) | (dest.c_to_cr & 1) << 12 | fidelity.phase(2) << 13);
        TTI_SETC16(ADDR_MOD_BIAS_SEC0_BiasIncr_ADDR32 + index, bias.phase(4));
#endif
    }
};

}  // namespace ckernel
