"""How long each stage of a checkout's comparison may take."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from verifier.run.runner import Runner

Item = TypeVar("Item")
# In multiples of the limit for one proof. The kernels' limit is in running.py.
COMPILING, SEARCHING, COVERING = 3, 1, 2
_LEAST_SECONDS = 30  # A short limit for proofs should not leave a small change uncompiled.


def shares(items: Sequence[Item], runner: Runner, timeouts: int) -> Iterator[tuple[Item, Runner]]:
    """Each item gets a runner with an equal share of the time that those before it have left."""
    end = time.monotonic() + max(timeouts * runner.options.timeout, _LEAST_SECONDS)
    for done, item in enumerate(items):
        now = time.monotonic()
        yield item, replace(runner, deadline=now + (end - now) / (len(items) - done))
