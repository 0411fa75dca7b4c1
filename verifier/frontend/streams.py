"""Runs a program's entry points and turns what they do into instruction streams."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.program import Location, Program, Stream
from verifier.chip.description import Chip
from verifier.frontend import limits
from verifier.frontend.build import Build
from verifier.frontend.chunks import chunk_logs, later_launches, later_windows_differ, repeat_logs
from verifier.frontend.compiler import Compiled
from verifier.frontend.emulator import Emulator, Fault, Log
from verifier.frontend.image import Image
from verifier.frontend.lines import Lines
from verifier.frontend.stacks import Stacks
from verifier.frontend.traces import Locate, Tracer
from verifier.frontend.vectors.lowering import assumptions, lower
from verifier.frontend.vectors.records import Trace
from verifier.frontend.vectors.refusals import check_lasting_recordings
from verifier.frontend.vectors.release import Release

_UNINITIALISED = "the instructions depend on a variable that is read before it is set"
_WINDOWS_DIFFER = "a static variable gives the chunks other instructions when they come again; reset it in chunk 0"
_SKIPS_SET_UP = "a static variable skips instructions when the kernel follows another one again; reset it in `init`"


class _Traced(NamedTuple):
    """As a `Program`, before its vector code is lowered."""

    init: Trace
    calls: tuple[Trace, ...]
    schedule: tuple[int, ...]
    variable_states: int
    static_doubt: str
    seeds: tuple[tuple[str, int], ...]

    def call(self, number: int) -> int:
        return self.schedule[min(number, len(self.schedule) - 1)]

    def program(self, streams: Iterator[Stream]) -> Program:
        init, calls = next(streams), tuple(next(streams) for _ in self.calls)
        return Program(init, calls, self.schedule, self.variable_states, self.static_doubt, self.seeds)


def run_compiled(
    compiled: Compiled, name: str, stacks: Stacks, build: Build, chip: Chip, release: Release | None
) -> Program:
    try:
        image = Image(compiled.elf, chip.local_bytes)
        lines = Lines(image.elf)
    except (InputError, UnsupportedError) as error:
        raise type(error)(f"{name}: {error}") from None
    except Exception as error:  # The ELF reader raises all kinds on a damaged file.
        raise InputError(f"{name} is not a whole ELF file: {error}") from None

    def locate(addresses: Iterable[int]) -> tuple[Location, ...]:
        return stacks.of(frame for address in addresses for frame in lines.frames(address))

    twin = Image(compiled.zeroed_elf or compiled.elf, chip.local_bytes)

    def run(other_half: bool) -> _Traced:
        traced = _run(image, locate, build, other_half, fill=0xFF)
        if compiled.zeroed_elf is None or twin.sections != image.sections:
            try:
                zeroed = _run(twin, lambda _: (), build, other_half, fill=0)
            except (InputError, UnsupportedError) as error:
                raise InputError(f"{_UNINITIALISED}: if it is zero, the program stops at {error}") from None
            _compare(traced, zeroed)
        return traced

    has_halves = image.half_variable is not None and not build.whole_dst
    return _lowered([run(False), run(True)] if has_halves else [run(False)], chip, release)


def _lowered(halves: list[_Traced], chip: Chip, release: Release | None) -> Program:
    traces = [trace for half in halves for trace in (half.init, *half.calls)]
    programs = []
    for reading, lowered in lower(traces, chip, release).items():
        streams = iter(lowered)
        first, *second = [half.program(streams) for half in halves]
        check_lasting_recordings(first.init, first.calls, chip)
        programs.append(replace(first, other_half=second[0] if second else None, reading=reading))
    return replace(programs[0], alternatives=tuple(programs[1:]), assumptions=assumptions(traces, release))


def _compare(traced: _Traced, other: _Traced) -> None:
    calls = range(max(len(traced.schedule), len(other.schedule)))
    pairs = dict.fromkeys((traced.call(number), other.call(number)) for number in calls)
    for ours, theirs in ((traced.init, other.init), *((traced.calls[i], other.calls[j]) for i, j in pairs)):
        for item, twin in zip_longest(ours, theirs):
            if item is None or twin is None or item.effect != twin.effect:
                where = "".join(f"{line}: " for last in ([item] if item else ours[-1:]) for line in last.stack[:1])
                raise InputError(f"{where}{_UNINITIALISED}")


def _run(image: Image, locate: Locate, build: Build, other_half: bool, fill: int) -> _Traced:
    emulator = Emulator(image, fill)
    if image.seed_register:
        emulator.accept_seeds(image.seed_register)
    tracer = Tracer(emulator, locate)
    deadline = time.thread_time() + limits.RUN_SECONDS
    traces: dict[Trace, int] = {}
    seen: dict[Log, int] = {}
    schedule: list[int] = []
    seeded: list[tuple[tuple[int, int], ...]] = []  # By each call.
    chunks = build.chunks if build.chunks > 1 else build.repeats
    try:
        init = tuple(item for entry in image.constructors for item in tracer.trace(emulator.run(entry)))
        constructed = emulator.changes
        init_log = None if image.init is None else emulator.run(image.init)
        if init_log:
            init += tracer.trace(init_log)
        initial = emulator.variables
        if build.chunks > 1:
            logs = chunk_logs(emulator, image, build, other_half)
        else:
            logs = repeat_logs(emulator, image, build, other_half, init_log)
        total = 0
        for log in logs:
            if log not in seen:
                trace = tracer.trace(log)
                seen[log] = traces.setdefault(trace, len(traces))
                total += len(trace)
            schedule.append(seen[log])
            seeded.append(log.seeds)
            if total > limits.DISTINCT_WORDS:
                raise InputError(f"the chunks differ in more than {limits.DISTINCT_WORDS:,} instructions: use fewer")
            if time.thread_time() > deadline:
                raise InputError(
                    f"running {len(schedule)} of {chunks} chunks passed the limit of {limits.RUN_SECONDS} s"
                )
    except Fault as fault:
        stack = tracer.stack_at(fault.address, fault.log)
        where = f"{stack[0]}" if stack else f"address {fault.address:#x}"
        when = f" (in chunk {len(schedule)})" if schedule else ""
        quote = f"\n    {stack[0].text}" if stack and stack[0].text else ""
        raise type(fault.error)(f"{where}: {fault.error}{when}{quote}") from None
    alike, has_variables = build.chunks == 1 == len(traces), emulator.changes > constructed
    doubt = ""
    if has_variables and build.chunks > 1:
        if build.init_each_call:
            raise UnsupportedError("with a static variable, `chunks = 1` cannot be compared with a chunked kernel")
        doubt = _WINDOWS_DIFFER if later_windows_differ(emulator, image, build, other_half, initial) else ""
    seeds = (*(("init", seed) for _, seed in (init_log.seeds if init_log else ())), *_seeds_of_calls(seeded))
    states = len(emulator.states) if has_variables else 0
    if has_variables and not (doubt or other_half):
        first = [*filter(None, [init_log]), next(iter(seen))]
        doubt = _SKIPS_SET_UP if _skips_lines(first, later_launches(emulator, image, initial), tracer) else ""
    return _Traced(init, tuple(traces), (0,) if alike else tuple(schedule), states, doubt, seeds)


def _skips_lines(first: list[Log], later: Iterable[list[Log]], tracer: Tracer) -> bool:
    """Static variables outlive a launch, and what it has set up in the chip does not."""

    def lines(launch: list[Log]) -> Counter[tuple[Location, ...]]:
        return Counter(item.stack for log in launch for item in tracer.trace(log))

    try:
        return any(lines(first) - lines(launch) for launch in later)
    except Fault:
        return True


def _seeds_of_calls(seeded: list[tuple[tuple[int, int], ...]]) -> Iterator[tuple[str, int]]:
    """Which calls seed, and where, decides what is drawn. The last call repeats, so it stands for all later ones."""
    while len(seeded) > 1 and seeded[-1] == seeded[-2]:
        seeded.pop()
    for number, seeds in enumerate(seeded):
        yield from ((f"call {number} of {len(seeded)}, at {position}", seed) for position, seed in seeds)
