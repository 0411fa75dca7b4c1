"""Runs the call for each chunk, in order and on one core, since a kernel may keep count in a static variable."""

from collections.abc import Iterator

from verifier.frontend.emulator import Emulator, Log

# Following a run costs as much as a hundred plain ones.
_WORTH_FOLLOWING = 256
_MOST_FOLLOWED = 8


def repeat_logs(emulator: Emulator, call: int, repeats: int) -> Iterator[Log]:
    """A call that takes no chunk number, until it leaves its variables as it found them: it then repeats for ever."""
    for _ in range(repeats):
        before = emulator.changes
        yield emulator.run(call)
        if emulator.changes == before:
            return


def chunk_logs(emulator: Emulator, call: int, chunks: int) -> Iterator[Log]:
    seen: set[Log] = set()
    foreseen: dict[int, Log] = {}  # Holds for as long as no variable changes.
    followed = 0
    for chunk in range(chunks):
        if chunk in foreseen:
            yield foreseen[chunk]
            continue
        before = emulator.changes
        log = emulator.run(call, chunk)
        if emulator.changes != before:
            foreseen.clear()
        elif log in seen and chunks - chunk > _WORTH_FOLLOWING and followed < _MOST_FOLLOWED:
            followed += 1
            foreseen |= dict.fromkeys(emulator.arguments_like(call, chunk, chunks), log)
        seen.add(log)
        yield log
