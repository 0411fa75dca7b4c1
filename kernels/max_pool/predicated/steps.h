// Steps shared by the max-pool kernels for Grayskull: four 19-bit registers, 64 lanes and no swap.
// One load takes a whole window row of 64 channels. The chip does not stall, so each result is waited for.
#pragma once

#include <cstdint>

#include "ckernel.h"

namespace ckernel::sfpu {

constexpr uint32_t BEST = 0, BEST_INDEX = 1, NEXT = 2, TEMP = 3;  // Registers.
constexpr uint32_t NEGATIVE = 0, NOT_NEGATIVE = 4, ZERO = 6;      // SFPSETCC's tests.

template <uint32_t CYCLES>
inline void pause() {
    for (uint32_t cycle = 0; cycle < CYCLES; ++cycle) {
        TTI_NOP;
    }
}

// Turns off the lanes in which a register fails the test.
template <uint32_t REG, uint32_t TEST>
inline void only_where() {
    TTI_SFPSETCC(0, REG, 0, TEST);
    pause<1>();
}

inline void everywhere() {
    TTI_SFPENCC(0, 0, 0, 0);
    pause<1>();
}

template <uint32_t TO, uint32_t FROM>
inline void copy() {
    TTI_SFPMOV(0, FROM, TO, 0);
    pause<2>();
}

// TEMP = REG - TEMP, as integers.
template <uint32_t REG>
inline void subtract_temp_from() {
    TTI_SFPIADD(0, REG, TEMP, 6);
    pause<2>();
}

// Turns off the lanes in which NEXT is not greater than BEST. A float subtraction would mistake infinities, NaNs
// and zeros, so the bits are subtracted as integers where the signs agree. Elsewhere the sign of BEST decides.
inline void only_where_next_is_greater() {
    copy<TEMP, BEST>();

    only_where<BEST, NEGATIVE>();
    only_where<NEXT, NEGATIVE>();
    subtract_temp_from<NEXT>();
    everywhere();

    only_where<BEST, NOT_NEGATIVE>();
    only_where<NEXT, NOT_NEGATIVE>();
    copy<TEMP, NEXT>();
    subtract_temp_from<BEST>();
    everywhere();

    only_where<TEMP, NEGATIVE>();
}

// The tiles of values and of indices. 32 rows take two tiles of each.
struct Window {
    static constexpr uint32_t FLOAT = 0, INTEGER = 2;
    uint32_t values, indices;

    Window(uint32_t values_tile, uint32_t indices_tile) : values(64 * values_tile), indices(64 * indices_tile) {}

    // A subnormal must tie with the zero of its sign, so its mantissa is cleared.
    template <uint32_t REG>
    void load_flushed(uint32_t row) const {
        TT_SFPLOAD(REG, FLOAT, values + 4 * row);
        TTI_SFPEXEXP(0, REG, TEMP, 1);
        pause<2>();
        only_where<TEMP, ZERO>();
        TTI_SFPSETMAN(0, REG, REG, 1);
        pause<2>();
        everywhere();
    }

    // There is no integer load: an index arrives like a float, three bits up.
    void load_index(uint32_t row) const { TT_SFPLOAD(BEST_INDEX, FLOAT, indices + 4 * row); }

    void load_best() const {
        load_flushed<BEST>(0);
        load_index(0);
    }

    // The row replaces the best so far only if it is greater, so the earlier one wins a tie.
    void keep_first_max(uint32_t row) const {
        load_flushed<NEXT>(row);
        only_where_next_is_greater();
        copy<BEST, NEXT>();
        load_index(row);
        everywhere();
    }

    void store_best() const {
        TT_SFPSTORE(BEST, FLOAT, values);
        copy<TEMP, BEST_INDEX>();
        TTI_SFPSHFT(-3 & 0xfff, TEMP, TEMP, 1);
        pause<2>();
        TT_SFPSTORE(TEMP, INTEGER, indices);
        pause<1>();  // A load may not directly follow a store.
    }
};

}  // namespace ckernel::sfpu
