"""Code cut into pieces, each with what must happen for it to take effect."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from verifier.apps.cpp.tokens import Block, Token

MACROS = ("#",)  # The scope of a macro.


class Kind(Enum):
    POINT = auto()  # Between two statements.
    BRANCH = auto()  # A statement that an `if`, an `else` or a loop controls.
    OPERAND = auto()  # An expression that may go unevaluated.
    VALUE = auto()  # An element of a table, or a template's default: evaluated, but perhaps never read.
    HOLDS = auto()  # An operand of a condition, which decides it by being true,
    FAILS = auto()  # or by being false.
    TAKEN = auto()  # The same for the test of an `#ifdef` or an `#ifndef`.
    SKIPPED = auto()
    LABEL = auto()  # The value of a `case` that is jumped to.
    UNREADABLE = auto()


FORCED = (Kind.HOLDS, Kind.FAILS, Kind.TAKEN, Kind.SKIPPED)


class Site(NamedTuple):
    """A stretch of a file that runs or does not."""

    kind: Kind
    start: int
    end: int
    description: str = ""  # Such as "the `else` of `if (n)`".


class Declared(NamedTuple):
    name: str
    scope: tuple[str, ...]
    local: bool = False


class Place(NamedTuple):
    sites: tuple[Site, ...] = ()  # The outermost first.
    guards: tuple[str, ...] = ()  # The conditions that lead here. If one of them changes, so does this code.
    scope: tuple[str, ...] = ()  # Namespaces and classes, then the blocks of a function.
    declares: tuple[Declared, ...] = ()  # It takes effect only where one of these is used.
    function: Declared | None = None
    is_constexpr: bool = False  # Whether the compiler may run that function by itself.


@dataclass(eq=False)
class Piece:
    """Neighbouring tokens that have one place."""

    path: Path
    tokens: list[Token]
    place: Place
    block: Block
    meaning: tuple[object, ...] = ()  # Equal for two pieces if neither their code nor their conditions differ.

    @property
    def is_assertion(self) -> bool:
        return self.tokens[0].text in ("static_assert", "LLK_ASSERT")

    @property
    def guards(self) -> tuple[str, ...]:
        return self.block.conditions + self.place.guards


@dataclass(eq=False)
class Unit:
    """A function, a declaration or a directive. Their order in a file does not matter."""

    path: Path
    name: str
    pieces: list[Piece] = field(default_factory=list)

    @cached_property
    def meaning(self) -> tuple[object, ...]:
        return tuple(piece.meaning for piece in self.pieces)

    @cached_property
    def words(self) -> list[str]:
        return [token.text for piece in self.pieces for token in piece.tokens]

    @property
    def is_function(self) -> bool:
        return self.pieces[0].place.function is not None
