"""Runs a program on an emulated RISC-V core that has memory, the instruction buffer and nothing else."""

from dataclasses import dataclass
from functools import cache
from itertools import groupby

import unicorn
from unicorn import riscv_const

from verifier.base.errors import InputError, UnsupportedError
from verifier.frontend import limits
from verifier.frontend.image import Image, Section
from verifier.frontend.instrument import RECORD_BYTES, STUB_BYTES, Stubs, needs_stub, refusal
from verifier.frontend.lockstep import Lockstep
from verifier.frontend.riscv import decode, is_tensix
from verifier.terms.operators import signed

Variables = tuple[bytes, ...]
TOO_MANY_WORDS = f"one call issues more than the limit of {limits.WORDS_PER_CALL:,} instructions: an endless loop?"

_PAGE = 0x1000
_ACCESS = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
# Far from any memory that a chip has, and with nothing around them.
_STACK, _LOG, _EXIT = 0x51230000, 0x62340000, 0x73450000
_LOG_BYTES = 3 * limits.WORDS_PER_CALL * RECORD_BYTES // _PAGE * _PAGE  # Room for a call around each word.
# Shared with arch/common/harness/probes.h.
_OVERFLOW_PROBE, _RECORD_COUNTER = 0x74560000, 0x75670000
_CONFIGURATION = 0xFFEF0000
_HARDWARE = {
    0x00000100: "L1 memory",
    0x00180000: "",
    0xFFB00000: "the core's local memory",
    0xFFB10000: "a hardware register",
    0xFFB80000: "the macro-op (MOP) configuration",
    0xFFB81000: "a hardware register",
    0xFFE00000: "the coprocessor's general registers",
    0xFFE40000: "an instruction buffer other than by a 32-bit store to its own",
    0xFFE80000: "the coprocessor's semaphores and synchronisation registers",
    0xFFEC0000: "a mailbox",
    _CONFIGURATION: "the coprocessor's configuration registers",
    0xFFF00000: "",
}


@dataclass(frozen=True)
class Log:
    """What one function did."""

    records: bytes
    # For each operand that was too wide: the number of records before it, and what to say.
    overflows: tuple[tuple[int, str], ...]
    seeds: tuple[tuple[int, int], ...] = ()  # Likewise for each seed that it gave the random numbers.


class Fault(Exception):
    """The program stopped. The caller knows how to turn `address` and `log` into source lines."""

    def __init__(self, error: InputError | UnsupportedError, address: int, log: Log) -> None:
        self.error, self.address, self.log = error, address, log


