"""An emulated core that also has the coprocessor's registers, and notes each access to them as an event."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import unicorn
from unicorn import riscv_const

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.events import Load, Store, Sync, Wait
from verifier.frontend.compute.buffers import COUNTERS, WORD_BYTES, addresses
from verifier.frontend.compute.build import ComputeBuild, values_of
from verifier.frontend.compute.polling import PollingLoop
from verifier.frontend.emulator import Emulator
from verifier.frontend.image import Image
from verifier.frontend.instrument import RECORD_BYTES

MAILBOXES = range(0xFFEC0000, 0xFFEC4000, 0x1000)  # The first is that of a data-movement core.
_GENERAL = range(0xFFE00000, 0xFFE00100)
_SYNCS = (0xFFE80004, 0xFFE80008)
_SEMAPHORES = range(0xFFE80020, 0xFFE80040)
_DEBUG_FEATURES = 0xFFB12068  # The firmware clears it before each kernel.
_MAPPED = (
    range(0xFFB10000, 0xFFB81000),
    range(0xFFE00000, 0xFFE01000),
    range(0xFFE80000, 0xFFE81000),
    range(0xFFEC0000, 0xFFF00000),
)
_LOW_L1 = range(0x1000)
_THROTTLE_FLAG = 0x10  # Blackhole's board sets it whenever it wants matrix products slowed down.
# Shared with arch/common/compute/firmware.h: the table of buffers, the runtime arguments and the common ones.
_LAUNCH, _LAUNCH_PART = 0x76780000, 0x10000


class Access(NamedTuple):
    position: int  # The number of records in the log before it.
    site: int
    event: Store | Load | Wait | Sync


class Stuck(InputError):
    """The thread waits for something that this run does not bring."""


class ThreadEmulator(Emulator):
    def __init__(
        self, image: Image, build: ComputeBuild, mail: Mapping[int, Sequence[int]], *, twin: bool, throttled: bool
    ) -> None:
        """`mail` has what the other threads send, by mailbox. A twin differs in all that a kernel may not rely on."""
        super().__init__(image, fill=0 if twin else 0xFF)
        self.accesses: list[Access] = []
        self.throttle_reads = 0
        self._build, self._twin, self._throttled = build, twin, throttled
        self._addresses = addresses(build.buffers)
        self._mail: dict[int, Iterator[int]] = {address: iter(values) for address, values in mail.items()}
        self._written: dict[int, int] = {_DEBUG_FEATURES: 0}
        self._reached: dict[int, int] = defaultdict(int)  # What earlier waits show each counter to have reached.
        self._loop_at = cache(partial(PollingLoop.at, self.code))
        for span in _MAPPED:
            self._map_registers(span, self._read, self._write)
        self._map_registers(range(_LAUNCH, _LAUNCH + 3 * _LAUNCH_PART), self._read_launch, self._write_launch)
        self._map_registers(_LOW_L1, self._read_l1, self._write_l1)

    def _map_registers(self, span: range, read: Callable[[int], int], write: Callable[[int, int], None]) -> None:
        def access(_core: object, offset: int, size: int, *rest: int) -> int:
            """Unicorn passes a value for a write, and then the user's data."""
            address = span.start + offset
            try:
                if self._error:
                    return 0
                if size != 4 or address % 4:
                    raise UnsupportedError(f"an access of {size} bytes to {address:#010x} is not modelled")
                if len(rest) == 1:
                    return read(address)
                write(address, rest[0])
            except (InputError, UnsupportedError) as error:
                self._stop(error)
                self._core.emu_stop()
            return 0

        self._core.mmio_map(span.start, len(span), access, None, access, None)

    def _note(self, event: Store | Load | Wait | Sync) -> None:
        self.accesses.append(Access(self._logged() // RECORD_BYTES, self._here(), event))

    def _write(self, address: int, value: int) -> None:
        self._written[address] = value
        self._note(Store(address, value))

    def _read(self, address: int) -> int:
        if address in _SYNCS:
            self._note(Sync(address))
            return 0
        if address in _SEMAPHORES or address in COUNTERS:
            return self._poll(address)
        if address in MAILBOXES:
            value = next(self._mail.get(address, iter(())), None)
            self._note(Load(address, value or 0))
            if value is None:
                raise Stuck
            return value
        if address not in self._written and address not in _GENERAL:
            raise UnsupportedError(f"the kernel reads the register {address:#010x}, which is not modelled")
        value = self._written.get(address, 0)
        if address != _DEBUG_FEATURES:
            self._note(Load(address, value))  # The model checks that no instruction has changed it.
        return value

    def _poll(self, address: int) -> int:
        values = 16 if address in _SEMAPHORES else 1 << 16
        ending = self._loop_at(self._here()).ending_ranges(values, self._register, self._memory)
        if not ending:
            self._note(Wait(address, values, values))
            raise Stuck
        if len(ending) > 1 and address in _SEMAPHORES:
            raise UnsupportedError("the kernel waits for values of a semaphore that form no range")
        # Counters wrap, so a loop also ends on values far ahead of the counter, and on those that it has left behind.
        wanted = max(ending, key=len)
        low = min(span.start for span in ending if span is wanted or span[-1] >= self._reached[address])
        if wanted is ending[0] and not low and len(ending) > 1:
            low = ending[-1].start - values  # It reserves only some pages, so it would end in the last round too.
        self._note(Wait(address, low, wanted[-1]))
        self._reached[address] = max(self._reached[address], low)
        return wanted[-1] if self._twin else wanted[0]

    def _register(self, number: int) -> int:
        return int(self._core.reg_read(riscv_const.UC_RISCV_REG_X0 + number))

    def _memory(self, address: int, size: int) -> bytes:
        if address >= _LAUNCH or address in _LOW_L1:
            raise UnsupportedError("the kernel waits for more than one register in one loop")
        try:
            return bytes(self._core.mem_read(address, size))
        except unicorn.UcError:
            raise InputError(f"wild pointer: the program reads address {address:#010x}") from None

    def _read_l1(self, address: int) -> int:
        if address != _THROTTLE_FLAG:
            raise UnsupportedError(f"the kernel reads L1 memory (address {address:#x}), which is not modelled")
        self.throttle_reads += 1
        return self.throttle_reads % 2 if self._throttled else 0

    def _write_l1(self, address: int, _value: int) -> None:
        raise UnsupportedError(f"the kernel writes L1 memory (address {address:#x}), which is not modelled")

    def _read_launch(self, address: int) -> int:
        part, index = divmod((address - _LAUNCH) // 4, _LAUNCH_PART // 4)
        if not part:
            number, field = divmod(index, 4)
            if buffer := self._build.buffers.get(number):
                in_words = [size // WORD_BYTES for size in (self._addresses[number], buffer.size, buffer.page_size)]
                return [*in_words, buffer.pages][field]
            return 0
        key = ("runtime_args", "common_args")[part - 1]
        arguments = values_of(getattr(self._build, key))
        if index >= len(arguments):
            raise InputError(f"the kernel reads argument {index}, but `{key}` has {len(arguments)}")
        return arguments[index]

    def _write_launch(self, _address: int, _value: int) -> None:
        raise UnsupportedError("the kernel writes to its runtime arguments, which is not modelled")
