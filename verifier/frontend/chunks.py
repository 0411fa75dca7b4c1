"""Runs the call for each chunk, in order and on one core, since a kernel may keep count in a static variable."""

from collections.abc import Iterator

from verifier.base.errors import UnsupportedError
from verifier.base.program import SETTLED_CALL, half_of_call
from verifier.frontend.build import Build
from verifier.frontend.emulator import Emulator, Log
from verifier.frontend.image import Image

# Following a run costs as much as a hundred plain ones.
_WORTH_FOLLOWING = 256
_MOST_FOLLOWED = 8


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
