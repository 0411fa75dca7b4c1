"""Runs the three programs of a compute kernel, each alone, and turns their logs into events."""

import struct
import time
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.events import THREADS, Event, Push, Store
from verifier.base.program import Location, Stream, Word
from verifier.chip.description import Chip
from verifier.frontend import limits
from verifier.frontend.compiler import Compiled
from verifier.frontend.compute.build import ComputeBuild
from verifier.frontend.compute.registers import MAILBOXES, Access, Stuck, ThreadEmulator
from verifier.frontend.emulator import Fault, Log
from verifier.frontend.image import Image
from verifier.frontend.instrument import RECORD_BYTES
from verifier.frontend.lines import Lines
from verifier.frontend.stacks import Stacks
from verifier.frontend.traces import Locate, Tracer
from verifier.frontend.vectors.lowering import assumptions, lower
from verifier.frontend.vectors.records import Record, Trace
from verifier.frontend.vectors.release import Release

Events = tuple[Event, ...]
Mail = dict[int, list[int]]  # What a thread is sent, by the mailbox in which it finds it.
_ACCESS = 0xFE << 24  # No instruction has this opcode. It keeps an access's place among the words.
_MASKED_WRITES = range(0xB3, 0xB7)  # RMWCIB0 to RMWCIB3, whose mask lies one byte above their data.
_SET_REGISTER = 0x45  # SETDMAREG.
_THROTTLED = "the board throttles every other matrix product"


class _Run(NamedTuple):
    trace: Trace
    accesses: list[Access]  # One for each of the trace's placeholders.
    stuck: bool
    asks_about_throttling: bool = False

    def effects(self) -> list[object]:
        following = iter(self.accesses)
        return [next(following).event if _is_access(item) else item.effect for item in self.trace]

    def events(self, lowered: Stream) -> Events:
        following = iter(self.accesses)
        return tuple(replace(next(following).event, stack=w.stack) if _is_access(w) else Push(w) for w in lowered)


class Recorded(NamedTuple):
    readings: dict[str, tuple[Events, ...]]  # The threads, by what is supposed of the compiler and the board.
    assumptions: tuple[str, ...]


def run_threads(
    programs: Sequence[Compiled], stacks: Stacks, build: ComputeBuild, chip: Chip, release: Release | None
) -> Recorded:
    readings: dict[str, tuple[Events, ...]] = {}
    for board in ("", _THROTTLED):
        named = zip(THREADS, programs, strict=True)
        runs = _run_together([_Thread(name, compiled, stacks, build, chip, bool(board)) for name, compiled in named])
        traces = [run.trace for run in runs]
        for compiler, streams in lower(traces, chip, release).items():
            readings[" and ".join(filter(None, (board, compiler)))] = tuple(map(_Run.events, runs, streams))
        if not any(run.asks_about_throttling for run in runs):
            return Recorded(readings, assumptions(traces, release))
    return Recorded(readings, (*assumptions(traces, release), f"either the board never throttles, or {_THROTTLED}"))


def _run_together(threads: list["_Thread"]) -> list[_Run]:
    """A thread that finds a mailbox empty runs again once another has sent more."""
    runs = [_Run((), [], stuck=True)] * len(threads)
    given: list[Mail | None] = [None] * len(threads)
    deadline = time.thread_time() + limits.RUN_SECONDS
    while waiting := [number for number, run in enumerate(runs) if run.stuck and _mail(runs, number) != given[number]]:
        if time.thread_time() > deadline:
            raise InputError(f"the threads still exchange messages after the limit of {limits.RUN_SECONDS} s")
        given[waiting[-1]] = mail = _mail(runs, waiting[-1])
        runs[waiting[-1]] = threads[waiting[-1]].run(mail)
    for number, (thread, run) in enumerate(zip(threads, runs, strict=True)):
        thread.require_repeatable(run, _mail(runs, number))
    return runs


def _mail(runs: list[_Run], receiver: int) -> Mail:
    """A sender writes to the receiver's number, and the receiver reads from the sender's."""
    own = MAILBOXES[1 + receiver]
    return {
        MAILBOXES[1 + sender]: [e.value for *_, e in run.accesses if isinstance(e, Store) and e.address == own]
        for sender, run in enumerate(runs)
    }


@lru_cache(maxsize=4 * len(THREADS))  # One kernel is often run with several sets of arguments.
def _loaded(elf: bytes, chip: Chip) -> tuple[Image, Lines]:
    image = Image(elf, chip.local_bytes)
    return image, Lines(image.elf)


