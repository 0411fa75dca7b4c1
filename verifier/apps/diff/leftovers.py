"""Constants and settings that a kernel puts into the chip, where a branch that no entry takes may read them."""

from collections.abc import Hashable

from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject
from verifier.frontend.compute.build import ComputeProgram


def sets_up_otherwise(old: Subject, new: Subject) -> bool:
    """Whether the new version leaves out, or changes, something that the old one has set up."""
    if not (old.program and new.program) or isinstance(new.program, ComputeProgram):
        return False
    try:
        return not _set_up(old) <= _set_up(new)
    except UnsupportedError:  # The comparison reports it.
        return False


def _set_up(subject: Subject) -> set[Hashable]:
    from verifier.checking.launcher import Launcher, entry_machine  # A cached run needs none of the engine.

    launcher, machine = Launcher(subject), entry_machine(subject)

    def constants() -> dict[str, Hashable]:
        vectors = {name: tuple(term.value for term in terms) for name, terms in machine.data().items()}
        return {name: values for name, values in vectors.items() if None not in values}

    launcher.prepare(machine, 0)
    after_init = constants()
    launcher.call(machine, 0)
    is_lowered = any(step.word.lowered for step in machine.steps)
    machine.end_call()
    after_call = constants()
    if is_lowered:  # The choice of registers is then ours, and C++ names what they hold.
        after_call = {name: values for name, values in after_call.items() if name not in machine.state.scratch}
    return {("init", *each) for each in after_init.items()} | {*after_call.items(), *machine.state.settings.items()}
