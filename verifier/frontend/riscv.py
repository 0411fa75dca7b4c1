"""The little of RISC-V's encoding that the front end reads and writes."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from verifier.base.errors import InputError
from verifier.terms.operators import signed

ZERO, RA, SP, TP, T0, A0 = 0, 1, 2, 4, 5, 10
EBREAK, UNIMP = 0x00100073, 0xC0001073  # Both trap.
WORD = 2  # The function field of a 32-bit load or store.


class Opcode(IntEnum):
    LOAD = 0x03
    IMMEDIATE = 0x13
    AUIPC = 0x17
    STORE = 0x23
    ARITHMETIC = 0x33
    LUI = 0x37
    BRANCH = 0x63
    JALR = 0x67
    JAL = 0x6F
    SYSTEM = 0x73


@dataclass(frozen=True, slots=True)
class Instruction:
    opcode: int
    rd: int
    function: int
    rs1: int
    rs2: int
    variant: int
    offset: int  # The immediate, for all but upper immediates.


@lru_cache(maxsize=1 << 14)
def decode(word: int) -> Instruction:
    opcode = word & 0x7F
    if opcode == Opcode.STORE:
        offset = signed(word >> 25 << 5 | word >> 7 & 31, 12)
    elif opcode == Opcode.BRANCH:
        offset = signed(word >> 31 << 12 | word << 4 & 0x800 | word >> 20 & 0x7E0 | word >> 7 & 30, 13)
    elif opcode == Opcode.JAL:
        offset = signed(word >> 31 << 20 | word >> 20 & 0x7FE | word >> 9 & 0x800 | word & 0xFF000, 21)
    else:
        offset = signed(word >> 20, 12)
    return Instruction(opcode, word >> 7 & 31, word >> 12 & 7, word >> 15 & 31, word >> 20 & 31, word >> 25, offset)


def is_tensix(word: int) -> bool:
    return word & 3 != 3


def tensix_bits(word: int) -> int:
    """In RISC-V code, a Tensix instruction is rotated left by two bits."""
    return word >> 2 | (word & 3) << 30


def add(register: int, number: int) -> int:
    return Opcode.IMMEDIATE | register << 7 | register << 15 | (number & 0xFFF) << 20


def set_constant(register: int, number: int) -> tuple[int, int]:
    return Opcode.LUI | register << 7 | (number + 0x800) & 0xFFFFF000, add(register, number)


def load(register: int, base: int, offset: int) -> int:
    return Opcode.LOAD | register << 7 | WORD << 12 | base << 15 | offset << 20


def store(register: int, base: int, offset: int) -> int:
    """For offsets from 0 to 31."""
    return Opcode.STORE | offset << 7 | WORD << 12 | base << 15 | register << 20


def branch_if_different(first: int, second: int, offset: int) -> int:
    """Forwards, by less than 2 KB."""
    return Opcode.BRANCH | (offset & 30) << 7 | 1 << 12 | first << 15 | second << 20 | offset >> 5 << 25


def jump(offset: int, link: int = ZERO) -> int:
    if not -(1 << 20) <= offset < 1 << 20:
        raise InputError("the program's code is too large: unroll fewer loops")
    scrambled = (offset >> 20 & 1) << 31 | (offset & 0x7FE) << 20 | (offset & 0x800) << 9 | offset & 0xFF000
    return Opcode.JAL | link << 7 | scrambled
