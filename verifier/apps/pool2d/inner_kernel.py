"""A pooling's kernel as a function on arrays: its instructions run once on terms, and numpy evaluates the graph."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
from msgspec import msgpack
from msgspec.structs import replace

from verifier.apps.pool2d.arithmetic import Number
from verifier.base.errors import UnsupportedError
from verifier.base.formats import format_named
from verifier.checking.execution import Execution
from verifier.checking.induction import calls_alone
from verifier.checking.job import Subject
from verifier.checking.launcher import Launcher, entry_machine, program_of
from verifier.machine.machine import Machine, needs
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import Evaluator
from verifier.terms.inlining import inline, likeness
from verifier.terms.operators import Batch, dtype, ones

# The spec's outputs that are its inputs in the next chunk.
_CARRIED = {"running_values": "past_value", "running_indices": "past_index"}
_MOST_DISTINCT_CALLS = 16
_KERNELS_KEPT = 64
Feed = tuple[str, int, int] | Batch  # For a variable: an input's name, row and distance in lanes, or junk.


class MissingFeatureError(UnsupportedError):
    """The chip itself cannot run the kernel, whatever the model covers."""


def junk(width: int) -> Batch:
    """For data that must not matter. As a float it is the greatest value, so it wins wherever it is let in."""
    return np.array(ones(width) >> 1, dtype(width))


class _Call:
    """Lanes whose graphs differ only in their place share one evaluator."""

    def __init__(self, run: Execution) -> None:
        self.cycles, kernel = run.cost.cycles, run.kernel
        self._names = list(kernel.outputs)
        self._parts: dict[Hashable, tuple[Evaluator, list[Feed], list[int]]] = {}  # Each with its lanes.
        self.reads: dict[int, set[int]] = {}  # For each lane, those whose inputs reach its outputs.
        for lane in kernel.outputs["values"].channels:
            results = [grid[0, lane] for grid in kernel.outputs.values()]
            graph, variables = likeness(results)
            places = [kernel.problem.inputs.get(variable) for variable in variables]
            self.reads[lane] = {place.channel for place in places if place}
            inputs = [place and (place.name, place.row, place.channel - lane) for place in places]
            if (key := (graph, *inputs)) not in self._parts:
                feeds = [input or junk(variable.width) for input, variable in zip(inputs, variables, strict=True)]
                self._parts[key] = Evaluator(variables, inline(results)), feeds, []
            self._parts[key][-1].append(lane)
        self.lanewise = len(self._parts) == 1  # Whether all lanes do the same, each by itself.

    def __call__(self, inputs: Mapping[str, Sequence[Batch] | Batch]) -> dict[str, Batch]:
        """Each input is its rows. The last axis of a row is the lanes."""
        like = inputs["value"][0]

        def fetch(lanes: list[int], name: str, row: int, distance: int) -> Batch:
            whole = inputs[name][row]
            return whole if self.lanewise else np.broadcast_to(whole, like.shape)[..., np.add(lanes, distance)]

        outputs = {name: np.empty(like.shape, like.dtype) for name in self._names}
        for evaluator, feeds, lanes in self._parts.values():
            results = evaluator([fetch(lanes, *feed) if isinstance(feed, tuple) else feed for feed in feeds])
            for output, result in zip(outputs.values(), results, strict=True):
                output[..., slice(None) if self.lanewise else lanes] = result
        return outputs


class InnerKernel:
    """Raises UnsupportedError, with the reason, if it cannot be run."""

    def __init__(self, subject: Subject) -> None:
        self.chip, self.format = subject.chip, format_named(subject.format)
        forms = [_distinct_calls(form) for form in _forms(subject)]
        runs = [run for form in forms for run in form]
        machines = [run.machine for run in runs]
        self.features = {feature for machine in machines for feature in machine.features_used}
        _require(subject, self.features)
        window = runs[0].kernel.inputs["value"]
        self.rows, self.lanes = len(window.rows), len(window.channels)

        self.dst_tiles = machines[0].dst.rows // TILE_ROWS // (1 if subject.build.whole_dst else 2)
        self.footprint = max(_footprint(run, self.dst_tiles) for run in runs)
        self.movable = all(machine.movable for machine in machines)
        changed = {name for machine in machines for name in machine.changed()}
        self.leaks = sorted({name for machine in machines for name in machine.inherited} & changed)
        if any(program_of(run.subject).variable_states for run in runs):
            self.leaks.append("its C++ variables")

        distinct = {run.chunk: _Call(run) for run in forms[0]}
        self.lanewise = all(call.lanewise for call in distinct.values())
        self._calls: list[_Call] = []  # For each chunk.
        latest: dict[Hashable, _Call] = {}
        for chunk, launch in enumerate(_launches(subject)):
            latest[launch] = distinct.get(chunk) or latest[launch]
            self._calls.append(latest[launch])
        self.most_chunks = len(self._calls)

    def cycles(self, chunks: Number) -> Number:
        return self._calls[0].cycles + (chunks - 1) * self._calls[-1].cycles

    def lanes_read(self, lanes: set[int]) -> list[int]:
        """These, and all that reach them over any number of chunks."""
        read = {other for call in set(self._calls) for lane in lanes for other in call.reads[lane]}
        return sorted(lanes) if read <= lanes else self.lanes_read(lanes | read)

    def call(self, chunk: int, values: Batch, indices: Batch, before: Mapping[str, Batch]) -> dict[str, Batch]:
        """The outputs of one call, given those of the call before it."""
        carried = {_CARRIED[name]: [output] for name, output in before.items() if name in _CARRIED}
        return self._calls[chunk]({"value": values, "index": indices, **carried})


def inner_kernel(subject: Subject) -> InnerKernel:
    """Several jobs drive the same kernel, and running it on terms is most of their cost."""
    return _decoded_kernel(msgpack.encode(subject))


@lru_cache(_KERNELS_KEPT)
def _decoded_kernel(subject: bytes) -> InnerKernel:
    return InnerKernel(msgpack.decode(subject, type=Subject))


def _forms(subject: Subject) -> Iterator[Subject]:
    """Its words may differ with the half of Dst, and with what the vendor's compiler makes of its vector code."""
    for program in (subject.program, *program_of(subject).alternatives):
        yield replace(subject, program=program)
        if program and program.other_half:
            yield replace(subject, program=program, other_half=True)


