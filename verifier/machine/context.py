"""What the meaning of any instruction can ask, whichever unit runs it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.records import Hazard
from verifier.terms import FALSE, TRUE, Term

if TYPE_CHECKING:
    from verifier.machine.machine import Machine


class Context(ABC):
    """One instruction, with its operands and its thread's settings."""

    settings: dict[str, Hashable]  # Takes those that it writes.

    def __init__(self, machine: Machine, instruction: Instruction, word: Word) -> None:
        self.machine, self.chip = machine, machine.chip
        self.instruction, self.word = instruction, word
        self.name, self.unit, self.fields = instruction
        self.mode = self.fields.get("mode", 0)
        self.hazards: list[Hazard] = []

    def __getitem__(self, field: str) -> int:
        return self.fields[field]

    def narrow(self, field: str, bits: int) -> int:
        """An operand of which the hardware takes fewer bits than its macro passes on."""
        if self[field] >> bits:
            self.hazard("operand-overflow", f"{self.name}'s operand {field} is {self[field]}, but has {bits} bits")
        return self[field] % (1 << bits)

    def hazard(self, rule: str, message: str, condition: Term = TRUE) -> None:
        if condition is not FALSE:
            self.hazards.append(Hazard(rule, message, self.word, condition))

    def unsupported(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{self.word.where}: {what}")

    def has(self, feature: str) -> bool:
        return feature in self.chip.features

    @abstractmethod
    def setting(self, name: str) -> Any:
        """None if nothing has set it."""

    def needed(self, name: str) -> int:
        """A setting that has no known value after reset."""
        value: int | None = self.setting(name)
        return self.report_unset(name) if value is None else value

    def report_unset(self, what: str) -> int:
        """Returns the value that stands in for it."""
        message = f"{self.name} uses {what}, which nothing has set"
        self.hazards.append(Hazard("unset-state", message, self.word, blinding=True))
        return 0


Taken = TypeVar("Taken", bound=Context)


class Meanings(dict[str, Callable[[Taken], None]], Generic[Taken]):
    """Mnemonic -> meaning. `@table("SFPAND", "SFPOR")` adds a function to a table."""

    def __call__(self, *names: str) -> Callable[[Callable[[Taken], None]], Callable[[Taken], None]]:
        def add(meaning: Callable[[Taken], None]) -> Callable[[Taken], None]:
            self.update(dict.fromkeys(names, meaning))
            return meaning

        return add
