"""One sweep as data that any process can run a shard of, and the way in which a job hands a long one to the runner."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from verifier.base import store
from verifier.decide.sweep.findings import Findings
from verifier.decide.sweep.space import Space
from verifier.spec.bounds import Bound
from verifier.terms.packing import PackedGraph


class Sweep(NamedTuple):
    bound: Bound
    graph: PackedGraph  # From one variable for each axis, to the result and to whether the assumptions hold.
    space: Space  # The operands' axes come first.

    @property
    def key(self) -> str:
        nodes = [(n.operator and (n.operator.__module__, n.operator.name), *n[1:]) for n in self.graph.nodes]
        return store.digest(repr((self.bound, nodes, self.graph.outputs, self.space)).encode())


class SweepNeededError(Exception):
    """Stops a job. The runner spreads the sweep over all workers, and runs the job again with its findings."""

    def __init__(self, sweep: Sweep, start: Findings) -> None:
        super().__init__(sweep, start)
        self.sweep, self.start = sweep, start


_finished: ContextVar[Mapping[str, Findings] | None] = ContextVar("finished sweeps", default=None)


@contextmanager
def delegating(finished: Mapping[str, Findings]) -> Iterator[None]:
    """Within this, a job runs no long sweep itself. `finished` has, by their keys, those that were run for it."""
    token = _finished.set(finished)
    try:
        yield
    finally:
        _finished.reset(token)


def delegated(sweep: Sweep, start: Findings) -> Findings | None:
    """None if there is no runner to ask."""
    finished = _finished.get()
    if finished is not None and sweep.key not in finished:
        raise SweepNeededError(sweep, start)
    return finished[sweep.key] if finished else None
