// What a kernel finds in scope in the vendor's build, though it includes none of it.
#pragma once

#include "library.h"

#define ALWI inline __attribute__((always_inline))
using namespace ckernel;
using namespace sfpi;
