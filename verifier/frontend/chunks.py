"""Runs the call for each chunk, in order and on one core, since a kernel may keep count in a static variable."""

from collections.abc import Iterator

from verifier.frontend.emulator import Emulator, Log

# Following a run costs as much as a hundred plain ones.
_WORTH_FOLLOWING = 256
_MOST_FOLLOWED = 8


def chunk_logs(emulator: Emulator, call: int, chunks: int) -> Iterator[Log]:
    seen: set[Log] = set()
    foreseen: dict[int, Log] = {}  # Holds for as long as no variable changes.
    followed = 0
    for chunk in range(chunks):
        if chunk in foreseen:
            yield foreseen[chunk]
            continue
        before = emulator.variables()
        log = emulator.run(call, chunk)
        if before is None or emulator.variables() != before:
            foreseen.clear()
        elif log in seen and chunks - chunk > _WORTH_FOLLOWING and followed < _MOST_FOLLOWED:
            followed += 1
            foreseen |= dict.fromkeys(emulator.arguments_like(call, chunk, chunks), log)
        seen.add(log)
        yield log
