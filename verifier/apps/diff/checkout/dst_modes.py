"""What a kernel's loads and stores take Dst to hold."""

from contextlib import suppress
from typing import NamedTuple

from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject

_ACCESSES = "SFPLOAD", "SFPLOADMACRO", "SFPSTORE"
_CONFIGURED_MODE, _BF16_MODE = 0, 2


class DstModes(NamedTuple):
    names_bf16: bool  # Other accesses follow the configured format, or say that they mean another.
    configured: set[bool]  # For each access that follows the configured format, whether it is a store.


def dst_modes(entry: Subject) -> DstModes:
    """From a run, since the mode of a store that a load macro schedules is in none of the words."""
    from verifier.checking.execution import with_faces  # A cached run needs none of the engine.
    from verifier.checking.launcher import Launcher, entry_machine

    accesses: set[tuple[bool, int]] = set()
    with suppress(UnsupportedError):  # The comparison reports it.
        launcher, machine = Launcher(with_faces(entry)), entry_machine(entry)
        launcher.prepare(machine, 0)
        schedule = launcher.schedule()
        for number in sorted(map(schedule.index, set(schedule))):
            launcher.call(machine, number)
            accesses |= {
                (step.mnemonic == "SFPSTORE", step.mode) for step in machine.steps if step.mnemonic in _ACCESSES
            }
            machine.end_call()
    configured = {is_store for is_store, mode in accesses if mode == _CONFIGURED_MODE}
    return DstModes(any(mode == _BF16_MODE for _, mode in accesses), configured)
