"""Runs a command in a child process, and believes only an exit status that the command itself reports.

A library may end its process with any status: OpenBLAS, short of memory, exits with 1, which here means "refuted".
"""

import mmap
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from verifier.base.processes import when_orphaned

_STOPS = {signal.SIGINT, signal.SIGTERM}


class CrashError(Exception):
    """The command's process ended without a status of its own. The message says how."""


def supervised(command: Callable[[], int]) -> int:
    report, parent = mmap.mmap(-1, 2), os.getpid()  # Whether there is a status, and the status.
    stops = [number for number in _STOPS if signal.getsignal(number) is not signal.SIG_IGN]
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)  # Until each process has its handlers.
    if (child := os.fork()) == 0:
        _handle(stops, _interrupt_once())
        when_orphaned(parent, lambda: os.kill(os.getpid(), signal.SIGKILL))
        report[:] = bytes([True, command()])
        sys.exit()

    def forward(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    _handle(stops, forward)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    reported, status = report[:]
    if not reported:
        raise CrashError(f"status {code}" if code >= 0 else f"signal {-code}, {signal.strsignal(-code)}")
    return status


def _handle(stops: list[signal.Signals], handler: Callable[[int, object], None]) -> None:
    for number in stops:
        signal.signal(number, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)


def _interrupt_once() -> Callable[[int, object], None]:
    """Ctrl-C arrives twice, from the terminal and from the parent, and the second must not cut the clean-up short."""
    pending = [KeyboardInterrupt()]

    def interrupt(*_: object) -> None:
        if pending:
            raise pending.pop()

    return interrupt
