"""A core is data. These are the keys of a chip's `core.toml`."""

import tomllib
from functools import cache, cached_property
from typing import Any

import msgspec
from msgspec import Struct

from verifier.base.errors import UnsupportedError
from verifier.base.paths import ARCH
from verifier.chip.description import Chip, Encoding
from verifier.machine.units.shapes import Field


class Unit(Struct, frozen=True, forbid_unknown_fields=True):
    blocked_by: int
    instructions: tuple[str, ...]


class Waits(Struct, frozen=True, forbid_unknown_fields=True):
    conditions: tuple[str, ...]
    default: int  # Stands for a condition of 0.


Instance = tuple[str, int]  # A field's name, and which packer, unpacker or context it belongs to.


class Layout:
    """The fields of a set of registers, by register."""

    def __init__(self, fields: dict[str, tuple[Field, ...]], harmless: dict[int, int]) -> None:
        self.within: dict[int, list[tuple[Instance, Field]]] = {}
        self._described = dict(harmless)
        for name, instances in fields.items():
            for index, field in enumerate(instances):
                self.within.setdefault(field.register, []).append(((name, index), field))
                self._described[field.register] = self._described.get(field.register, 0) | field.mask

    def undescribed(self, register: int, bits: int) -> int:
        return bits & ~self._described.get(register, 0)


class Description(Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    l1_bytes: int
    packers: int
    burst_bytes: int  # The most that an unpacker reads in one cycle.
    first_thcon_register: int  # REG2FLOP counts from here.
    first_global_register: int  # From here on, both banks of the configuration are one.
    bank_registers: int
    reset_register: int  # Any write to it clears the configuration.
    pushed_counter: int  # Within the registers of a circular buffer.
    popped_counter: int
    semaphore_maxima: tuple[int, ...]
    kernel_semaphores: tuple[int, ...]  # Each kernel gives these a maximum of its own.
    features: frozenset[str]
    latched: frozenset[str]
    at_rest: frozenset[str]
    harmless: dict[int, int]
    fields: dict[str, tuple[Field, ...]]
    thread_fields: dict[str, tuple[Field, ...]]
    waits: Waits
    units: dict[str, Unit]
    instructions: dict[str, Encoding]
    unmodelled: dict[str, int]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.fields, self.harmless)

    @cached_property
    def thread_layout(self) -> Layout:
        return Layout(self.thread_fields, {})

    @cached_property
    def unit_of(self) -> dict[str, str]:
        return {name: unit for unit, members in self.units.items() for name in members.instructions}

    def extend(self, chip: Chip) -> Chip:
        """The chip, with the instructions of all units."""
        refused = {name: Encoding(opcode) for name, opcode in self.unmodelled.items()}
        return msgspec.structs.replace(chip, instructions=chip.instructions | self.instructions | refused)


def describe(chip: Chip) -> Description:
    if not (ARCH / chip.support / "core.toml").is_file():
        raise UnsupportedError(f"{chip.name} has no model of the whole core")
    return _load(chip.support)


@cache
def _load(folder: str) -> Description:
    return msgspec.convert(_table(folder), Description, str_keys=True)


def _table(folder: str) -> dict[str, Any]:
    own = tomllib.loads((ARCH / folder / "core.toml").read_text("utf-8"))
    if "based_on" not in own:
        return own
    base = _table(own.pop("based_on"))
    merged = {key: base[key] | own.get(key, {}) for key in ("instructions", "unmodelled")}
    return base | own | merged | {"latched": base["latched"] + own.get("latched", [])}
