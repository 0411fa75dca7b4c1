// How compiled code reports to the emulator (verifier/frontend/emulator.py): by stores to addresses that it watches.
#pragma once

#include <stdint.h>

extern volatile uint32_t __instrn_buffer[];

#ifdef __clang__
// Marks a type or a function whose variables are always set. A kernel with no others need not be compiled twice.
#define TENSIX_VERIFY_ALWAYS_SET __declspec(no_init_all)
#define TENSIX_VERIFY_INLINE [[gnu::always_inline, gnu::nodebug]] TENSIX_VERIFY_ALWAYS_SET inline
#else
#define TENSIX_VERIFY_INLINE [[gnu::always_inline, gnu::artificial]] inline
#endif

namespace tensix_verify {

// Passes an operand through, and reports it if it is wider than its field.
template <class T>
TENSIX_VERIFY_INLINE T operand(T value, unsigned position, unsigned width) {
    const uint32_t bits = value << 0;  // The vendor's scoped enumerations convert by this operator alone.
    if (bits >> width) {
        reinterpret_cast<volatile uint32_t*>(0x74560000)[32 * position + width] = bits;
    }
    return value;
}

// Counts the vector operations of one run of `init` or `call`, outside the program's own variables.
TENSIX_VERIFY_INLINE uint32_t next_record() { return ++*reinterpret_cast<uint32_t*>(0x75670000); }

}  // namespace tensix_verify
