"""What one RISC-V core of a compute kernel tells the Tensix coprocessor. All accesses are 32 bits wide."""

from msgspec import Struct
from msgspec.structs import replace

from verifier.base.program import Location, Word

THREADS = ("unpack", "math", "pack")


class Push(Struct, frozen=True, tag=True):
    """An instruction word as pushed: macro-ops and replays are not yet expanded."""

    word: Word


class Store(Struct, frozen=True, tag=True):
    address: int
    value: int
    stack: tuple[Location, ...] = ()


class Load(Struct, frozen=True, tag=True):
    """A read that must give this value. A mailbox makes it wait for one."""

    address: int
    value: int
    stack: tuple[Location, ...] = ()


class Wait(Struct, frozen=True, tag=True):
    """A whole polling loop, which ends once the register holds from `low` to `high`."""

    address: int
    low: int
    high: int
    stack: tuple[Location, ...] = ()


class Sync(Struct, frozen=True, tag=True):
    """A read that waits for the thread's earlier instructions, or for its macro-ops."""

    address: int
    stack: tuple[Location, ...] = ()


Event = Push | Store | Load | Wait | Sync


def without_lines(event: Event) -> Event:
    return Push(replace(event.word, stack=())) if isinstance(event, Push) else replace(event, stack=())
