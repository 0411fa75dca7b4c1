"""Rewrites RISC-V code so that it logs its own Tensix instructions, with no call into Python.

Each instruction of interest becomes a jump to a stub, which appends (its address, a value) to the log and jumps back.
The register `tp`, which compiled code leaves alone, points at the end of the log.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from verifier.errors import InputError
from verifier.frontend.image import Section

INSTRUCTION_BUFFER = 0xFFE40000
# Added to the address in a record: instructions are aligned, so its two low bits are free.
ISSUE, ENTER, LEAVE = 0, 1, 2
RECORD_BYTES = 8
STUB_BYTES = 64

_ZERO, _RA, _SP, _TP = 0, 1, 2, 4
_LOAD, _ADD_IMMEDIATE, _STORE, _LUI, _BRANCH, _JALR, _JAL, _SYSTEM = 0x03, 0x13, 0x23, 0x37, 0x63, 0x67, 0x6F, 0x73
_EBREAK = 0x00100073


def is_tensix(word: int) -> bool:
    return word & 3 != 3


def tensix_bits(word: int) -> int:
    """In RISC-V code, a Tensix instruction is rotated left by two bits."""
    return word >> 2 | (word & 3) << 30


def reads_hardware(word: int) -> bool:
    """Whether it accesses a control and status register. The trap `unimp` is encoded as such an access."""
    return word & 0x7F == _SYSTEM and word >> 12 & 7 != 0 and word != 0xC0001073


def needs_stub(word: int) -> bool:
    return is_tensix(word) or _is_call(word) or (word & 0x707F == 0x2000 | _STORE and word >> 15 & 31 != _SP)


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
                struct.pack_into("<I", code, site - section.start, _jump(self._add(site, word) - site))
            elif word & 0x7F == _SYSTEM:  # The emulator would answer for hardware that it does not model.
                struct.pack_into("<I", code, site - section.start, _EBREAK)
        return bytes(code)

    def _add(self, site: int, word: int) -> int:
        start = self.start + len(self.code)
        if is_tensix(word):
            stub = [*_log(site + ISSUE)]
        elif _is_call(word):
            stub = [*_log(site + ENTER)]
            if word & 0x7F == _JAL:
                word = _jump(site + _jump_offset(word) - start - 4 * len(stub), _RA)
            stub += [word, *_log(site + LEAVE)]
        else:
            stub = _store_stub(site, word, start)
        stub.append(_jump(site + 4 - start - 4 * len(stub)))
        self.sites.append(site)
        self.code += struct.pack(f"<{len(stub)}I", *stub).ljust(STUB_BYTES, b"\0")
        return start


def _is_call(word: int) -> bool:
    return word & 0x7F in (_JAL, _JALR) and word >> 7 & 31 == _RA


def _log(tag: int, value: int = _ZERO, scratch: int = 5) -> Iterator[int]:
    yield _store(scratch, 4)
    yield from _finish_record(tag, value, scratch)


def _finish_record(tag: int, value: int, scratch: int) -> Iterator[int]:
    """The scratch register's own value waits in the record's second word."""
    yield from _constant(scratch, tag)
    yield _store(scratch, 0)
    yield _immediate(_LOAD | 2 << 12, scratch, _TP, 4)
    yield _store(value, 4)
    yield _immediate(_ADD_IMMEDIATE, _TP, _TP, RECORD_BYTES)


def _store_stub(site: int, word: int, start: int) -> list[int]:
    """Logs a store to the instruction buffer, and carries out any other."""
    base, value = word >> 15 & 31, word >> 20 & 31
    offset = _signed(word >> 25 << 5 | word >> 7 & 31, 12)
    scratch = min({5, 6, 7} - {base, value})
    record = [*_finish_record(site + ISSUE, value, scratch)]
    skip = 4 * (len(record) + 2)
    branch_if_other = _BRANCH | 1 << 12 | scratch << 15 | base << 20 | (skip & 30) << 7 | skip >> 5 << 25
    stub = [_store(scratch, 4), *_constant(scratch, INSTRUCTION_BUFFER - offset), branch_if_other, *record]
    stub.append(_jump(site + 4 - start - 4 * len(stub)))
    return [*stub, _immediate(_LOAD | 2 << 12, scratch, _TP, 4), word]


def _signed(value: int, bits: int) -> int:
    return value - (value >> bits - 1 << bits)


def _immediate(operation: int, target: int, source: int, number: int) -> int:
    return operation | target << 7 | source << 15 | (number & 0xFFF) << 20


def _constant(target: int, number: int) -> tuple[int, int]:
    return _LUI | target << 7 | (number + 0x800) & 0xFFFFF000, _immediate(_ADD_IMMEDIATE, target, target, number)


def _store(register: int, offset: int) -> int:
    return _STORE | offset << 7 | 2 << 12 | _TP << 15 | register << 20


def _jump(offset: int, link: int = _ZERO) -> int:
    if not -(1 << 20) <= offset < 1 << 20:
        raise InputError("the program's code is too large: unroll fewer loops")
    scrambled = (offset >> 20 & 1) << 31 | (offset & 0x7FE) << 20 | (offset & 0x800) << 9 | offset & 0xFF000
    return _JAL | link << 7 | scrambled


def _jump_offset(word: int) -> int:
    return _signed(word >> 31 << 20 | word >> 20 & 0x7FE | word >> 9 & 0x800 | word & 0xFF000, 21)
