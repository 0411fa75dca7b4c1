"""The registers in which the vendor's compiler may keep each value.

Its choice is not known, but it shows in a kernel that mixes vectors with raw instructions: a value is lost if a raw
instruction writes its register, and a register is lost if a value is put there. Only `l_reg` rules choices out.
"""

from collections import defaultdict
from functools import cache
from itertools import accumulate

from verifier.chip.decode import Instruction
from verifier.frontend.vectors.operations import Operation, Value

_WRITE_NO_REGISTER = ("SFPSTORE", "SFPSETCC", "SFPENCC", "SFPPUSHC", "SFPPOPC", "SFPCOMPC", "SFPCONFIG")
_WRITE_ANY_REGISTER = ("REPLAY", "SFPLOADMACRO", "SFPTRANSP")
_INDIRECT_DESTINATION = 8  # A mode of the multiply-add unit.
_SHIFT_FOUR_REGISTERS = (0, 1, 2)  # Modes of SFPSHFT2.


def fixed_inputs(op: Operation) -> dict[int, Value]:
    return {int(field[1:]): value for field, value in op.inputs.items() if field.startswith("L")}


def uses_registers(instruction: Instruction | None) -> bool:
    """Of a raw word. One that is not modelled may do anything."""
    return (
        instruction is None or instruction.name == "REPLAY" or (bool(instruction.unit) and instruction.name != "SFPNOP")
    )


def may_write(instruction: Instruction | None, register: int) -> bool:
    if instruction is None or instruction.name in _WRITE_ANY_REGISTER:
        return True
    name, unit, fields = instruction
    if name == "SFPSWAP":
        return register in (fields["vc"], fields["vd"])
    if name == "SFPSHFT2" and fields["mode"] in _SHIFT_FOUR_REGISTERS:
        return register < 4
    if unit == "mad" and fields["mode"] & _INDIRECT_DESTINATION:
        return True
    return name not in _WRITE_NO_REGISTER and register == fields["vd"] % 16


class Lives:
    """Times are positions in the list of operations."""

    def __init__(self, operations: list[Operation], registers: int) -> None:
        self._registers = range(registers)
        self._starts: dict[Value, int] = {}
        self.ends: dict[Value, int] = {}
        self._ties: dict[Value, set[int]] = defaultdict(set)
        self._tied_at: list[dict[int, Value]] = [{} for _ in self._registers]
        for time, op in enumerate(operations):
            self._starts |= dict.fromkeys(op.results, time)
            self.ends |= dict.fromkeys((*op.inputs.values(), *op.results), time)
            ties = {op.fields["vd"]: op.results[0]} if op.name == "read" else fixed_inputs(op)
            for register, value in ties.items():
                self._ties[value].add(register)
                self._tied_at[register][time] = value
        self._taken = [self._time_taken(register, len(operations)) for register in self._registers]
        self.homes = cache(self._homes)

    def _time_taken(self, register: int, length: int) -> list[int]:
        """For each time, in how many half steps before it a value that is tied to the register was alive."""
        changes = [0] * (2 * length + 1)
        for time, value in self._tied_at[register].items():
            start, end = (self._starts[value], self.ends[value]) if value.maker else (time, time)
            changes[2 * start + (start < end)] += 1
            changes[2 * end + (start == end)] -= 1
        return [0, *accumulate(count > 0 for count in accumulate(changes))]

    def visits(self, value: Value) -> set[int]:
        """The compiler need not copy a value out of its `l_reg` before a raw instruction writes that."""
        return {*self.homes(value), *self._ties.get(value, ())}

    def _homes(self, value: Value) -> list[int]:
        start, end = self._starts[value], self.ends[value]
        tied = [
            register
            for register in sorted(self._ties.get(value, ()))
            if all(self._tied_at[register].get(time, value) is value for time in range(start + 1, end))
        ]
        life = 2 * start + 1, max(2 * end, 2 * start + 2)
        return tied or [r for r in self._registers if self._taken[r][life[0]] == self._taken[r][life[1]]]
