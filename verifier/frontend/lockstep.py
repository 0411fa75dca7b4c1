"""Finds the chunks that must behave like the one being run, so that they need not be run themselves.

While one chunk runs, each value that depends on `chunk` is computed for all chunks at once. Only integer arithmetic
and the stack carry such values. A branch keeps the chunks that go the same way; any other use keeps those with the
same value. The chunks that remain take the same path and store the same values outside the stack.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from verifier.frontend.riscv import A0, ZERO, Instruction, Opcode

Values = NDArray[np.uint32]  # One for each chunk, or one for all.
Operator = Callable[[Values, Values], NDArray[np.generic]]


def _less(a: Values, b: Values) -> NDArray[np.bool_]:
    return a.view(np.int32) < b.view(np.int32)


# By the two function fields of the instruction.
ARITHMETIC: dict[tuple[int, int], Operator] = {
    (0, 0): np.add,
    (32, 0): np.subtract,
    (0, 1): lambda a, b: a << (b & 31),
    (0, 2): _less,
    (0, 3): np.less,
    (0, 4): np.bitwise_xor,
    (0, 5): lambda a, b: a >> (b & 31),
    (32, 5): lambda a, b: a.view(np.int32) >> (b & 31),
    (0, 6): np.bitwise_or,
    (0, 7): np.bitwise_and,
    (1, 0): np.multiply,
    (1, 3): lambda a, b: a.astype(np.uint64) * b >> 32,
    (1, 5): lambda a, b: np.where(b, a // np.maximum(b, 1), ~b),
    (1, 7): lambda a, b: np.where(b, a % np.maximum(b, 1), a),
}
# A branch's lowest function bit only negates it, which does not change who agrees.
BRANCHES: dict[int, Operator] = {0: np.equal, 2: _less, 3: np.less}


class Lockstep:
    def __init__(self, chunk: int, chunks: int, stack: range, read_register: Callable[[int], int]) -> None:
        self.alike = np.ones(chunks, bool)
        self._chunk, self._stack, self._read_register = chunk, stack, read_register
        self._registers: dict[int, Values] = {A0: np.arange(chunks, dtype=np.uint32)}
        self._bytes: dict[int, tuple[Values, int]] = {}  # Address -> a word, and which of its bytes lies there.

    def before(self, instruction: Instruction) -> None:
        opcode = instruction.opcode
        if opcode in (Opcode.ARITHMETIC, Opcode.IMMEDIATE):
            self._set(instruction.rd, self._calculate(instruction))
        elif opcode == Opcode.BRANCH:
            if instruction.rs1 in self._registers or instruction.rs2 in self._registers:
                compare = BRANCHES[instruction.function >> 1]
                self._pin(compare(self._values(instruction.rs1), self._values(instruction.rs2)))
        elif opcode == Opcode.LOAD:
            self._set(instruction.rd, self._load(instruction))
        elif opcode == Opcode.STORE:
            self._store(instruction)
        elif opcode in (Opcode.LUI, Opcode.AUIPC, Opcode.JAL, Opcode.JALR):
            if opcode == Opcode.JALR:
                self._pin_registers(instruction.rs1)
            self._set(instruction.rd, None)
        else:
            self._pin_registers(*self._registers)
            while self._bytes:
                self._pin(self._bytes.popitem()[1][0])

    def _calculate(self, instruction: Instruction) -> Values | None:
        immediate = instruction.opcode == Opcode.IMMEDIATE
        sources = (instruction.rs1,) if immediate else (instruction.rs1, instruction.rs2)
        if self._registers.keys().isdisjoint(sources):
            return None
        # Of the instructions with an immediate, only the shifts have a second function field.
        variant = 0 if immediate and instruction.function & 3 != 1 else instruction.variant
        if (operator := ARITHMETIC.get((variant, instruction.function))) is None:
            self._pin_registers(*sources)
            return None
        second = uniform(instruction.offset) if immediate else self._values(instruction.rs2)
        return operator(self._values(instruction.rs1), second).astype(np.uint32)

    def _load(self, instruction: Instruction) -> Values | None:
        self._pin_registers(instruction.rs1)
        if not self._bytes:
            return None
        parts = [self._bytes.get(address) for address in self._addresses(instruction)]
        first = parts[0] and parts[0][0]
        if [part[1] for part in parts if part and part[0] is first] == [0, 1, 2, 3]:
            return first
        for values, _ in filter(None, parts):
            self._pin(values)
        return None

    def _store(self, instruction: Instruction) -> None:
        self._pin_registers(instruction.rs1)
        if self._bytes or instruction.rs2 in self._registers:
            for index, address in enumerate(self._addresses(instruction)):
                if address in self._stack and instruction.rs2 in self._registers:
                    self._bytes[address] = self._registers[instruction.rs2], index
                else:
                    self._bytes.pop(address, None)
                    self._pin_registers(instruction.rs2)

    def _addresses(self, instruction: Instruction) -> range:
        start = (self._read_register(instruction.rs1) + instruction.offset) % 2**32
        return range(start, start + (1 << (instruction.function & 3)))

    def _values(self, register: int) -> Values:
        return self._registers[register] if register in self._registers else uniform(self._read_register(register))

    def _set(self, register: int, values: Values | None) -> None:
        if values is None or register == ZERO:
            self._registers.pop(register, None)
        else:
            self._registers[register] = values

    def _pin(self, values: NDArray[np.generic]) -> None:
        self.alike &= values == values[self._chunk]

    def _pin_registers(self, *registers: int) -> None:
        for register in registers:
            if register in self._registers:
                self._pin(self._registers.pop(register))


def uniform(number: int) -> Values:
    return np.array([number % 2**32], np.uint32)
