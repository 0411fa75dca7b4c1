"""Where work runs: on this machine's cores, or on a Dask cluster."""

import gc
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing import current_process
from multiprocessing.context import ForkContext, ForkProcess
from typing import Any

from pebble import CONSTS, ProcessExpired, ProcessPool

from verifier.base.errors import InputError
from verifier.base.processes import when_orphaned

# (function, arguments, seconds until it is given up) -> its future
Submit = Callable[[Callable[..., Any], tuple[Any, ...], float], Future[Any]]
CONNECT_SECONDS = 10
CONSTS.sleep_unit = 0.02  # Stopping a pool waits for its threads' naps.


def is_lost(error: BaseException) -> bool:
    """Whether a future failed because its worker died or hung, rather than by raising."""
    return isinstance(error, ProcessExpired | TimeoutError) or type(error).__name__ == "KilledWorker"


def default_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker(ForkProcess):
    @property
    def exitcode(self) -> int | None:
        """Pebble takes status 0 for a planned end, and would wait for that worker's job until its time is up."""
        return 1 if super().exitcode == 0 else super().exitcode


class _Forking(ForkContext):
    """Other ways of starting a process would run the caller's script again."""

    Process = _Worker


@contextmanager
def local_workers(count: int) -> Iterator[Submit]:
    context: Any = _Forking()
    pool = ProcessPool(count, initializer=_lead_group, initargs=[os.getpid()], context=context)
    try:
        yield lambda function, arguments, seconds: pool.schedule(function, list(arguments), timeout=seconds)
    finally:
        pool.stop()
        pool.join()


def _lead_group(parent: int) -> None:
    """A worker takes its compilers and solvers with it when it is stopped or orphaned."""

    def end_group(*_: object) -> None:
        os.killpg(0, signal.SIGKILL)

    gc.freeze()  # A collection would go through all of the parent's objects, and so copy their pages.
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, end_group)
    when_orphaned(parent, end_group)


def _within(seconds: float, prepare: Callable[[], None], function: Callable[..., Any], *arguments: Any) -> Any:
    """Dask cannot stop a task, so each runs in a process of its own."""
    prepare()
    current_process().daemon = False  # A daemon may have no children, lest they outlive it. These do not.
    with local_workers(1) as submit:
        return submit(function, arguments, seconds).result()


@contextmanager
def cluster_workers(address: str, prepare: Callable[[], None]) -> Iterator[Submit]:
    """A worker calls `prepare` before it forks for a task."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install tensix-verify with its `dask` extra") from None
    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        executor = client.get_executor(pure=False)
        yield lambda function, arguments, seconds: executor.submit(_within, seconds, prepare, function, *arguments)
