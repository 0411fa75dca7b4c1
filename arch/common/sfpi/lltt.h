// The replay buffer, under the names of the header that comes with the vendor's compiler.
#pragma once

#include "../harness/probes.h"

namespace lltt {

enum ExecBool : bool { NoExec, Exec };

constexpr uint32_t replay_insn(unsigned start, unsigned length) { return 0x04 << 24 | start << 14 | length << 4; }

TENSIX_VERIFY_INLINE void issue_replay(unsigned start, unsigned length, unsigned flags) {
    using tensix_verify::operand;
    __instrn_buffer[0] = replay_insn(operand(start, 0, 10), operand(length, 1, 10)) | flags;
}

template <ExecBool execute = NoExec>
TENSIX_VERIFY_INLINE void record(unsigned start, unsigned length) {
    issue_replay(start, length, execute << 1 | 1);
}

TENSIX_VERIFY_INLINE void replay(unsigned start, unsigned length) { issue_replay(start, length, 0); }

}  // namespace lltt