class Emulator:
    def __init__(self, image: Image, fill: int) -> None:
        """`fill` is the byte that the stack and the registers hold at first."""
        self.code = {site: word for part in image.sections if part.executable for site, word in part.words()}
        stub_bytes = STUB_BYTES * sum(map(needs_stub, self.code.values()))
        self._stubs = Stubs(_free_space(image.sections, image.call, stub_bytes))
        self._core = core = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        self._error: tuple[InputError | UnsupportedError, int] | None = None
        self._overflows: list[tuple[int, str]] = []
        self._first_records: dict[int, int] = {}  # By function, so that no vector of `init` passes for one of `call`.
        self._half_variable, self._bank_variable = image.half_variable, image.bank_variable
        self.is_recorder, self.text_at = image.recorder.__contains__, cache(image.text_at)
        self._writable = [part for part in image.sections if part.writable]
        sections = [
            Section(part.start, self._stubs.rewrite(part), executable=True) if part.executable else part
            for part in image.sections
        ]
        self._map([*sections, Section(self._stubs.start, bytes(self._stubs.code), executable=True)])
        self._stack = range(_STACK, _STACK + image.stack_bytes)
        core.mem_map(_STACK, -(-len(self._stack) // _PAGE) * _PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        core.mem_map(_LOG, _LOG_BYTES, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        core.mem_map(_RECORD_COUNTER, _PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        core.mem_map(_EXIT, _PAGE, unicorn.UC_PROT_EXEC)
        core.mmio_map(_OVERFLOW_PROBE, _PAGE, None, None, self._on_overflow, None)
        core.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._on_bad_access)
        for part in sections:
            if part.executable:  # It has been rewritten, so it would read as something else than on the chip.
                core.hook_add(unicorn.UC_HOOK_MEM_READ, self._on_bad_access, begin=part.start, end=part.end - 1)
            else:
                core.hook_add(_ACCESS, self._on_data_access, begin=part.start, end=part.end - 1)
        core.hook_add(_ACCESS, self._on_data_access, begin=_STACK, end=self._stack.stop - 1)
        core.mem_write(_STACK, bytes([fill]) * len(self._stack))
        for register in range(riscv_const.UC_RISCV_REG_X1, riscv_const.UC_RISCV_REG_X31 + 1):
            core.reg_write(register, fill * 0x01010101)
        core.reg_write(riscv_const.UC_RISCV_REG_MSTATUS, 1 << 13)  # Turns floating point on.
        core.reg_write(riscv_const.UC_RISCV_REG_GP, image.global_pointer)
        core.reg_write(riscv_const.UC_RISCV_REG_SP, self._stack.stop)
        self.variables = self._read_variables()
        self._seeds: list[tuple[int, int]] = []
        self.changes = 0  # The runs so far that have changed a variable.
        self.states: set[int] = set()  # A hash of each state that such a run has left.

    def accept_seeds(self, register: int) -> None:
        """Lets the program write that configuration register. The model leaves each random number open anyway."""

        def on_read(_core: object, offset: int, _size: int, _data: object) -> int:
            return self._refuse(unicorn.UC_MEM_READ_UNMAPPED, _CONFIGURATION + offset)

        def on_write(_core: object, offset: int, size: int, value: int, _data: object) -> None:
            self._seeds.append((self._logged() // RECORD_BYTES, value))
            if (offset, size) != (4 * register, 4):
                self._refuse(unicorn.UC_MEM_WRITE_UNMAPPED, _CONFIGURATION + offset)

        self._core.mmio_map(_CONFIGURATION, _PAGE, on_read, None, on_write, None)

    def run(self, function: int, argument: int = 0) -> Log:
        core = self._core
        self._overflows.clear()
        self._seeds.clear()
        first_record = self._first_records.setdefault(function, len(self._first_records) * limits.WORDS_PER_CALL)
        core.mem_write(_RECORD_COUNTER, first_record.to_bytes(4, "little"))
        core.reg_write(riscv_const.UC_RISCV_REG_A0, argument)
        core.reg_write(riscv_const.UC_RISCV_REG_RA, _EXIT)
        core.reg_write(riscv_const.UC_RISCV_REG_TP, _LOG)
        try:
            core.emu_start(function, _EXIT, count=limits.STEPS_PER_CALL)
            if self._here() != _EXIT:
                self._stop(InputError(f"still running after {limits.STEPS_PER_CALL:,} steps: an endless loop?"))
        except unicorn.UcError:
            if reason := refusal(self.code.get(self._here(), 0)):
                self._stop(UnsupportedError(reason))
            self._stop(
                InputError(
                    "the program trapped: a failed assertion, an index out of bounds, a division by zero, "
                    "a shift by 32 or more, or a missing `return`"
                )
            )
        if self._bank_variable and any(core.mem_read(self._bank_variable, 4)):
            self._stop(UnsupportedError("it leaves cfg_state_id changed, but the second bank is not modelled"))
        log = Log(bytes(core.mem_read(_LOG, self._logged())), tuple(self._overflows), tuple(self._seeds))
        if self._error:
            raise Fault(*self._error, log)
        if (variables := self._read_variables()) != self.variables:
            self.variables, self.changes = variables, self.changes + 1
            self.states.add(hash(variables))
        return log

    @property
    def half(self) -> int | None:
        """The firmware's record of the math thread's half of Dst. None if the program has no use for it."""
        return self._half_variable and int.from_bytes(self._core.mem_read(self._half_variable, 4), "little")

    def select_half(self, half: int) -> None:
        if self._half_variable:
            self._core.mem_write(self._half_variable, half.to_bytes(4, "little"))
            self.variables = self._read_variables()

    def restore(self, variables: Variables) -> None:
        for part, data in zip(self._writable, variables, strict=True):
            self._core.mem_write(part.start, data)
        self.variables = variables

    def _read_variables(self) -> Variables:
        """The contents of writable memory, but for the stack."""
        return tuple([bytes(self._core.mem_read(part.start, len(part.data))) for part in self._writable])

    def arguments_like(self, function: int, argument: int, count: int) -> list[int]:
        """Runs the function, and returns arguments below `count` with which it would have done just the same."""
        core = self._core
        lockstep = Lockstep(
            argument, count, self._stack, lambda number: core.reg_read(riscv_const.UC_RISCV_REG_X0 + number)
        )

        def on_instruction(_core: object, address: int, _size: int, _data: object) -> None:
            if address in self.code and not is_tensix(self.code[address]):
                lockstep.before(decode(self.code[address]))

        hook = core.hook_add(unicorn.UC_HOOK_CODE, on_instruction, begin=min(self.code), end=max(self.code))
        core.ctl_flush_tb()  # Code that is already translated would miss the hook.
        self.run(function, argument)
        core.hook_del(hook)
        core.ctl_flush_tb()
        return list(map(int, lockstep.alike.nonzero()[0]))

    def _map(self, sections: list[Section]) -> None:
        pages: dict[int, int] = {}
        for part in sections:
            rights = unicorn.UC_PROT_EXEC if part.executable else unicorn.UC_PROT_READ
            for page in range(part.start // _PAGE, -(-part.end // _PAGE)):
                pages[page] = pages.get(page, 0) | rights | unicorn.UC_PROT_WRITE * part.writable
        # Neighbouring pages with the same rights are mapped together, since each mapping is slow.
        for (_, rights), run in groupby(enumerate(sorted(pages)), lambda item: (item[1] - item[0], pages[item[1]])):
            numbers = [page for _, page in run]
            self._core.mem_map(numbers[0] * _PAGE, len(numbers) * _PAGE, rights)
        for part in sections:
            self._core.mem_write(part.start, part.data)

    def _here(self) -> int:
        return self._stubs.site_of(self._core.reg_read(riscv_const.UC_RISCV_REG_PC))

    def _logged(self) -> int:
        return min(max(int(self._core.reg_read(riscv_const.UC_RISCV_REG_TP)) - _LOG, 0), _LOG_BYTES)

    def _stop(self, error: InputError | UnsupportedError) -> None:
        self._error = self._error or (error, self._here())

    def _on_overflow(self, _core: object, offset: int, _size: int, value: int, _data: object) -> None:
        position, width = divmod(offset // 4, 32)
        message = (
            f"operand {position + 1} is {signed(value, 32)} ({value:#x}), which does not fit its {width}-bit field"
        )
        self._overflows.append((self._logged() // RECORD_BYTES, message))

    def _on_bad_access(self, _core: object, access: int, address: int, _size: int, _value: int, _data: object) -> bool:
        return self._refuse(access, address)

    def _on_data_access(self, _core: object, _access: int, address: int, size: int, _value: int, _data: object) -> None:
        if address % min(size, 4):
            self._stop(InputError(f"the core would round this misaligned address down: {address:#010x}"))

    def _refuse(self, access: int, address: int) -> bool:
        self._stop(_explain(access, address))
        self._core.emu_stop()
        return False


def _explain(access: int, address: int) -> InputError | UnsupportedError:
    if access == unicorn.UC_MEM_READ:
        return InputError(f"wild pointer: the program reads its own code at {address:#010x}")
    if access in (unicorn.UC_MEM_FETCH_UNMAPPED, unicorn.UC_MEM_FETCH_PROT):
        return InputError(f"wild pointer: the program jumps to {address:#010x}")
    verb = "writes" if access in (unicorn.UC_MEM_WRITE_UNMAPPED, unicorn.UC_MEM_WRITE_PROT) else "reads"
    if 0 <= address - _LOG - _LOG_BYTES < RECORD_BYTES:
        return InputError(TOO_MANY_WORDS)
    if 0 < _STACK - address <= 1 << 24:
        return InputError("the stack is larger than the core's local memory: a large array, or endless recursion?")
    if part := _HARDWARE.get(max((start for start in _HARDWARE if start <= address), default=0)):
        return UnsupportedError(f"the kernel {verb} {part} (address {address:#010x}), which is not modelled")
    return InputError(f"wild pointer: the program {verb} address {address:#010x}")


def _free_space(sections: list[Section], near: int, size: int) -> int:
    """The nearest whole pages that no section touches. A page is left out, so that stray reads still fault."""
    starts = [(part.end // _PAGE + 2) * _PAGE for part in sections]
    free = [
        start for start in starts if all(part.end <= start or start + size + _PAGE <= part.start for part in sections)
    ]
    return min(free, key=lambda start: abs(start - near))
