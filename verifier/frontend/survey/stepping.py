"""Runs RISC-V code on terms, up to each thing that shows outside the core or that turns on an unknown value."""

from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Literal, NamedTuple

from verifier.base.errors import UnsupportedError
from verifier.frontend.riscv import EBREAK, RA, SP, UNIMP, ZERO, Instruction, Opcode, decode
from verifier.frontend.survey.linking import ARGUMENTS, RESULTS, SLOT_BYTES, Linked
from verifier.terms import Term, concat, const, ite, var

_END = 4  # The address to which the first function returns.
_REGISTERS, _FENCE = 32, 0x0F
_MULTIPLY, _ALTERNATE = 1, 0x20  # Variants of the arithmetic instructions.
_AND, _OR, _SHIFT_RIGHT = 7, 6, 5  # Their function fields.
_NONE = const(0, 32)
_OPERATIONS: tuple[Callable[[Term, Term], Term], ...] = (
    lambda a, b: a + b,
    lambda a, b: a << (b & 31),
    lambda a, b: a.slt(b).zext(32),
    lambda a, b: a.ult(b).zext(32),
    lambda a, b: a ^ b,
    lambda a, b: a >> (b & 31),
    lambda a, b: a | b,
    lambda a, b: a & b,
)
_COMPARISONS = {0: Term.eq, 1: Term.ne, 4: Term.slt, 5: Term.sge, 6: Term.ult, 7: Term.uge}


class Effect(NamedTuple):
    """`pause` is an instruction that is there for its timing; `trap` is a failed assertion or undefined behaviour."""

    kind: Literal["load", "store", "pause", "trap", "return"]
    size: int = 0  # In bytes. For a pause, which instruction it is.
    address: Term = _NONE
    value: Term = _NONE


class Budget:
    """Instructions that several runs share."""

    def __init__(self, steps: int) -> None:
        self.left = steps

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        if self.left < 0:
            raise UnsupportedError("it has too many paths, or too long a one")


