"""An inner kernel as a function on arrays: its instructions run once on terms, and numpy evaluates the graph."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import islice

import msgspec
import numpy as np

from verifier.apps.pool2d.arithmetic import Number
from verifier.base.errors import UnsupportedError
from verifier.base.formats import format_named
from verifier.checking.execution import Execution
from verifier.checking.induction import calls_alone
from verifier.checking.job import Subject
from verifier.checking.launcher import entry_machine, program_of
from verifier.machine.machine import Machine, needs
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import Evaluator
from verifier.terms.inlining import Outlines, inline
from verifier.terms.operators import Batch, dtype, ones

# The spec's outputs that are its inputs in the next chunk.
_CARRIED = {"running_values": "past_value", "running_indices": "past_index"}
_MOST_STEPS = 16
_MOST_KEPT = 64


class MissingFeatureError(UnsupportedError):
    """The chip itself cannot run the kernel, whatever the model covers."""


def junk(width: int) -> Batch:
    """For data that must not matter. As a float it is the greatest value, so it wins wherever it is let in."""
    return np.array(ones(width) >> 1, dtype(width))


class _Call:
    """One call. Lanes whose graphs differ only in their place share one evaluator."""

    def __init__(self, run: Execution) -> None:
        self.cycles, kernel = run.cost.cycles, run.kernel
        self._widths = {name: grid.format.width for name, grid in kernel.outputs.items()}
        # A part's graph, what feeds each variable (an input's name, row and distance in lanes, or junk), its lanes.
        parts: dict[Hashable, tuple[Evaluator, list[tuple[str, int, int] | Batch], list[int]]] = {}
        outlines = Outlines()
        for lane in kernel.outputs["values"].channels:
            results = [grid[0, lane] for grid in kernel.outputs.values()]
            graph, variables = outlines(results)
            places = [(p := kernel.problem.inputs.get(v)) and (p.name, p.row, p.channel - lane) for v in variables]
            if (key := (graph, *places)) not in parts:
                feeds = [place or junk(variable.width) for place, variable in zip(places, variables, strict=True)]
                parts[key] = Evaluator(variables, inline(results)), feeds, []
            parts[key][2].append(lane)
        self._parts = list(parts.values())

    @property
    def lanewise(self) -> bool:
        """Whether all lanes do the same, each by itself."""
        return len(self._parts) == 1

    def __call__(self, inputs: Mapping[str, Sequence[Batch] | Batch]) -> dict[str, Batch]:
        """Each input is its rows. The last axis of a row is the lanes."""
        size = inputs["value"][0].shape
        outputs = {name: np.empty(size, dtype(width)) for name, width in self._widths.items()}
        for evaluator, feeds, lanes in self._parts:

            def fetch(name: str, row: int, distance: int, lanes: list[int] = lanes) -> Batch:
                whole = inputs[name][row]
                return whole if self.lanewise else np.broadcast_to(whole, size)[..., np.add(lanes, distance)]

            results = evaluator([fetch(*feed) if isinstance(feed, tuple) else feed for feed in feeds])
            for output, result in zip(outputs.values(), results, strict=True):
                output[..., slice(None) if self.lanewise else lanes] = result
        return outputs


class InnerKernel:
    """Raises UnsupportedError, with the reason, if the chip cannot run the kernel."""

    def __init__(self, subject: Subject) -> None:
        self.chip, self.format = subject.chip, format_named(subject.format)
        runs = _run_distinct_chunks(subject)
        first = runs[0]
        machines = [run.machine for run in runs.values()]
        self.features = set[str]().union(*(machine.features_used for machine in machines))
        _require(subject, self.features)
        self.rows, self.lanes = len(first.kernel.inputs["value"].rows), len(first.kernel.inputs["value"].channels)
        self.footprint = 1 + max(*first.kernel.tiles, *(row // TILE_ROWS for m in machines for row in m.dst.visited))
        self.dst_tiles = first.machine.dst.rows // TILE_ROWS // 2
        self.movable = all(machine.movable for machine in machines)
        changed = {name for machine in machines for name in machine.changed()}
        self.leaks = sorted(changed & {name for machine in machines for name in machine.inherited})
        if program_of(subject).changes_variables:
            self.leaks.append("its C++ variables")

        streams = program_of(subject).schedule if subject.spec and subject.spec.chunked else (0,)
        steps = {chunk: _Call(run) for chunk, run in runs.items()}
        self.lanewise = all(step.lanewise for step in steps.values())
        self.steps: list[_Call] = []  # For each chunk.
        latest: dict[int, _Call] = {}
        for chunk, stream in enumerate(streams):
            latest[stream] = steps.get(chunk) or latest[stream]
            self.steps.append(latest[stream])

    def cycles(self, chunks: Number) -> Number:
        return self.steps[0].cycles + (chunks - 1) * self.steps[-1].cycles

    def call(self, chunk: int, values: Batch, indices: Batch, before: Mapping[str, Batch]) -> dict[str, Batch]:
        """The outputs of one call, given those of the call before it."""
        carried = {_CARRIED[name]: [output] for name, output in before.items() if name in _CARRIED}
        return self.steps[chunk]({"value": values, "index": indices, **carried})


def _run_distinct_chunks(subject: Subject) -> dict[int, Execution]:
    program = program_of(subject)

    def call(machine: Machine, chunk: int) -> tuple[int, Execution]:
        run = Execution(subject, machine, chunk)
        if run.unsupported:
            words = [*program.init, *program.call(chunk)]
            _require(subject, needs(subject.chip, words, run.machine.dst.bits))  # Names all that is missing.
            raise UnsupportedError(run.unsupported)
        return chunk, run

    runs = dict(islice(calls_alone(program.schedule, entry_machine(subject), call), _MOST_STEPS + 1))
    if len(runs) > _MOST_STEPS:
        raise UnsupportedError(f"more than {_MOST_STEPS} of its chunks differ in their instructions or their state")
    return runs


def _require(subject: Subject, features: set[str]) -> None:
    if missing := sorted(features - set(subject.chip.features)):
        raise MissingFeatureError(f"it needs {' and '.join(map(repr, missing))}, which {subject.chip.name} lacks")


_routines: dict[bytes, InnerKernel] = {}


def inner_kernel(subject: Subject) -> InnerKernel:
    """Several jobs drive the same kernel, and running it on terms is most of their cost."""
    key = msgspec.msgpack.encode(subject)
    if key not in _routines:
        if len(_routines) == _MOST_KEPT:
            _routines.clear()
        _routines[key] = InnerKernel(subject)
    return _routines[key]
