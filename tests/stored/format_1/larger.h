#include "ckernel.h"
#include "sfpi.h"

inline void larger() {
    for (int step = 0; step < 32; step++) {
        TTI_SFPLOAD(0, 0, sfpi::SFPLOAD_ADDR_MODE_NOINC, 0);
        TTI_SFPLOAD(1, 0, sfpi::SFPLOAD_ADDR_MODE_NOINC, 64);
        TTI_SFPSWAP(0, 0, 1, 1);
        TTI_SFPSTORE(1, 0, sfpi::SFPLOAD_ADDR_MODE_NOINC, 0);
        sfpi::dst_reg++;
    }
}