def _launches(subject: Subject) -> list[Hashable]:
    launches = Launcher(subject).schedule()
    return launches if subject.spec and subject.spec.chunked else launches[:1]


def _distinct_calls(subject: Subject) -> list[Execution]:
    def call(machine: Machine, chunk: int) -> Execution:
        run, program = Execution(subject, machine, chunk), program_of(subject)
        if run.unsupported:
            words = [*program.init, *program.call(chunk)]
            _require(subject, needs(subject.chip, words, machine.dst.bits))  # Names all that is missing.
            raise UnsupportedError(run.unsupported)
        return run

    runs = list(islice(calls_alone(_launches(subject), entry_machine(subject), call), _MOST_DISTINCT_CALLS + 1))
    if len(runs) > _MOST_DISTINCT_CALLS:
        raise UnsupportedError(f"more than {_MOST_DISTINCT_CALLS} of its chunks differ in their words or their state")
    return runs


def _footprint(run: Execution, dst_tiles: int) -> int:
    """In tiles. Whether a load from beyond the math thread's part of Dst does harm is for `hazard-free` to say."""
    used = run.kernel.tiles | {row // TILE_ROWS for row, _ in run.written}
    visited = {min(row // TILE_ROWS, dst_tiles - 1) for row in run.machine.dst.visited}
    return 1 + max(used | visited)


def _require(subject: Subject, features: set[str]) -> None:
    if missing := sorted(features - set(subject.chip.features)):
        raise MissingFeatureError(f"it needs {' and '.join(map(repr, missing))}, which {subject.chip.name} lacks")
