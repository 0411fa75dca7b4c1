"""What the earlier and the later kernel of a sequence have in common: each is called many times."""

from msgspec.structs import replace

from verifier.base.errors import UnsupportedError
from verifier.base.program import Program
from verifier.checking.execution import entry_machine, program_of
from verifier.checking.job import Subject
from verifier.machine.machine import Machine
from verifier.machine.state import State

FORGOTTEN = "(forgotten) "  # In the name of a variable that stands for more values than can really occur.


def repeated(subject: Subject) -> Program:
    """The kernel's program. A call that does not depend on `chunk` is made again and again."""
    if subject.unsupported:
        raise UnsupportedError(subject.unsupported)
    program = program_of(subject)
    return replace(program, schedule=program.streams(subject.build.repeats))


def machine_for(subject: Subject, state: State, chunk: int, prefix: str = "") -> Machine:
    """Ready for one call. Only the state is old: its Dst, hazards, steps and random numbers are new."""
    machine = entry_machine(subject, prefix)
    machine.state = state.fork()
    machine.state.restart_draws(prefix)
    if chunk == 0:
        machine.next_kernel()
    else:
        machine.state.begin({})
    return machine
