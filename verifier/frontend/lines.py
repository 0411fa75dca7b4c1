"""From a code address to its source line and the inlined calls around it, by the DWARF tables."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from elftools.dwarf.ranges import BaseAddressEntry

from verifier.base.program import Location


@dataclass(frozen=True)
class _Scope:
    """A function, or one inlined call of it."""

    ranges: list[range]
    name: str
    called_from: tuple[str, int]
    inner: list["_Scope"]


class Lines:
    def __init__(self, elf: Any) -> None:
        self._functions: list[_Scope] = []
        rows: dict[int, tuple[str, int]] = {}
        if elf.has_dwarf_info(strict=True):
            dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False)
            for unit in dwarf.iter_CUs():
                if (program := dwarf.line_program_for_CU(unit)) is None:
                    continue
                files = _file_names(program, unit)
                for row in filter(None, (entry.state for entry in program.get_entries())):
                    if row.end_sequence:
                        rows.setdefault(row.address, ("", 0))
                    else:
                        rows[row.address] = files[row.file], row.line
                self._functions += _scopes(unit.get_top_DIE(), files)
        self._addresses = sorted(rows)
        self._rows = [("", 0), *(rows[address] for address in self._addresses)]

    def frames(self, address: int) -> list[Location]:
        """Innermost first; empty if the tables do not cover the address."""
        path, scopes = [], self._functions
        while scope := next((scope for scope in scopes if any(address in span for span in scope.ranges)), None):
            path.append(scope)
            scopes = scope.inner
        frames, place = [], self._rows[bisect_right(self._addresses, address)]
        for scope in reversed(path):
            frames.append(Location(*place, scope.name))
            place = scope.called_from
        return [frame for frame in frames or [Location(*place, "")] if frame.line]


def _file_names(program: Any, unit: Any) -> list[str]:
    base = _value(unit.get_top_DIE(), "DW_AT_comp_dir", b"")
    from_one = program["version"] < 5  # Older tables leave out entry 0.
    folders = [b""] * from_one + list(program["include_directory"])
    names = [""] * from_one
    for entry in program["file_entry"]:
        path = os.path.join(base, folders[entry.dir_index], entry.name)  # noqa: PTH118 (these are bytes)
        names.append(os.fsdecode(entry.name if entry.name.startswith(b"<") else path))
    return names


def _scopes(parent: Any, files: list[str]) -> Iterator[_Scope]:
    for entry in parent.iter_children():
        if entry.tag in ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine") and (ranges := _ranges(entry)):
            called_from = files[_value(entry, "DW_AT_call_file", 0)], _value(entry, "DW_AT_call_line", 0)
            yield _Scope(ranges, _name(entry), called_from, list(_scopes(entry, files)))
        elif entry.has_children:
            yield from _scopes(entry, files)


def _ranges(entry: Any) -> list[range]:
    if "DW_AT_high_pc" in entry.attributes:
        low, high = _value(entry, "DW_AT_low_pc", 0), entry.attributes["DW_AT_high_pc"]
        return [range(low, high.value if high.form == "DW_FORM_addr" else low + high.value)]
    ranges = []
    if "DW_AT_ranges" in entry.attributes:
        base = _value(entry.cu.get_top_DIE(), "DW_AT_low_pc", 0)
        for item in entry.dwarfinfo.range_lists().get_range_list_at_offset(_value(entry, "DW_AT_ranges", 0), entry.cu):
            if isinstance(item, BaseAddressEntry):
                base = item.base_address
            else:
                start = 0 if item.is_absolute else base
                ranges.append(range(start + item.begin_offset, start + item.end_offset))
    return ranges


def _name(entry: Any) -> str:
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in entry.attributes:
            entry = entry.get_DIE_from_attribute(link)
    return os.fsdecode(_value(entry, "DW_AT_name", b""))


def _value(entry: Any, name: str, default: Any) -> Any:
    return entry.attributes[name].value if name in entry.attributes else default
