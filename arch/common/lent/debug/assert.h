// A tt-llk checkout of late 2025 includes this from tt-metal, whose releases have since moved it.
#pragma once

#define ASSERT(...)
