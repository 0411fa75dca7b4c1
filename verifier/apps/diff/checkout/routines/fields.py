"""The names that a tree gives to the fields of the configuration."""

import re
from pathlib import Path

from verifier.apps.cpp.tokens import read_source

_SECTION = re.compile(r"^// Registers for (\w+)", re.MULTILINE)
_FIELD = re.compile(r"#define (\w+)_ADDR32 (\d+)\s+#define \1_SHAMT \d+\s+#define \1_MASK (0x\w+)")


class Fields:
    def __init__(self, header: Path | None) -> None:
        """The header is the tree's cfg_defines.h."""
        self._named: dict[tuple[bool, int], list[tuple[str, int]]] = {}
        _, *parts = _SECTION.split(read_source(header) if header else "")
        for section, text in zip(parts[::2], parts[1::2], strict=True):
            for name, register, mask in _FIELD.findall(text):
                self._named.setdefault((section == "THREAD", int(register)), []).append((name, int(mask, 16)))
                for word in range(1, -(-int(mask, 16).bit_length() // 32)):  # A tile's descriptor has several.
                    self._named.setdefault((False, int(register) + word), []).append((f"word {word} of {name}", -1))

    def within(self, register: int, *, of_thread: bool) -> list[tuple[str, int]]:
        """Each with its mask."""
        return [(name, mask & 0xFFFFFFFF) for name, mask in self._named.get((of_thread, register), [])]
