"""Recorded runs of whole compute kernels: three threads of events, and L1 before and after."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.events import THREADS, Event, Load, Push, Store, Sync, Wait
from verifier.base.program import Location, Word
from verifier.chip.description import Chip
from verifier.machine.core.core import Core
from verifier.machine.core.description import describe
from verifier.machine.core.records import Outcome
from verifier.machine.sfpu.movement import SIMULATOR_TIES
from verifier.machine.units.matrix import SIMULATOR_ZEROS
from verifier.terms import const

Number = Annotated[int, Meta(ge=0, le=0xFFFFFFFF)]
Address = Annotated[str, Meta(pattern="^0[xX][0-9a-fA-F]{1,8}$")]
Bytes = Annotated[str, Meta(pattern="^[0-9a-fA-F]*$")]


class _Sync(Struct, array_like=True, forbid_unknown_fields=True, tag="sync"):
    address: Number


class _Store(_Sync, tag="store"):
    value: Number


class _Load(_Store, tag="load"):
    pass


class _Wait(_Sync, tag="wait"):
    low: Number
    high: Number


_EVENTS = {_Sync: Sync, _Store: Store, _Load: Load, _Wait: Wait}
Recorded = Number | _Sync | _Store | _Load | _Wait


class CoreCase(Struct):
    chip: str
    threads: tuple[list[Recorded], list[Recorded], list[Recorded]]
    l1: dict[Address, Bytes] = {}

    def events(self) -> list[list[Event]]:
        """Each has its thread and its place in the list, counted from 1, for a source line."""
        return [
            [_event(each, (Location(f"{name} events", number),)) for number, each in enumerate(events, 1)]
            for name, events in zip(THREADS, self.threads, strict=True)
        ]


def _event(recorded: Recorded, stack: tuple[Location, ...]) -> Event:
    if isinstance(recorded, int):
        return Push(Word(recorded, stack))
    event: Event = _EVENTS[type(recorded)](*astuple(recorded), stack)
    return event


def run_case(case: CoreCase, chip: Chip, *, reset: bool = True) -> tuple[Core, Outcome]:
    """Where the simulator that made the recordings departs from the chips, this follows the simulator."""
    core = Core(replace(chip, errata=(*chip.errata, SIMULATOR_TIES, SIMULATOR_ZEROS)), reset=reset)
    for address, text in case.l1.items():
        if len(text) % 2 or int(address, 16) + len(text) // 2 > describe(chip).l1_bytes:
            raise InputError(f"`l1` at {address} must have whole bytes, and end within L1")
        core.l1.write(int(address, 16), [const(byte, 8) for byte in bytes.fromhex(text)])
    return core, core.run(case.events())


def final_l1(case: CoreCase, core: Core) -> dict[str, Any]:
    """The bytes of each range that the case lists."""
    ranges = {address: core.l1.read(int(address, 16), 8, len(text) // 2) for address, text in case.l1.items()}
    if any(byte.value is None for terms in ranges.values() for byte in terms):
        raise UnsupportedError("the result depends on arbitrary values, such as the random generator's")
    return {"l1": {address: bytes(byte.value or 0 for byte in terms).hex() for address, terms in ranges.items()}}
