"""Spreads a long sweep over all workers."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import msgspec

from verifier.base import store
from verifier.decide.sweep.findings import Findings
from verifier.decide.sweep.scanner import scanner_for
from verifier.decide.sweep.sweep import Sweep
from verifier.run.tasks import engine_digest, require_same_engine
from verifier.run.workers import Submit, is_lost

Finished = Callable[[dict[Future[Any], range]], Iterator[tuple[Future[Any], range]]]
_GRACE_SECONDS = 300  # A shard looks at the clock only between blocks.
_TRIES = 2


def run_shard(sweep: Sweep, shard: range, start: Findings, deadline: float, client_digest: str) -> Findings:
    require_same_engine(client_digest)
    return scanner_for(sweep).run(shard, start, deadline)


def spread(sweep: Sweep, start: Findings, seconds: float, submit: Submit, finished: Finished) -> Findings:
    """A shard whose workers keep dying stays uncovered, so the sweep proves nothing."""
    began, findings, shards = time.time(), start.examples(), sweep.space.shards()
    deadline = began + seconds
    for _ in range(_TRIES):
        futures = {
            submit(run_shard, (sweep, shard, start, deadline, engine_digest()), seconds + _GRACE_SECONDS): shard
            for shard in shards
        }
        shards = []
        for future, shard in finished(futures):
            if (error := future.exception()) and is_lost(error):
                shards.append(shard)
            else:
                findings.merge(future.result())
    findings.seconds = time.time() - began
    return findings


def cached(sweep: Sweep, run: Callable[[], Findings]) -> Findings:
    """Kernels with one graph share a sweep, wherever their source lines stand."""
    key = store.digest(engine_digest().encode(), sweep.key.encode())
    if data := store.load("sweeps", key):
        return msgspec.msgpack.decode(data, type=Findings)
    findings = run()
    if findings.covered == sweep.space.size:
        store.save("sweeps", key, msgspec.msgpack.encode(findings))
    return findings
