"""Links many calls of a header's functions into one program, for the stepper."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from verifier.base.errors import UnsupportedError
from verifier.base.program import Location
from verifier.chip.description import Chip
from verifier.frontend.build import Build
from verifier.frontend.harness import MAIN, include
from verifier.frontend.image import Section
from verifier.frontend.lines import Lines
from verifier.frontend.survey.compiling import Forgiving, Wrapper, compile_wrappers, name_of
from verifier.frontend.survey.objects import ObjectFile
from verifier.frontend.trees import COMMON, Target, find_headers
from verifier.frontend.zig import ONES, ZEROS, Zig

# Shared with arch/common/harness/driving.h.
ARGUMENTS, RESULTS, SLOT_BYTES = 0x76780000, 0x76790000, 64
# Each of two compared programs has its own addresses, so that no pointer into one equals a pointer into the other.
_FIRST, _SPAN = 0x40000000, 0x08000000
_PARTS = (".rodata", ".init_array", ".data", ".bss", ".text", "externals", "stack")
_PART_BYTES, _EXTERNAL_BYTES = 0x01000000, 0x10000
_FIRMWARE_POINTERS = ("__instrn_buffer", "instrn_bufferE", "regfileE", "pc_buf_baseE", "8reg_baseE", "12mailbox_baseE")


def _part(side: int, name: str) -> range:
    start = _FIRST + side * _SPAN + _PARTS.index(name) * _PART_BYTES
    return range(start, start + _PART_BYTES)


def _driver(number: int) -> str:
    return f"tensix_verify_driver_{number}"


class Linked:
    def __init__(self, elf: bytes, side: int, compiler: "_Linking", count: int) -> None:
        self._elf, symbols = ELFFile(io.BytesIO(elf)), ObjectFile(elf)
        loaded = [part for part in self._elf.iter_sections() if part["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        if any(part["sh_type"] == "SHT_INIT_ARRAY" and part["sh_size"] for part in loaded):
            raise UnsupportedError("a global variable has a constructor")
        self.sections = [Section(part["sh_addr"], part.data()) for part in loaded]
        self.side, self.has_filled = side, compiler.has_filled
        self.own = range(_FIRST + side * _SPAN, _FIRST + (side + 1) * _SPAN)
        self.code, self.stack = _part(side, ".text"), _part(side, "stack")
        self.variables = symbols.variables | compiler.externals
        # For each wrapper: the address of the code that calls it, or the compiler's objection.
        self.entries = [compiler.objections.get(n) or symbols.address(_driver(n)) for n in range(count)]

    def byte(self, address: int) -> int:
        """As the program starts. The firmware's variables are 0."""
        part = next((part for part in self.sections if part.start <= address < part.end), None)
        return part.data[address - part.start] if part else 0

    def word(self, address: int) -> int:
        return int.from_bytes([self.byte(address + at) for at in range(4)], "little")

    def variable_at(self, address: int) -> tuple[str, int] | None:
        """Its name, and the offset in it."""
        return next(((name, address - span.start) for name, span in self.variables.items() if address in span), None)

    def stack_at(self, addresses: Sequence[int]) -> tuple[Location, ...]:
        """The source lines of an instruction and of the calls that led to it."""
        frames = (frame for address in addresses for frame in self._lines.frames(address))
        ours = (frame for frame in frames if Path(frame.file).is_absolute() and not frame.file.endswith(MAIN))
        return tuple(frame for frame in ours if not Path(frame.file).is_relative_to(COMMON))

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self._elf)


@dataclass(eq=False)
class Programs:
    """The calls with ones in their unset variables, and with zeros. Each is built when it is first needed."""

    build: Build
    chip: Chip
    wrappers: Sequence[Wrapper]
    side: int  # 0 or 1.
    more: Sequence[Path] = ()  # Headers.

    @cached_property
    def with_ones(self) -> Linked:
        return self._linked(ONES)

    @cached_property
    def with_zeros(self) -> Linked:
        """It has no source lines."""
        return self._linked(ZEROS)

    def twin(self) -> Linked:
        """The one with zeros, or the one with ones if they are the same."""
        is_same = not self.with_ones.has_filled or self.with_ones.sections == self.with_zeros.sections
        return self.with_ones if is_same else self.with_zeros

    def _linked(self, fill: str) -> Linked:
        headers = find_headers(self.build, self.chip)
        compiler = _Linking(headers.target, self.wrappers, fill, self.side, self.more)
        elf = compile_wrappers(self.build, self.chip, headers, compiler).elf
        return Linked(elf, self.side, compiler, len(self.wrappers))


class _Linking(Forgiving):
    def __init__(self, target: Target, wrappers: Sequence[Wrapper], fill: str, side: int, more: Sequence[Path]) -> None:
        super().__init__(target, wrappers, fill)
        # A table of jumps or values would be read at an unknown address.
        self._more_options = ("-fno-jump-tables", *["-g0"] * (fill == ZEROS))
        self._side, self._included = side, [*more, COMMON / "harness/driving.h"]
        self.externals: dict[str, range] = {}

    def link(self, folder: Path, object_file: str, options: list[str]) -> None:
        undefined = ObjectFile((folder / object_file).read_bytes()).undefined
        names = [name for name in sorted(undefined) if not name.endswith(_FIRMWARE_POINTERS)]
        for name in (name for name in names if name not in self.externals):  # Both programs get one place for it.
            start = _part(self._side, "externals").start + len(self.externals) * _EXTERNAL_BYTES
            self.externals[name] = range(start, start + _EXTERNAL_BYTES)
        own = [f"--defsym={name}={span.start:#x}" for name, span in self.externals.items()]
        own += [f"--section-start={name}={_part(self._side, name).start:#x}" for name in _PARTS if name[0] == "."]
        own += [f"--undefined={_driver(number)}" for number in range(len(self._wrappers))]
        Zig.link(self, folder, object_file, [*options, *own])

    def _text(self, number: int) -> str:
        includes = "" if number else "".join(f"{include(path)}\n" for path in self._included)
        return includes + super()._text(number)

    def _after(self, number: int) -> str:
        return f' extern "C" void {_driver(number)}() {{ ::tensix_verify::drive({name_of(number)}); }}'
