// Comes before a kernel that has no tree.
#pragma once

#include "probes.h"
#include "runtime.h"
// The support headers.
#include <ckernel.h>
#include <cmath_common.h>
#include <sfpi.h>
#include <sfpu/ckernel_sfpu_load_config.h>
