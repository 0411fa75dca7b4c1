"""What arch/common/sfpi/vectors/record.h writes to the instruction buffer for each operation on vectors."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from verifier.base.program import Location, Word

RECORD_OPCODE = 0xFF  # Opens a record. No instruction has it.
RECORD_WORDS = 8
_OPERANDS = ("va", "vb", "vc", "vd")


class Record(NamedTuple):
    name: str  # An instruction's, or one in lower case that `translation` knows.
    number: int  # By which later records refer to its result.
    mode: int
    option: int
    imm: int
    operands: tuple[tuple[str, int], ...]  # Each field that holds a vector, and the record that made the vector.
    stack: tuple[Location, ...]
    site: Hashable  # The same each time that one piece of the compiled code runs.

    @property
    def effect(self) -> Hashable:
        """Leaves out whether a constant is a literal, which two compilations of one kernel need not agree on."""
        return self.name, self.mode, self.name != "constant" and self.option, self.imm, self.operands


Trace = tuple[Word | Record, ...]


def read_record(
    words: Sequence[int], text_at: Callable[[int], str], stack: tuple[Location, ...], site: Hashable
) -> Record:
    """`text_at` reads a string from the program's memory."""
    head, name, number, imm, *vectors = words
    operands = tuple((field, vector) for field, vector in zip(_OPERANDS, vectors, strict=True) if vector)
    return Record(text_at(name), number, head & 0xFF, head >> 8 & 0xFF, imm, operands, stack, site)
