"""Instructions on values that have no registers yet."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from verifier.base.program import Location, Word

ZERO, ONE, MINUS_ONE = 9, 10, 11  # The registers that hold these numbers.
FIRST_TEMPLATE = 12  # An instruction that names such a register as VD becomes a load macro's template.
OLD = "old"  # The input whose value the result keeps in disabled lanes.
NEGATE = 1  # SFPMOV's mode.
_SET_FLAGS = ("SFPSETCC", "SFPCOMPC", "SFPENCC", "SFPPOPC", "pop")
_HAVE_EFFECTS = ("SFPLOAD", "SFPSTORE", "SFPCONFIG", "SFPTRANSP", "push", "read", "write", "raw")
_IADD_KEEPS_FLAGS = 4
_FLAG_MODES = {"SFPIADD": 8, "SFPEXEXP": 10, "SFPLZ": 10, "SFPGT": 1, "SFPLE": 1}  # The bits that change the flags.


@dataclass(eq=False)
class Value:
    maker: Operation | None = None
    register: int | None = None  # Set for the constant registers, which need no maker.
    bits: int | None = None  # Set for a scalar in all lanes.
    literal: bool = True  # Whether the vendor's compiler surely knows which scalar or register it is.
    is_bf16: bool = False  # Whether the scalar was given as one.
    users: list[Operation] = field(default_factory=list)


@dataclass(eq=False)
class Operation:
    """Its name is an instruction's, or one of these:

    `constant` loads a scalar, `unset` makes a value of which nothing is known, `read` and `write` tie a value to a
    register, `push` and `pop` bracket a `v_if`, and `raw` is a word of the kernel's own.
    """

    name: str
    fields: dict[str, int] = field(default_factory=dict)
    inputs: dict[str, Value] = field(default_factory=dict)  # By field, or by the name of a fixed register, or OLD.
    results: list[Value] = field(default_factory=list)
    stack: tuple[Location, ...] = ()
    word: Word | None = None
    block: Hashable = None  # Differs between the rounds of a loop, and between a loop and the code around it.
    flag_changes: int = 0  # How many came before it.
    under_pressure: bool = False
    predicated: bool = False  # Whether some lanes may be disabled.

    @property
    def mode(self) -> int:
        return self.fields.get("mode", 0)

    @property
    def sets_flags(self) -> bool:
        if self.name == "SFPIADD" and not self.mode & _IADD_KEEPS_FLAGS:
            return True
        return self.name in _SET_FLAGS or bool(self.mode & _FLAG_MODES.get(self.name, 0))

    def add_result(self) -> Value:
        self.results.append(Value(self))
        return self.results[-1]

    def take(self, inputs: dict[str, Value]) -> None:
        for value in self.inputs.values():
            value.users.remove(self)
        self.inputs = inputs
        for value in inputs.values():
            value.users.append(self)


def without_dead_code(operations: list[Operation]) -> list[Operation]:
    kept = []
    for op in reversed(operations):
        if op.name in _HAVE_EFFECTS or op.sets_flags or not op.results or any(value.users for value in op.results):
            kept.append(op)
        else:
            op.take({})
    return kept[::-1]