class Hart:
    """One RISC-V core. `argument` gives a word of a slot, and `variable` the first value of a global's byte."""

    def __init__(
        self, program: Linked, entry: int, argument: Callable[[int, int], Term], variable: Callable[[int], Term]
    ) -> None:
        self.program, self._argument, self._variable = program, argument, variable
        self.memory: dict[int, Term] = {}  # The words that it has written.
        # The core goes on after a load, until an instruction reads its result. By value: the loads that none has read.
        self.unawaited: dict[Term, Term] = {}
        self.call(entry)

    def call(self, entry: int) -> None:
        self.pc = entry
        self.calls: tuple[int, ...] = ()  # The innermost first.
        self.registers = [var(f"register {number} of side {self.program.side}", 32) for number in range(_REGISTERS)]
        self.registers[ZERO], self.registers[RA] = _NONE, const(_END, 32)
        self.registers[SP] = const(self.program.stack.stop, 32)

    def fork(self) -> "Hart":
        twin = copy(self)
        twin.registers, twin.memory = list(self.registers), dict(self.memory)
        twin.unawaited = dict(self.unawaited)
        return twin

    def run(self, budget: Budget) -> Effect | Term:
        """Stops in front of an effect, or of a branch whose condition it returns. `finish` or `branch` goes past."""
        while self.pc != _END:
            budget.spend()
            if (stop := self._step(*_fetch(self.program, self.pc))) is not None:
                return stop
        return Effect("return")

    def branch(self, *, taken: bool) -> None:
        self.pc += _fetch(self.program, self.pc)[1].offset if taken else 4

    def finish(self, effect: Effect, loaded: Term = _NONE) -> None:
        word, instruction = _fetch(self.program, self.pc)
        if effect.kind == "load":
            self._set(instruction, value := _extended(loaded, instruction))
            self.unawaited[value] = loaded
        elif effect.kind == "pause" and instruction.opcode == Opcode.SYSTEM:
            self._set(instruction, loaded)
        elif effect.kind == "pause" and word & 0x7F != _FENCE:
            self._set(instruction, self._arithmetic(instruction))
        else:
            self.pc += 4

    def word(self, address: int) -> Term:
        """Of its own memory, at an aligned address."""
        if address in self.memory:
            return self.memory[address]
        if address in self.program.stack:
            return var(f"stack {address:#x}", 32)
        places = reversed(range(address, address + 4))
        program = self.program
        return concat(*(self._variable(at) if program.variable_at(at) else const(program.byte(at), 8) for at in places))

    def _set(self, instruction: Instruction, value: Term) -> None:
        if instruction.rd != ZERO:
            self.registers[instruction.rd] = value
        self.pc += 4

    def _step(self, word: int, instruction: Instruction) -> Effect | Term | None:
        opcode, first = instruction.opcode, self.registers[instruction.rs1]
        for register in _operands(instruction) if self.unawaited else ():
            self.unawaited.pop(self.registers[register], None)
        if opcode in (Opcode.IMMEDIATE, Opcode.ARITHMETIC):
            if _only_takes_time(instruction):
                return Effect("pause", opcode)
            self._set(instruction, self._arithmetic(instruction))
        elif opcode in (Opcode.LUI, Opcode.AUIPC):
            self._set(instruction, const((word & 0xFFFFF000) + self.pc * (opcode == Opcode.AUIPC), 32))
        elif opcode in (Opcode.LOAD, Opcode.STORE):
            return self._access(instruction, first + const(instruction.offset, 32))
        elif opcode == Opcode.BRANCH:
            condition = _COMPARISONS[instruction.function](first, self.registers[instruction.rs2])
            if condition.value is None:
                return condition
            self.branch(taken=bool(condition.value))
        elif opcode in (Opcode.JAL, Opcode.JALR):
            self._jump(instruction, self.pc if opcode == Opcode.JAL else first.value)
        elif word in (EBREAK, UNIMP):
            return Effect("trap")
        elif opcode == _FENCE:
            return Effect("pause", word)
        elif opcode == Opcode.SYSTEM and instruction.function:
            # A control register. Which general registers the instruction names is the compiler's choice.
            operand = const(instruction.rs1, 32) if instruction.function & 4 else first
            return Effect("pause", word & 0xFFF0707F, value=operand)
        else:
            raise UnsupportedError(f"the instruction {word:#010x} is not modelled")
        return None

    def _jump(self, instruction: Instruction, base: int | None) -> None:
        if base is None:
            raise UnsupportedError("it jumps to an unknown address")
        target = (base + instruction.offset) % (1 << 32)
        if instruction.rd == RA:
            self.calls = (self.pc, *self.calls)
        elif self.calls and target == self.calls[0] + 4:
            self.calls = self.calls[1:]
        self._set(instruction, const(self.pc + 4, 32))
        self.pc = target

    def _arithmetic(self, instruction: Instruction) -> Term:
        function, a = instruction.function, self.registers[instruction.rs1]
        is_immediate = instruction.opcode == Opcode.IMMEDIATE
        b = const(instruction.offset, 32) if is_immediate else self.registers[instruction.rs2]
        if (is_immediate and function not in (1, _SHIFT_RIGHT)) or not instruction.variant:
            return _OPERATIONS[function](a, b)
        if instruction.variant == _ALTERNATE and function in (0, _SHIFT_RIGHT):
            return a.ashr(b & 31) if function else a - b
        if instruction.variant == _MULTIPLY and not is_immediate:
            return _product(function, a, b) if function < 4 else _quotient(function, a, b)
        raise UnsupportedError("an instruction of an extension of RISC-V is not modelled")

    def _access(self, instruction: Instruction, address: Term) -> Effect | None:
        size, at, is_load = 1 << (instruction.function & 3), address.value, instruction.opcode == Opcode.LOAD
        stored = _NONE if is_load else self.registers[instruction.rs2].bits(8 * size - 1, 0)
        if at is not None and is_load and ARGUMENTS <= at < RESULTS:
            slot, offset = divmod(at - ARGUMENTS, SLOT_BYTES)
            self._set(instruction, self._argument(slot, offset // 4))
            return None
        if at is None or at not in self.program.own:
            return Effect("load" if is_load else "store", size, address, stored)
        if at % size:
            raise UnsupportedError("an access is not aligned")
        aligned, shift = at & ~3, 8 * (at & 3)
        if is_load:
            self._set(instruction, _extended(self.word(aligned) >> shift, instruction))
            return None
        if size < 4:
            parts = [self.word(aligned).bits(low + 8 * size - 1, low) for low in range(0, 32, 8 * size)]
            parts[at % 4 // size] = stored
            stored = concat(*reversed(parts))
        self.memory[aligned] = stored
        self.pc += 4
        return None


@cache
def _fetch(program: Linked, address: int) -> tuple[int, Instruction]:
    if address not in program.code:
        called = program.variable_at(address)
        raise UnsupportedError(f"it calls {called[0] if called else 'code'}, which the header does not define")
    return program.word(address), decode(program.word(address))


def _operands(instruction: Instruction) -> tuple[int, ...]:
    if instruction.opcode in (Opcode.ARITHMETIC, Opcode.STORE, Opcode.BRANCH):
        return instruction.rs1, instruction.rs2
    return (instruction.rs1,) if instruction.opcode in (Opcode.IMMEDIATE, Opcode.LOAD, Opcode.JALR) else ()


def _only_takes_time(instruction: Instruction) -> bool:
    """No compiler writes these. The vendor's assembly has them, to wait for some cycles or for a load."""
    is_in_place = instruction.rd == instruction.rs1
    if instruction.opcode == Opcode.IMMEDIATE:
        is_idle = instruction.function == _AND and not instruction.offset
    else:
        is_idle = instruction.function in (_AND, _OR) and instruction.rs2 == instruction.rs1 and not instruction.variant
    return instruction.rd == ZERO or (is_in_place and is_idle)


def _extended(word: Term, load: Instruction) -> Term:
    part = word.bits((8 << (load.function & 3)) - 1, 0)
    return part.zext(32) if load.function & 4 else part.sext(32)


def _product(function: int, a: Term, b: Term) -> Term:
    if not function:
        return a * b
    wide = (a.zext(64) if function == 3 else a.sext(64)) * (b.sext(64) if function == 1 else b.zext(64))
    return wide.bits(63, 32)


def _quotient(function: int, a: Term, b: Term) -> Term:
    """The compiler guards each division with a trap for a divisor of 0, so that case needs no care here."""
    is_signed, wants_remainder = not function & 1, function & 2
    if is_signed:
        size = _quotient(function | 1, ite(a.sign, -a, a), ite(b.sign, -b, b))
        return ite(a.sign if wants_remainder else a.sign ^ b.sign, -size, size)
    quotient, remainder = _NONE, const(0, 33)
    for bit in reversed(range(32)):
        remainder = concat(remainder.bits(31, 0), a.bit(bit))
        fits = remainder.uge(b.zext(33))
        remainder = ite(fits, remainder - b.zext(33), remainder)
        quotient = concat(quotient.bits(30, 0), fits)
    return remainder.bits(31, 0) if wants_remainder else quotient
