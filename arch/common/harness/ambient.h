// What a kernel finds in scope in the vendor's build, though it includes none of it.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>
#include <utility>

#define ALWI inline __attribute__((always_inline))
using namespace ckernel;
using namespace sfpi;
