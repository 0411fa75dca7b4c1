"""What a run of a whole core is given, and what it finds."""

from typing import Literal

from msgspec import Struct

from verifier.base.program import Location
from verifier.machine.records import Hazard


class Buffer(Struct, frozen=True):
    """A circular buffer, and what the data-movement kernels do with it.

    `input`: a reader fills and pushes all its pages, one by one, and may reuse each once it is popped.
    `output`: a writer frees its pages, one by one, and reads each once it is pushed.
    `local`: only the three threads touch it.
    """

    number: int
    address: int
    page_bytes: int
    pages: int
    role: Literal["input", "output", "local"]


class Site(Struct, frozen=True):
    """Who did something, and where in the source."""

    thread: str  # One of `THREADS`, or "reader" or "writer".
    action: str  # A mnemonic, or what the RISC-V core did.
    stack: tuple[Location, ...] = ()
    via: tuple[Location, ...] = ()  # The macro-op or replay that issued it.

    def __str__(self) -> str:
        places = [str(stack[0]) for stack in (self.stack, self.via) if stack]
        return f"{self.action} of the {self.thread} thread" + (f" ({', issued at '.join(places)})" if places else "")


class Block(Struct, frozen=True):
    """Pages of an input or output buffer that a thread waits for, or pops or pushes, at once."""

    buffer: int
    first: int
    pages: int
    is_wait: bool
    site: Site


class Race(Struct, frozen=True):
    """Two accesses that no wait orders. The run took them in the order given."""

    what: str
    first: Site
    second: Site

    @property
    def message(self) -> str:
        return f"nothing orders {self.first} and {self.second}, which both use {self.what}"


class Unfinished(Struct, frozen=True):
    """A thread that cannot go on, or work that the threads leave half done."""

    site: Site
    reason: str

    @property
    def message(self) -> str:
        return f"{self.site} {self.reason}"


class Outcome(Struct):
    """Of one run. Only if `unfinished`, `races` and `hazards` are all empty is L1 sure to be what the chip gives."""

    unfinished: list[Unfinished]
    deadlocked: bool  # Some thread did not reach its end.
    races: list[Race]  # One for each pair of source lines.
    hazards: list[tuple[str, Hazard]]  # Each with its thread.
    written: dict[int, Site]  # The address of each line of L1 that was written, and its last writer.
    pushed: dict[int, int]  # For each circular buffer, the pages put in so far.
    popped: dict[int, int]
    blocks: list[Block]  # In each thread's order.
    left_changed: dict[str, object]  # State that kernels expect to find at rest, and what this one leaves in it.
    settings: dict[str, tuple[object, object]]  # Each field of the configuration: its first value, and its last.
    assumptions: list[str]
    instructions: int  # After expansion.
