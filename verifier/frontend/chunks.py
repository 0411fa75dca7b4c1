"""Runs the call for each chunk, in order and on one core, since a kernel may keep count in a static variable."""

from collections.abc import Iterator

from verifier.base.errors import UnsupportedError
from verifier.base.program import SETTLED_CALL, half_of_call
from verifier.frontend.build import Build
from verifier.frontend.emulator import Emulator, Fault, Log, Variables
from verifier.frontend.image import Image

# Following a run costs as much as a hundred plain ones.
_WORTH_FOLLOWING = 256
_MOST_FOLLOWED = 8
_MOST_WINDOWS = 4  # The calls that are made to try later windows, counted in whole windows.


def repeat_logs(emulator: Emulator, image: Image, build: Build, other_half: bool, init: Log | None) -> Iterator[Log]:
    """A call that takes no chunk number, until its variables are as they were: it then repeats for ever."""
    again = image.init if build.init_each_call else None
    in_first_half = None
    for number in range(build.repeats):
        half = other_half and half_of_call(number, chunked=False)
        emulator.select_half(half)
        before = emulator.variables
        log = _launch(emulator, image.call, half)
        in_first_half = in_first_half if half else log
        yield log
        if again is not None and emulator.run(again) != init:
            raise UnsupportedError("`init` issues other instructions when it runs again, which `chunks = 1` asks for")
        emulator.select_half(half)
        if emulator.variables == before and (number >= SETTLED_CALL or not other_half):
            break
    # The later calls all had the second half, so nothing has shown yet that the kernel can still go back.
    if other_half and number > SETTLED_CALL and _launch(emulator, image.call, 0) != in_first_half:
        raise UnsupportedError("the call asks for its half of Dst, and a static variable changes its later calls")


def _launch(emulator: Emulator, call: int, half: int, chunk: int = 0) -> Log:
    emulator.select_half(half)
    log = emulator.run(call, chunk)
    if emulator.half not in (None, half):
        raise UnsupportedError("the call leaves dest_offset_id changed, but handing Dst to the packer is not modelled")
    return log


def chunk_logs(emulator: Emulator, image: Image, build: Build, other_half: bool) -> Iterator[Log]:
    call, chunks = image.call, build.chunks
    seen: set[Log] = set()
    foreseen: dict[int, Log] = {}  # Holds for as long as no variable changes.
    followed = 0
    for chunk in range(chunks):
        if chunk in foreseen:
            yield foreseen[chunk]
            continue
        before = emulator.changes
        log = _launch(emulator, call, other_half and half_of_call(chunk, chunked=True), chunk)
        if emulator.changes != before:
            foreseen.clear()
        elif log in seen and chunks - chunk > _WORTH_FOLLOWING and followed < _MOST_FOLLOWED:
            followed += 1
            foreseen |= dict.fromkeys(emulator.arguments_like(call, chunk, chunks), log)
        seen.add(log)
        yield log


def later_windows_differ(emulator: Emulator, image: Image, build: Build, other_half: bool, initial: Variables) -> bool:
    """Whether static variables may give the chunks other words, after any earlier window in either half of Dst."""

    def window(half: bool) -> list[tuple[Log, Variables]]:
        emulator.restore(initial)
        return [(log, emulator.variables) for log in chunk_logs(emulator, image, build, half)]

    first = window(other_half)
    *earlier, last = (log for log, _ in first)
    ends = range(0 if last in earlier else len(earlier), len(first))  # As the checker lets a window end.
    try:
        windows = [first] if image.half_variable is None or build.whole_dst else [first, window(not other_half)]
        starts = list(dict.fromkeys(each[chunk][1] for each in windows for chunk in ends))
        known, calls_left = set(starts), _MOST_WINDOWS * len(first)
        for start in starts:
            emulator.restore(start)
            for chunk, (log, variables) in enumerate(first):
                calls_left -= 1
                if calls_left < 0 or _launch(emulator, image.call, other_half, chunk) != log:
                    return True
                if emulator.variables == variables:  # From here on, it is the first window again.
                    break
                if chunk in ends and emulator.variables not in known:
                    known.add(emulator.variables)
                    starts.append(emulator.variables)
    except Fault:
        return True
    return False


def later_launches(emulator: Emulator, image: Image, initial: Variables) -> Iterator[list[Log]]:
    """What `init` and the first call issue when they come again: after all calls, and after only one."""
    last = emulator.variables
    emulator.restore(initial)
    _launch(emulator, image.call, 0)
    for variables in dict.fromkeys([last, emulator.variables]):
        emulator.restore(variables)
        emulator.select_half(0)
        init = [] if image.init is None else [emulator.run(image.init)]
        yield [*init, _launch(emulator, image.call, 0)]
