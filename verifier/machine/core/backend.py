"""All that the three threads share."""

from collections import deque

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.chip.description import Chip
from verifier.machine.core import sources
from verifier.machine.core.buffers import CircularBuffer
from verifier.machine.core.description import describe
from verifier.machine.core.dst import CoreDst
from verifier.machine.core.l1 import L1
from verifier.machine.core.ordering import Moment, Races, Watched, WatchedParts
from verifier.machine.core.records import Block, Site
from verifier.machine.core.registers import Configuration
from verifier.machine.core.semaphores import Counter, Semaphore
from verifier.machine.records import Hazard
from verifier.machine.units.shapes import ALL, NAMES, Bits

_BUFFERS, _BUFFER_SPAN, _BUFFER_COUNT = 0xFFB40000, 0x1000, 64


def unsupported(site: Site, what: str) -> UnsupportedError:
    place = site.stack[0] if site.stack else f"the {site.thread} thread"
    return UnsupportedError(f"{place}: {site.action} {what}")


class Backend:
    def __init__(self, chip: Chip, prefix: str, *, zeroed: bool) -> None:
        self.description = describe(chip)
        self.chip, self.prefix, self.zeroed = self.description.extend(chip), prefix, zeroed
        self.races = races = Races()
        self.configuration = Configuration(self.description, races, zeroed=zeroed)
        self.l1, self.l1_lines = L1(prefix, zeroed=zeroed), WatchedParts(races, "L1 at {:#x}")
        self.dst, self.dst_rows = CoreDst(chip, prefix, zeroed=zeroed), WatchedParts(races, "row {} of Dst")
        self.sources = [sources.Source(races, name, prefix, zeroed=zeroed) for name in NAMES]
        maxima, unset = self.description.semaphore_maxima, () if zeroed else self.description.kernel_semaphores
        self.semaphores = [Semaphore(races, n, None if n in unset else maximum) for n, maximum in enumerate(maxima)]
        self.mutexes: dict[int, Site] = {}  # Those that are held.
        self.mailboxes: dict[tuple[int, int], deque[tuple[int, Moment]]] = {}  # By sender and receiver.
        self.unit_registers: dict[str, Watched] = {}  # What the units themselves remember.
        self.begin_run()

    def begin_run(self) -> None:
        self.races.found = {}
        self.buffers: dict[int, CircularBuffer] = {}
        self.blocks: list[Block] = []
        self.written: dict[int, Site] = {}
        self.hazards: dict[tuple[str, Hazard], None] = {}
        self.assumptions: dict[str, None] = {}
        self.instructions = 0

    def unit_register(self, name: str) -> Watched:
        if name not in self.unit_registers:
            self.unit_registers[name] = Watched(self.races, f"the {name}", 0)
        return self.unit_registers[name]

    def buffer(self, number: int) -> CircularBuffer:
        if number not in self.buffers:
            self.buffers[number] = CircularBuffer(number, self.races, self.l1_lines, self.blocks)
        return self.buffers[number]

    def counter_at(self, address: int, site: Site) -> tuple[CircularBuffer, Counter]:
        number, offset = divmod(address - _BUFFERS, _BUFFER_SPAN)
        if number in range(_BUFFER_COUNT):
            if offset == self.description.pushed_counter:
                return self.buffer(number), self.buffer(number).pushed
            if offset == self.description.popped_counter:
                return self.buffer(number), self.buffer(number).popped
        raise unsupported(site, f"uses the address {address:#x}, which is not modelled")

    def count(self, moment: Moment, address: int, value: int) -> None:
        buffer, counter = self.counter_at(address, moment.site)
        if value < counter.value:
            raise unsupported(moment.site, f"lowers {counter.what}, which is not modelled")
        buffer.store(counter, moment, value)

    def configure(self, moment: Moment, bank: int, register: int, new: Bits, mask: int = ALL) -> None:
        if stray := self.description.layout.undescribed(register, new.value & mask):
            raise unsupported(
                moment.site, f"sets bits {stray:#x} of configuration register {register}, which are not modelled"
            )
        if register == self.description.reset_register:
            raise unsupported(moment.site, "resets the configuration, which is not modelled")
        if stray := self.description.layout.undescribed(register, new.unset & mask):
            message = f"{moment.site.action} fills bits {stray:#x} of configuration register {register} with unset bits"
            self.hazards[
                moment.site.thread, Hazard("unset-state", message, Word(0, moment.site.stack), blinding=True)
            ] = None
        self.configuration.write(moment, bank, register, new, mask)
