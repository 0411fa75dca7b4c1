// The parts of the standard library that the vendor's build has in scope.
#pragma once

#ifdef __clang__
#include <algorithm>
#else
#include <bits/stl_algobase.h>  // GCC's <algorithm> declares `abs`, which older trees have as a global enumerator.
#endif
#include <array>
#include <limits>
#include <type_traits>
#include <utility>
