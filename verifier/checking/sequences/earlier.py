"""Every state that a kernel can leave behind."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from verifier.base.program import Word
from verifier.checking.induction import carry_over, distinct_calls, identity
from verifier.checking.job import Subject
from verifier.checking.launcher import Launcher, entry_machine
from verifier.machine.machine import Machine
from verifier.machine.state import State


class Writer(NamedTuple):
    """What last wrote one part of the state."""

    kernel: str
    calls: int  # How often the kernel had been called by then.
    word: Word


class Leftovers(NamedTuple):
    machine: Machine
    writers: dict[str, Writer]

    def likeness(self) -> Hashable:
        return identity({"": self.machine})


def machine_for(subject: Subject, state: State, prefix: str = "") -> Machine:
    """Ready for one call. Only the state is old: its Dst, hazards, steps and random numbers are new."""
    machine = entry_machine(subject, prefix)
    machine.state = state.fork()
    machine.state.restart_draws(prefix)
    machine.state.begin({})
    return machine


def leftovers(subject: Subject, entry: Leftovers, prefix: str) -> Iterator[Leftovers]:
    """After its `init` and any number of calls, on any Dst. The first state is exact."""
    launcher = Launcher(subject)

    def call(before: Leftovers, chunk: int) -> tuple[Leftovers, Leftovers]:
        machine = machine_for(subject, before.machine.state, prefix)
        launcher.prepare(machine, chunk)
        launcher.call(machine, chunk)
        settings = machine.state.settings
        words = {name: step.word for step in machine.steps for name in (*step.writes, *step.settings)}
        # A replay slot holds the word that was recorded in it.
        words |= {name: word for name in machine.changed() if isinstance(word := settings.get(name), Word)}
        writers = before.writers | {name: Writer(subject.kernel, chunk + 1, word) for name, word in words.items()}
        general = carry_over({"": machine}, {"": entry.machine}, f"later {prefix}")[""]
        machine.end_call()
        return Leftovers(machine, writers), Leftovers(general, writers)

    return distinct_calls(launcher.schedule(), entry, call, Leftovers.likeness)
