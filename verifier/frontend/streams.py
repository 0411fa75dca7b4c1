"""Runs a program's entry points and turns their logs into instruction streams."""

import struct
import time
from collections.abc import Callable, Iterable
from itertools import zip_longest

from msgspec.structs import replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.program import Location, Program, Stream, Word
from verifier.frontend import limits
from verifier.frontend.build import Build
from verifier.frontend.chunks import chunk_logs, repeat_logs
from verifier.frontend.compiler import Compiled
from verifier.frontend.emulator import TOO_MANY_WORDS, Emulator, Fault, Log
from verifier.frontend.image import Image
from verifier.frontend.instrument import ENTER, LEAVE
from verifier.frontend.lines import Lines
from verifier.frontend.riscv import is_tensix, tensix_bits
from verifier.frontend.stacks import Stacks

Callers = tuple[int, ...]  # The addresses of the calls in progress, innermost first.
Locate = Callable[[Iterable[int]], tuple[Location, ...]]

_UNINITIALISED = "the instructions depend on a variable that is read before it is set"


def run_compiled(compiled: Compiled, name: str, stacks: Stacks, build: Build) -> Program:
    try:
        image = Image(compiled.elf)
        lines = Lines(image.elf)
    except (InputError, UnsupportedError) as error:
        raise type(error)(f"{name}: {error}") from None
    except Exception as error:  # The ELF reader raises all kinds on a damaged file.
        raise InputError(f"{name} is not a whole ELF file: {error}") from None

    def locate(addresses: Iterable[int]) -> tuple[Location, ...]:
        return stacks.of(frame for address in addresses for frame in lines.frames(address))

    twin = Image(compiled.zeroed_elf or compiled.elf)

    def run(other_half: bool) -> Program:
        program = _run(image, locate, build, other_half, fill=0xFF)
        if compiled.zeroed_elf is None or twin.sections != image.sections:
            try:
                zeroed = _run(twin, lambda _: (), build, other_half, fill=0)
            except (InputError, UnsupportedError) as error:
                raise InputError(f"{_UNINITIALISED}: if it is zero, the program stops at {error}") from None
            _compare(program, zeroed)
        return program

    has_halves = image.half_variable is not None and not build.whole_dst
    return replace(run(False), other_half=run(True) if has_halves else None)


def _compare(program: Program, other: Program) -> None:
    calls = max(len(program.schedule), len(other.schedule))
    pairs = dict.fromkeys(zip(program.streams(calls), other.streams(calls), strict=True))
    for ours, theirs in ((program.init, other.init), *((program.calls[i], other.calls[j]) for i, j in pairs)):
        for word, twin in zip_longest(ours, theirs):
            if word is None or twin is None or word.bits != twin.bits:
                where = "".join(f"{last.where}: " for last in ([word] if word else ours[-1:]))
                raise InputError(f"{where}{_UNINITIALISED}")


def _run(image: Image, locate: Locate, build: Build, other_half: bool, fill: int) -> Program:
    emulator = Emulator(image, fill)
    decoder = _Decoder(emulator.code, locate)
    deadline = time.thread_time() + limits.RUN_SECONDS
    streams: dict[Stream, int] = {}
    seen: dict[Log, int] = {}
    schedule: list[int] = []
    chunks = build.chunks if build.chunks > 1 else build.repeats
    try:
        init = tuple(word for entry in image.constructors for word in decoder.decode(emulator.run(entry))[0])
        constructed = emulator.changes
        init_log = None if image.init is None else emulator.run(image.init)
        if init_log:
            init += decoder.decode(init_log)[0]
        if build.chunks > 1:
            logs = chunk_logs(emulator, image, build, other_half)
        else:
            logs = repeat_logs(emulator, image, build, other_half, init_log)
        total = 0
        for log in logs:
            if log not in seen:
                stream, _ = decoder.decode(log)
                seen[log] = streams.setdefault(stream, len(streams))
                total += len(stream)
            schedule.append(seen[log])
            if total > limits.DISTINCT_WORDS:
                raise InputError(f"the chunks differ in more than {limits.DISTINCT_WORDS:,} instructions: use fewer")
            if time.thread_time() > deadline:
                raise InputError(
                    f"running {len(schedule)} of {chunks} chunks passed the limit of {limits.RUN_SECONDS} s"
                )
    except Fault as fault:
        stack = locate((fault.address, *decoder.decode(fault.log, issue=False)[1]))
        where = f"{stack[0]}" if stack else f"address {fault.address:#x}"
        when = f" (in chunk {len(schedule)})" if schedule else ""
        quote = f"\n    {stack[0].text}" if stack and stack[0].text else ""
        raise type(fault.error)(f"{where}: {fault.error}{when}{quote}") from None
    alike = build.chunks == 1 == len(streams)
    return Program(init, tuple(streams), (0,) if alike else tuple(schedule), emulator.changes > constructed)


class _Decoder:
    def __init__(self, code: dict[int, int], locate: Locate) -> None:
        self._code, self._locate = code, locate
        self._located: dict[tuple[int, Callers], tuple[Location, ...]] = {}
        self._words: dict[tuple[int, int, Callers, str], Word] = {}

    def decode(self, log: Log, issue: bool = True) -> tuple[Stream, Callers]:
        """The words, and the calls that had not returned at the end."""
        overflows = dict(reversed(log.overflows))
        words: list[Word] = []
        callers: Callers = ()
        overflow = ""
        for index, (tag, value) in enumerate(struct.iter_unpack("<II", log.records)):
            overflow = overflow or overflows.get(index, "")
            if tag & ENTER:
                callers = (tag - ENTER, *callers)
            elif tag & LEAVE:
                callers = callers[1:]
            elif issue:
                key = tag, value, callers, overflow
                words.append(self._words.get(key) or self._words.setdefault(key, self._word(*key)))
                overflow = ""
        if len(words) > limits.WORDS_PER_CALL:
            raise InputError(f"{words[-1].where}: {TOO_MANY_WORDS}")
        return tuple(words), callers

    def _word(self, site: int, value: int, callers: Callers, overflow: str) -> Word:
        if (site, callers) not in self._located:
            self._located[site, callers] = self._locate((site, *callers))
        bits = tensix_bits(self._code[site]) if is_tensix(self._code[site]) else value
        return Word(bits, self._located[site, callers], overflow)
