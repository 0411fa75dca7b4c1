// Comes before a kernel that has a tree, and stands in for what the vendor's build generates and includes.
#pragma once

#if defined(__clang__) && !defined(TENSIX_VERIFY_VENDOR_TYPES)
#include <sys/types.h>
#endif

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "probes.h"
#include "runtime.h"

#include <ckernel_ops.h>

#include "issue.h"

#include <tensix.h>
// Older trees write `uint short`, which clang rejects, for a pointer to registers that are not modelled anyway.
#if defined(__clang__) && defined(TENSIX_VERIFY_UINT_SHORT)
#define short
#endif
#include <ckernel.h>
#undef short

#include <ckernel_defs.h>
#include <llk_defs.h>
#include <lltt.h>
#include <sfpi.h>

// Tells the emulator which configuration register seeds the random numbers.
#define TENSIX_VERIFY_QUOTE(text) #text
#define TENSIX_VERIFY_SYMBOL(name, value) asm(".globl " #name "\n.set " #name ", " TENSIX_VERIFY_QUOTE(value))
TENSIX_VERIFY_SYMBOL(tensix_verify_seed_register, PRNG_SEED_Seed_Val_ADDR32);

#ifndef DST_ACCUM_MODE
constexpr bool DST_ACCUM_MODE = DST_32BIT;
#endif
#ifndef DST_SYNC_MODE
#define DST_SYNC_MODE ::ckernel::DstSync::SyncHalf
#endif
#ifndef APPROX
constexpr bool APPROX = false;
#endif

#include <sfpu/ckernel_sfpu_load_config.h>
#if __has_include(<llk_sfpu_types.h>)
#include <llk_sfpu_types.h>
#endif

#ifdef TENSIX_VERIFY_WHOLE_PRELUDE
#include "library.h"

#include <ckernel_sfpu.h>
#include <cmath_common.h>
#if __has_include(<sfpu/ckernel_sfpu_converter.h>)
#include <sfpu/ckernel_sfpu_converter.h>
#endif

#include "ambient.h"
#endif