class _Thread:
    def __init__(
        self, name: str, compiled: Compiled, stacks: Stacks, build: ComputeBuild, chip: Chip, throttled: bool
    ) -> None:
        self._name, self._stacks, self._build, self._throttled = name, stacks, build, throttled
        self._image, self._lines = _loaded(compiled.elf, chip)
        self._twin = Image(compiled.zeroed_elf or compiled.elf, chip.local_bytes)

    def run(self, mail: Mail) -> _Run:
        return self._run(self._image, self._locate, mail, twin=False, half=0)

    def require_repeatable(self, run: _Run, mail: Mail) -> None:
        """With other contents in unset variables, other polled values, and the other half of Dst on record."""
        if (place := self._first_difference(run, mail, half=1)) is None:
            return
        if self._first_difference(run, mail, half=0) is None:
            raise UnsupportedError(
                f"{place}: the {self._name} thread uses the half of Dst that the kernel before it left selected;"
                " is compute_kernel_hw_startup missing?"
            )
        raise InputError(
            f"{place}: what the {self._name} thread does depends on a variable that is read before it is set,"
            " or on a value that it has waited for"
        )

    def _first_difference(self, run: _Run, mail: Mail, half: int) -> str | None:
        try:
            others = self._run(self._twin, lambda _: (), mail, twin=True, half=half).effects()
        except (InputError, UnsupportedError) as error:
            return str(error)
        for position, (effect, other) in enumerate(zip_longest(run.effects(), others)):
            if effect != other:
                stack = run.trace[min(position, len(run.trace) - 1)].stack
                return str(stack[0]) if stack else self._build.source
        return None

    def _locate(self, addresses: Iterable[int]) -> tuple[Location, ...]:
        return self._stacks.of(frame for address in addresses for frame in self._lines.frames(address))

    def _run(self, image: Image, locate: Locate, mail: Mail, *, twin: bool, half: int) -> _Run:
        emulator = ThreadEmulator(image, self._build, mail, twin=twin, throttled=self._throttled)
        emulator.select_half(half)
        tracer = Tracer(emulator, locate)
        trace: list[Word | Record] = []
        for function in (*image.constructors, image.call):
            earlier = len(emulator.accesses)
            try:
                log, stuck = emulator.run(function), False
            except Fault as fault:
                log, stuck = fault.log, True
                if not isinstance(fault.error, Stuck):
                    stack = tracer.stack_at(fault.address, log)
                    where = f"{stack[0]}" if stack else f"address {fault.address:#x}"
                    quote = f"\n    {stack[0].text}" if stack and stack[0].text else ""
                    raise type(fault.error)(f"{where}: {fault.error} (in the {self._name} thread){quote}") from None
            items = tracer.trace(_with_accesses(log, emulator.accesses[earlier:]))
            trace += [_as_meant(item) if isinstance(item, Word) else item for item in items]
            if stuck:
                break
        if sum(map(_is_access, trace)) != len(emulator.accesses):
            raise UnsupportedError(f"the {self._name} thread issues the word {_ACCESS:#x}, which is no instruction")
        return _Run(tuple(trace), emulator.accesses, stuck, emulator.throttle_reads > 0)


def _with_accesses(log: Log, accesses: list[Access]) -> Log:
    """The log, with a word in the place of each access, so that it gets a source line as any word does."""
    pieces, done = [], 0
    for access in accesses:
        pieces += [log.records[done : access.position * RECORD_BYTES], struct.pack("<II", access.site, _ACCESS)]
        done = access.position * RECORD_BYTES
    positions = [access.position for access in accesses]
    overflows = tuple((at + bisect_right(positions, at), text) for at, text in log.overflows)
    return Log(b"".join([*pieces, log.records[done:]]), overflows)


def _is_access(item: Word | Record) -> bool:
    return isinstance(item, Word) and item.bits == _ACCESS


def _as_meant(word: Word) -> Word:
    """The vendor's code leaves the bits outside a mask unset, and passes a 16-bit number through a 14-bit operand."""
    opcode = word.bits >> 24
    if opcode in _MASKED_WRITES:
        return replace(word, bits=word.bits & (0xFFFF00FF | word.bits >> 8 & 0xFF00))
    if opcode == _SET_REGISTER and word.overflow.startswith("operand 2 "):
        return replace(word, overflow="")
    return word
