"""One instruction outside the vector unit: the interface in which the meanings of all such instructions are written."""

from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from verifier.base.errors import UnsupportedError
from verifier.machine.context import Context
from verifier.machine.units.formats import DataFormat
from verifier.machine.units.shapes import ALL, Bits
from verifier.terms import Term


class Rows(Protocol):
    """A bank of a source register."""

    def row(self, row: int) -> Sequence[Term]: ...

    def set_row(self, row: int, cells: Sequence[Term]) -> None: ...


class Issue(Context):
    """The memories and registers behind it are a whole core's, or the few that a lone math thread can set up."""

    packers = 1

    def refuse(self, what: str) -> UnsupportedError:
        return self.unsupported(f"{self.name} is not modelled {what}")

    def admit(self, **modelled: int | tuple[int, ...]) -> None:
        """Refuses all but these values of the operands."""
        for field, values in modelled.items():
            if field in self.fields and self[field] not in (values if isinstance(values, tuple) else (values,)):
                raise self.refuse(f"with the operand {field} = {self[field]}")

    def format(self, name: str, index: int = 0) -> DataFormat:
        return DataFormat(self.field(name, index))

    @abstractmethod
    def enter(self, unit: str) -> None:
        """What follows happens in that unit, at any time until a wait for it."""

    @abstractmethod
    def field(self, name: str, index: int = 0) -> int:
        """Of the configuration that the threads share. One that the chip lacks is 0."""

    @abstractmethod
    def own_field(self, name: str, index: int = 0) -> int:
        """Of the thread's own configuration."""

    @abstractmethod
    def configure(self, register: int, new: Bits, mask: int = ALL) -> None:
        """Writes a register of the shared configuration."""

    @abstractmethod
    def scalar(self, number: int) -> Bits:
        """One of the thread's scalar registers."""

    @abstractmethod
    def set_scalar(self, number: int, new: Bits, mask: int = ALL) -> None: ...

    @abstractmethod
    def recall(self, name: str) -> Any:
        """One of the registers that a unit keeps from one instruction to the next. Each starts as 0."""

    @abstractmethod
    def remember(self, name: str, value: Hashable) -> None: ...

    @abstractmethod
    def matrix_bank(self, source: int, *, changing: bool = False) -> Rows:
        """The bank at which the matrix unit points."""

    @abstractmethod
    def implied_format(self, operand: int, source: int) -> DataFormat | None:
        """The format in which that source was unpacked, if it takes the place of the operand's configured one."""

    @abstractmethod
    def lane_configuration(self) -> Sequence[int]: ...

    @abstractmethod
    def is_cleared(self, bits: int, row: int) -> bool: ...

    @abstractmethod
    def read_dst(self, bits: int, rows: Sequence[int]) -> list[Term]:
        """Row after row, in the view of that width."""

    @abstractmethod
    def write_dst(self, first_row: int, cells: Sequence[Term]) -> None: ...

    @abstractmethod
    def read_l1(self, first_bit: int, width: int, count: int) -> list[Term]: ...

    @abstractmethod
    def write_l1(self, address: int, terms: Sequence[Term]) -> None: ...
