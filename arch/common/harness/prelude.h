// Comes before a kernel that has no tree.
#pragma once

#include "probes.h"
#include "runtime.h"
// The support headers.
#include <ckernel.h>
#include <cmath_common.h>
#include <sfpi.h>
#include <sfpu/ckernel_sfpu_load_config.h>

#ifdef TENSIX_VERIFY_WHOLE_PRELUDE
#include "ambient.h"

// Older trees leave these enumerations unscoped.
namespace ckernel {
constexpr auto SUM = PoolType::SUM, AVG = PoolType::AVG, MAX = PoolType::MAX, MIN = PoolType::MIN;
constexpr auto REDUCE_ROW = ReduceDim::REDUCE_ROW, REDUCE_COL = ReduceDim::REDUCE_COL;
}  // namespace ckernel
#endif
