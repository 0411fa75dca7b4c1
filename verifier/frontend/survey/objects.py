"""What each function of an object file is made of: its code, and all code and data that it refers to."""

import io
import struct
from dataclasses import dataclass
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from verifier.base import store

_SYMBOL, _RELOCATION = struct.Struct("<IIIBBH"), struct.Struct("<IIi")
_KIND_BITS = 8  # Of a relocation's second word. The symbol's number lies above them.


@dataclass(frozen=True)
class Code:
    digest: str  # Equal for two functions that have the same machine code and data, whatever their names.
    externals: frozenset[str]  # The undefined symbols that it needs.


class _Symbol(NamedTuple):
    name: str
    offset: int
    size: int
    section: int


class ObjectFile:
    """Compiled with a section for each function and each variable. The tables are too long for pyelftools' speed."""

    def __init__(self, data: bytes) -> None:
        elf = ELFFile(io.BytesIO(data))
        self._sections = list(elf.iter_sections())
        (table,) = (section for section in self._sections if section["sh_type"] == "SHT_SYMTAB")
        names = table.stringtable.data()
        self._symbols = [
            _Symbol(names[name : names.index(0, name)].decode(), offset, size, section)
            for name, offset, size, _, _, section in _SYMBOL.iter_unpack(table.data())
        ]
        self._by_name = {symbol.name: symbol for symbol in self._symbols}
        self._relocations = {part["sh_info"]: part for part in self._sections if part["sh_type"] == "SHT_RELA"}
        self._constructors = [n for n, part in enumerate(self._sections) if part["sh_type"] == "SHT_INIT_ARRAY"]
        self._parts: dict[int, tuple[bytes, list[tuple[bytes, _Symbol]]]] = {}

    @property
    def undefined(self) -> list[str]:
        return [symbol.name for symbol in self._symbols if symbol.name and not symbol.section]

    @property
    def variables(self) -> dict[str, range]:
        """Of a linked program: where each lies."""
        writable = {n for n, part in enumerate(self._sections) if part["sh_flags"] & SH_FLAGS.SHF_WRITE}
        return {s.name: range(s.offset, s.offset + s.size) for s in self._symbols if s.size and s.section in writable}

    def address(self, name: str) -> int:
        """In a linked program."""
        return self._by_name[name].offset

    def code(self, function: str) -> Code:
        order = [self._by_name[function].section, *self._constructors]
        numbers = {section: number for number, section in enumerate(order)}
        parts, externals = [], set()
        for section in order:
            contents, references = self._part(section)
            parts.append(contents)
            for place, symbol in references:
                if not 0 < symbol.section < len(self._sections):
                    externals.add(symbol.name)
                    parts.append(place + symbol.name.encode())
                elif constant := self._merged_constant(symbol):
                    parts.append(place + constant)
                else:
                    if numbers.setdefault(symbol.section, len(order)) == len(order):
                        order.append(symbol.section)
                    # Two variables with one first value are still two.
                    is_variable = self._sections[symbol.section]["sh_flags"] & SH_FLAGS.SHF_WRITE
                    target = numbers[symbol.section], symbol.offset, symbol.name if is_variable else ""
                    parts.append(place + repr(target).encode())
        return Code(store.digest(*parts), frozenset(externals))

    def _part(self, section: int) -> tuple[bytes, list[tuple[bytes, _Symbol]]]:
        if section not in self._parts:
            table = self._relocations[section].data() if section in self._relocations else b""
            references = [
                (repr((offset, info % (1 << _KIND_BITS), addend)).encode(), self._symbols[info >> _KIND_BITS])
                for offset, info, addend in _RELOCATION.iter_unpack(table)
            ]
            self._parts[section] = self._sections[section].data(), references
        return self._parts[section]

    def _merged_constant(self, symbol: _Symbol) -> bytes:
        """Small constants share a section with those of other functions."""
        section = self._sections[symbol.section]
        if not (section["sh_flags"] & SH_FLAGS.SHF_MERGE and symbol.name):
            return b""
        return self._part(symbol.section)[0][symbol.offset : symbol.offset + (symbol.size or section["sh_entsize"])]
