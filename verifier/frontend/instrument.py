"""Rewrites RISC-V code so that it logs its own Tensix instructions, with no call into Python.

Each instruction of interest becomes a jump to a stub, which appends (its address, a value) to the log and jumps back.
The register `tp`, which compiled code leaves alone, points at the end of the log.
"""

import struct
from dataclasses import dataclass, field

from verifier.frontend import riscv
from verifier.frontend.image import Section
from verifier.frontend.riscv import RA, SP, T0, TP, ZERO, Opcode, decode, is_tensix

INSTRUCTION_BUFFER = 0xFFE40000
# Added to the address in a record: instructions are aligned, so its two low bits are free.
ISSUE, ENTER, LEAVE = 0, 1, 2
RECORD_BYTES = 8
STUB_BYTES = 64

_SET_A_REGISTER = set(Opcode) - {Opcode.STORE, Opcode.BRANCH}


def refusal(word: int) -> str:
    """Why the emulator must not run a RISC-V instruction, if that is so."""
    instruction = decode(word)
    if instruction.opcode == Opcode.SYSTEM and instruction.function and word != riscv.UNIMP:
        return "the core's control and status registers are not modelled"
    if instruction.opcode in _SET_A_REGISTER and instruction.rd == TP:
        return "the code sets the register tp, which the emulator reserves"
    return ""


def needs_stub(word: int) -> bool:
    instruction = decode(word)
    if instruction.opcode == Opcode.STORE:
        return instruction.function == riscv.WORD and instruction.rs1 != SP
    return is_tensix(word) or (instruction.opcode in (Opcode.JAL, Opcode.JALR) and instruction.rd == RA)


@dataclass
class Stubs:
    start: int
    sites: list[int] = field(default_factory=list)  # The address that each stub stands in for.
    code: bytearray = field(default_factory=bytearray)

    def site_of(self, address: int) -> int:
        index = (address - self.start) // STUB_BYTES
        return self.sites[index] if 0 <= index < len(self.sites) else address

    def rewrite(self, section: Section) -> bytes:
        code = bytearray(section.data)
        for site, word in section.words():
            if needs_stub(word):
                struct.pack_into("<I", code, site - section.start, riscv.jump(self._add(site, word) - site))
            elif _tunes_the_core(word):
                struct.pack_into("<I", code, site - section.start, riscv.add(ZERO, 0))
            elif decode(word).opcode == Opcode.SYSTEM or refusal(word):
                struct.pack_into("<I", code, site - section.start, riscv.EBREAK)
        return bytes(code)

    def _add(self, site: int, word: int) -> int:
        start = self.start + len(self.code)
        if is_tensix(word):
            stub = _log(site + ISSUE)
        elif decode(word).opcode == Opcode.STORE:
            stub = _store_stub(site, word, start)
        else:
            stub = _call_stub(site, word, start)
        stub.append(_jump_back(site, start, stub))
        self.sites.append(site)
        self.code += struct.pack(f"<{len(stub)}I", *stub).ljust(STUB_BYTES, b"\0")
        return start


def _tunes_the_core(word: int) -> bool:
    """Whether it only writes Blackhole's switches for the core's own speed, as older trees do around a replay."""
    instruction = decode(word)
    return (instruction.opcode, instruction.rd, instruction.offset) == (Opcode.SYSTEM, ZERO, 0x7C0)


def _call_stub(site: int, word: int, start: int) -> list[int]:
    stub = _log(site + ENTER)
    if decode(word).opcode == Opcode.JAL:
        word = riscv.jump(site + decode(word).offset - start - 4 * len(stub), RA)
    return [*stub, word, *_log(site + LEAVE)]


def _store_stub(site: int, word: int, start: int) -> list[int]:
    """Logs a store to the instruction buffer, and carries out any other."""
    store = decode(word)
    scratch = min({T0, T0 + 1, T0 + 2} - {store.rs1, store.rs2})
    record = _finish_record(site + ISSUE, store.rs2, scratch)
    stub = [
        riscv.store(scratch, TP, 4),
        *riscv.set_constant(scratch, INSTRUCTION_BUFFER - store.offset),
        riscv.branch_if_different(scratch, store.rs1, 4 * (len(record) + 2)),
        *record,
    ]
    return [*stub, _jump_back(site, start, stub), riscv.load(scratch, TP, 4), word]


def _jump_back(site: int, start: int, stub: list[int]) -> int:
    return riscv.jump(site + 4 - start - 4 * len(stub))


def _log(tag: int) -> list[int]:
    return [riscv.store(T0, TP, 4), *_finish_record(tag, ZERO, T0)]


def _finish_record(tag: int, value: int, scratch: int) -> list[int]:
    """The scratch register's own value waits in the record's second word."""
    return [
        *riscv.set_constant(scratch, tag),
        riscv.store(scratch, TP, 0),
        riscv.load(scratch, TP, 4),
        riscv.store(value, TP, 4),
        riscv.add(TP, RECORD_BYTES),
    ]
