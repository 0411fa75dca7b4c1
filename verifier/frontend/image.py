"""Reads what the emulator needs from an ELF file."""

import io
import struct
from dataclasses import dataclass

from elftools.elf.constants import E_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile

from verifier.base.errors import InputError, UnsupportedError
from verifier.frontend import limits
from verifier.frontend.harness import CALL, INIT

# The emulator's own stack, log and probes; the coprocessor's registers.
_RESERVED = (range(0x50000000, 0x80000000), range(0xFFB10000, 1 << 33))
# Around the function through which our sfpi.h records vector operations.
_RECORDER_START, _RECORDER_END = "tensix_verify_recorder_start", "tensix_verify_recorder_end"
_HALF_VARIABLE = "_ZN7ckernel14dest_offset_idE"  # In which the firmware keeps the math thread's half of Dst.
_BANK_VARIABLE = "_ZN7ckernel12cfg_state_idE"  # And the bank of configuration registers that the thread uses.


@dataclass(frozen=True)
class Section:
    start: int
    data: bytes
    writable: bool = False
    executable: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def words(self) -> list[tuple[int, int]]:
        """Each word's address and value."""
        values = struct.unpack_from(f"<{len(self.data) // 4}I", self.data)
        return list(zip(range(self.start, self.end, 4), values, strict=False))


class Image:
    def __init__(self, data: bytes, stack_bytes: int) -> None:
        self.stack_bytes = stack_bytes
        self.elf = ELFFile(io.BytesIO(data))
        if (self.elf["e_machine"], self.elf.elfclass, self.elf["e_type"]) != ("EM_RISCV", 32, "ET_EXEC"):
            raise InputError("it is not a linked 32-bit RISC-V program")
        if self.elf["e_flags"] & E_FLAGS.EF_RISCV_RVC:
            raise InputError("it has compressed instructions, whose encodings Tensix instructions take")
        loaded = [
            part for part in self.elf.iter_sections() if part["sh_flags"] & SH_FLAGS.SHF_ALLOC and part["sh_size"]
        ]
        if sum(part.data_size for part in loaded) > limits.ELF_BYTES:
            raise InputError(f"the program needs more than the limit of {limits.ELF_BYTES >> 20} MB of memory")
        self.sections: list[Section] = []
        self.constructors: list[int] = []
        for part in loaded:
            flags = part["sh_flags"]
            if flags & SH_FLAGS.SHF_TLS:
                raise UnsupportedError("thread-local variables are not modelled")
            if any(part["sh_addr"] < span.stop and span.start < part["sh_addr"] + part.data_size for span in _RESERVED):
                raise InputError(f"its section {part.name} lies where the emulator or the coprocessor is")
            # The linker takes .data for read-only while the firmware's variables are all that it holds.
            writable = bool(flags & SH_FLAGS.SHF_WRITE) or part.name == ".data"
            section = Section(part["sh_addr"], part.data(), writable, bool(flags & SH_FLAGS.SHF_EXECINSTR))
            self.sections.append(section)
            if part["sh_type"] == "SHT_INIT_ARRAY":
                self.constructors += (function for _, function in section.words())
            elif part["sh_type"] == "SHT_PREINIT_ARRAY" or part.name.startswith(".ctors"):
                raise UnsupportedError(f"its section {part.name} is not run: put constructors in .init_array")
        symbols = self._symbols()
        if CALL not in symbols:
            raise InputError(f'it has no symbol {CALL}: define `extern "C" void {CALL}(uint32_t chunk)`')
        self.call = symbols[CALL]
        self.recorder = range(symbols.get(_RECORDER_START, 0), symbols.get(_RECORDER_END, 0))
        self.global_pointer = symbols.get("__global_pointer$", 0)
        self.half_variable = symbols.get(_HALF_VARIABLE)  # Its address, if the program uses it.
        self.bank_variable = symbols.get(_BANK_VARIABLE)
        self.seed_register = symbols.get("tensix_verify_seed_register")  # Its number, if the program has a tree.
        self.init = symbols.get(INIT)
        if self.init is None and any(INIT.encode() in names.data() for names in self.elf.iter_sections("SHT_STRTAB")):
            raise InputError(f'its {INIT} is hidden or has a C++ name: make it a global `extern "C"` function')

    def text_at(self, address: int) -> str:
        part = next(part for part in self.sections if part.start <= address < part.end)
        start = address - part.start
        return part.data[start : part.data.index(0, start)].decode()

    def _symbols(self) -> dict[str, int]:
        """The defined global symbols. The local ones, which come first, are many and slow to read."""
        symbols = (
            table.get_symbol(index)
            for table in self.elf.iter_sections("SHT_SYMTAB")
            for index in range(table["sh_info"], table.num_symbols())
        )
        return {symbol.name: symbol["st_value"] for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
