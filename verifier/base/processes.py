"""Child processes that end: with their parent, or when their time is up."""

import os
import signal
import threading
import time
from collections.abc import Callable

_POLL_SECONDS = 0.2


def when_orphaned(parent: int, action: Callable[[], object]) -> None:
    """Even a parent that is killed outright is noticed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        action()

    threading.Thread(target=watch, daemon=True).start()


def in_a_child(work: Callable[[], bytes], cpu_seconds: float) -> bytes | None:
    """For native code that cannot be interrupted. None if it crashes or takes longer."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds)
            with os.fdopen(writing, "wb") as pipe:
                pipe.write(work())
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        data = pipe.read()
    return None if os.waitpid(child, 0)[1] else data
