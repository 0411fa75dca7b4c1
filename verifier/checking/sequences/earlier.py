"""Every state that a kernel can leave behind."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from verifier.base.program import Word
from verifier.checking.induction import carry_over, distinct_calls, identity
from verifier.checking.job import Subject
from verifier.checking.sequences.calls import FORGOTTEN, machine_for, repeated
from verifier.machine.machine import Machine


class Origin(NamedTuple):
    """What last wrote one part of the state."""

    kernel: str
    calls: int  # How often the kernel had been called by then.
    word: Word


class Leftovers(NamedTuple):
    machine: Machine
    origins: dict[str, Origin]

    def likeness(self) -> Hashable:
        return identity({"": self.machine})


def leftovers(subject: Subject, entry: Leftovers, prefix: str) -> Iterator[Leftovers]:
    """After its `init` and any number of calls, on any Dst. The first state is exact."""
    program = repeated(subject)

    def call(before: Leftovers, chunk: int) -> tuple[Leftovers, Leftovers]:
        machine = machine_for(subject, before.machine.state, chunk, prefix)
        for stream in [program.call(chunk)] if chunk else [program.init, program.call(0)]:
            machine.run(stream)
            machine.launch()
        settings = machine.state.settings
        writers = {name: step.word for step in machine.steps for name in (*step.writes, *step.settings)}
        # A replay slot holds the word that was recorded in it.
        writers |= {name: word for name in machine.changed() if isinstance(word := settings.get(name), Word)}
        origins = before.origins | {name: Origin(subject.kernel, chunk + 1, word) for name, word in writers.items()}
        general = carry_over({"": machine}, {"": entry.machine}, FORGOTTEN + prefix)[""]
        return Leftovers(machine, origins), Leftovers(general, origins)

    return distinct_calls(program.schedule, entry, call, Leftovers.likeness)
