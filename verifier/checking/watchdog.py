"""Stops Python code that runs for too long."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from verifier.base.errors import InputError


@contextmanager
def cpu_limit(seconds: float | None) -> Iterator[None]:
    """Raises InputError inside the code that passes it. An outer limit stands still meanwhile."""

    def expire(*_: object) -> None:
        raise InputError(f"still running after {seconds:g} s of CPU time: an endless loop?")

    if threading.current_thread() is not threading.main_thread():  # No other thread gets signals.
        yield
        return
    handler = signal.signal(signal.SIGVTALRM, expire)
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, seconds or 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)
