"""Turns a loop that reads a register again and again into the values for which it ends."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from verifier.base.errors import UnsupportedError
from verifier.frontend.lockstep import ARITHMETIC, BRANCHES, Values, uniform
from verifier.frontend.riscv import UNIMP, ZERO, Instruction, Opcode, decode, is_tensix

_LONGEST_LOOP = 32
_NO_LOOP = "the kernel reads a semaphore or a buffer's counter other than in a loop that only waits for it"
_LOADS = {0: np.int8, 1: np.int16, 2: np.uint32, 4: np.uint8, 5: np.uint16}  # By the function field.
_TWO_SOURCES = (Opcode.ARITHMETIC, Opcode.BRANCH, Opcode.STORE)
_ONE_SOURCE = (Opcode.IMMEDIATE, Opcode.LOAD, Opcode.JALR)
_WITHOUT_EFFECT = (Opcode.ARITHMETIC, Opcode.IMMEDIATE, Opcode.LOAD, Opcode.LUI)


@dataclass(frozen=True)
class PollingLoop:
    """From the read to the branch that decides. Going round again changes nothing, and the value is used no further."""

    words: list[int]
    ends_if_taken: bool

    @classmethod
    def at(cls, code: dict[int, int], site: int) -> "PollingLoop":
        forth = _straight_from(code, site)
        branch = decode(code[forth[-1]])
        if branch.opcode != Opcode.BRANCH:
            raise UnsupportedError(_NO_LOOP)
        ways = forth[-1] + branch.offset, forth[-1] + 4
        for again, onwards in (ways, ways[::-1]):
            back = _straight_from(code, again, forth[:-1])
            if site in back:
                _require_steady([decode(code[at]) for at in (*back[: back.index(site)], *forth)])
                _require_unused(code, onwards, _dependent([decode(code[at]) for at in forth]))
                return cls([code[at] for at in forth], ends_if_taken=onwards == ways[0])
        raise UnsupportedError(_NO_LOOP)

    def ending_ranges(
        self, values: int, read_register: Callable[[int], int], read_memory: Callable[[int, int], bytes]
    ) -> list[range]:
        """Among so many values that the register can hold."""
        registers = {decode(self.words[0]).rd: np.arange(values, dtype=np.uint32)}

        def operand(number: int) -> Values:
            return registers[number] if number in registers else uniform(read_register(number))

        for word in self.words[1:-1]:
            registers[decode(word).rd] = _result(word, operand, read_memory)
            registers.pop(ZERO, None)
        branch = decode(self.words[-1])
        taken = BRANCHES[branch.function >> 1](operand(branch.rs1), operand(branch.rs2)) != bool(branch.function & 1)
        ends = np.broadcast_to(taken == self.ends_if_taken, values)
        edges = np.flatnonzero(np.diff(ends, prepend=False, append=False))
        return [range(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def _result(word: int, operand: Callable[[int], Values], read_memory: Callable[[int, int], bytes]) -> Values:
    instruction = decode(word)
    if instruction.opcode == Opcode.LUI:
        return uniform(word >> 12 << 12)
    first = operand(instruction.rs1)
    if instruction.opcode == Opcode.LOAD:
        if len(first) > 1:
            raise UnsupportedError(_NO_LOOP)
        kind = np.dtype(_LOADS[instruction.function])
        data = read_memory((int(first[0]) + instruction.offset) % 2**32, kind.itemsize)
        return np.frombuffer(data, kind).astype(np.uint32)
    immediate = instruction.opcode == Opcode.IMMEDIATE
    variant = 0 if immediate and instruction.function & 3 != 1 else instruction.variant
    if (operator := ARITHMETIC.get((variant, instruction.function))) is None:
        raise UnsupportedError(_NO_LOOP)
    return operator(first, uniform(instruction.offset) if immediate else operand(instruction.rs2)).astype(np.uint32)


def _straight_from(code: dict[int, int], address: int, earlier: Sequence[int] = ()) -> list[int]:
    """The addresses that run from here, up to the first instruction that branches or does more than set a register."""
    run: list[int] = []
    for _ in range(_LONGEST_LOOP):
        instruction = decode(code.get(address, 0))
        if instruction.opcode == Opcode.JAL and instruction.rd == ZERO:
            address += instruction.offset
            continue
        if (onwards := _past_check(code, address, [*earlier, *run])) is not None:
            address = onwards
            continue
        run.append(address)
        if instruction.opcode not in _WITHOUT_EFFECT:
            break
        address += 4
    return run or [address]


def _past_check(code: dict[int, int], address: int, earlier: Sequence[int]) -> int | None:
    """Where a branch goes whose other way is a trap, and which reads nothing that the loop has set.

    The compiler may leave its check of a bound inside the loop.
    """
    branch = decode(code.get(address, 0))
    if _sources(branch) & {decode(code[at]).rd for at in earlier} - {ZERO}:
        return None
    ways = (address + branch.offset, address + 4) if branch.opcode == Opcode.BRANCH else ()
    return next((ways[1 - at] for at, way in enumerate(ways) if code.get(way) == UNIMP), None)


def _sources(instruction: Instruction) -> set[int]:
    if instruction.opcode in _TWO_SOURCES:
        return {instruction.rs1, instruction.rs2}
    return {instruction.rs1} if instruction.opcode in _ONE_SOURCE else set()


def _require_steady(body: list[Instruction]) -> None:
    """No register carries anything from one round to the next."""
    unset = {instruction.rd for instruction in body[:-1]} - {ZERO}
    for instruction in body:
        if _sources(instruction) & unset:
            raise UnsupportedError("the kernel counts how long it waits")
        unset.discard(instruction.rd)


def _dependent(body: list[Instruction]) -> frozenset[int]:
    """The registers that hold something of the polled value when the loop ends."""
    registers = {body[0].rd}
    for instruction in body[1:-1]:
        registers = registers | {instruction.rd} if _sources(instruction) & registers else registers - {instruction.rd}
    return frozenset(registers - {ZERO})


def _require_unused(code: dict[int, int], start: int, dependent: frozenset[int]) -> None:
    """As far as the next call or return. A use beyond those shows in the second run, which polls other values."""
    todo, seen = [(start, dependent)], set()
    while todo:
        address, registers = state = todo.pop()
        if not registers or state in seen or address not in code:
            continue
        seen.add(state)
        instruction = decode(code[address])
        if is_tensix(code[address]):
            todo.append((address + 4, registers))
        elif _sources(instruction) & registers:
            raise UnsupportedError("the kernel uses the value that it has waited for, which depends on timing")
        elif instruction.opcode == Opcode.BRANCH:
            todo += [(address + 4, registers), (address + instruction.offset, registers)]
        elif instruction.opcode == Opcode.JAL and instruction.rd == ZERO:
            todo.append((address + instruction.offset, registers))
        elif instruction.opcode not in (Opcode.JAL, Opcode.JALR, Opcode.SYSTEM):
            todo.append(
                (address + 4, registers - {instruction.rd} if instruction.opcode in _WITHOUT_EFFECT else registers)
            )
