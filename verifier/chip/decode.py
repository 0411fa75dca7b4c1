"""Instruction words to named operands."""

from typing import NamedTuple

from verifier.chip.description import Chip


class Instruction(NamedTuple):
    name: str
    unit: str
    fields: dict[str, int]

    @property
    def text(self) -> str:
        operands = [f"{name}={value:#x}" if name == "imm" else f"{name}={value}" for name, value in self.fields.items()]
        return " ".join([self.name, *operands])

    def changed(self, **fields: int) -> "Instruction":
        return self._replace(fields=self.fields | fields)


class Decoder:
    def __init__(self, chip: Chip) -> None:
        self._by_opcode = {encoding.opcode: (name, encoding) for name, encoding in chip.instructions.items()}

    def __call__(self, bits: int) -> Instruction | None:
        """None if the chip's description has no such opcode."""
        if bits >> 24 not in self._by_opcode:
            return None
        name, encoding = self._by_opcode[bits >> 24]
        return Instruction(name, encoding.unit, encoding.decode(bits))
