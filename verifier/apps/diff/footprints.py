"""What one run of an entry finds in the chip, and leaves there."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from verifier.base import store
from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject
from verifier.frontend.compute.build import ComputeProgram
from verifier.terms import Term, variables
from verifier.terms.term import memo

if TYPE_CHECKING:
    from verifier.machine.machine import Machine
    from verifier.machine.records import Step

Registers = dict[str, tuple[Term, ...]]


class State(NamedTuple):
    registers: Registers
    settings: dict[str, Hashable]

    @property
    def whole(self) -> dict[str, Hashable]:
        return {**self.registers, **self.settings}


class Stage(NamedTuple):
    """The init, or one call."""

    steps: "list[Step]"
    settings: dict[str, Hashable]  # As it leaves them,
    after: State  # and as the launcher then does.
    scratch: set[str]  # The registers that we have chosen for lowered code.
    in_dst: set[Term]  # The variables that have got into Dst.


class Footprint(NamedTuple):
    before: State
    init: Stage
    calls: list[Stage]  # The distinct ones.
    inherited: set[str]  # What the calls take from `init` or from before it.


_known: dict[str, Footprint] = memo()


def footprint(entry: Subject) -> Footprint:
    """Raises UnsupportedError."""
    key = store.digest(msgspec.msgpack.encode(replace(entry, kernel="")))
    if key not in _known:
        _known[key] = _run(entry)
    return _known[key]


def footprints(old: Subject, new: Subject) -> tuple[Footprint, Footprint] | None:
    """None for a compute kernel, and for one that cannot be run. The comparison reports that."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return None
    try:
        return footprint(old), footprint(new)
    except UnsupportedError:
        return None


def _run(entry: Subject) -> Footprint:
    from verifier.checking.execution import with_faces  # A cached run needs none of the engine.
    from verifier.checking.launcher import Launcher, entry_machine

    launcher, machine = Launcher(with_faces(entry)), entry_machine(entry)
    machine.tries_idling = False
    before = _ended(machine).after
    launcher.prepare(machine, 0)
    init, calls = _ended(machine), []
    machine.forget_uses()
    for number in launcher.distinct_calls():
        launcher.call(machine, number)
        calls.append(_ended(machine))
    return Footprint(before, init, calls, set(machine.inherited))


def _ended(machine: "Machine") -> Stage:
    steps, settings = machine.steps, dict(machine.state.settings)
    machine.end_call()
    after = State(machine.data(), dict(machine.state.settings))
    return Stage(steps, settings, after, set(machine.state.scratch), set(variables(machine.dst.cells().values())))
