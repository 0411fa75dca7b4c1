"""What a kernel's loads and stores take Dst to hold."""

from collections import Counter
from contextlib import suppress

from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject

Modes = dict[str, Counter[int]]  # How many loads, and how many stores, have each mode.
CONFIGURED, BF16 = 0, 2
_DIRECTIONS = {"SFPLOAD": "load", "SFPLOADMACRO": "load", "SFPSTORE": "store"}


def dst_modes(entry: Subject) -> Modes:
    """From a run, since the mode of a store that a load macro schedules is in none of the words."""
    from verifier.checking.execution import with_faces  # A cached run needs none of the engine.
    from verifier.checking.launcher import Launcher, entry_machine

    modes: Modes = {direction: Counter() for direction in _DIRECTIONS.values()}
    with suppress(UnsupportedError):  # The comparison reports it.
        launcher, machine = Launcher(with_faces(entry)), entry_machine(entry)
        launcher.prepare(machine, 0)
        for number in launcher.distinct_calls():
            launcher.call(machine, number)
            for step in (step for step in machine.steps if step.mnemonic in _DIRECTIONS):
                modes[_DIRECTIONS[step.mnemonic]][step.mode] += 1
            machine.end_call()
    return modes


def use_otherwise(old: Modes, new: Modes, mode: int) -> bool:
    """Whether some access may have that mode in only one version. Among mixed modes, any other count may mean so."""
    pairs = ((old[direction], new[direction]) for direction in old)
    return any(
        mode in {*ours, *theirs} and ours != theirs and not {*ours} == {*theirs} == {mode} for ours, theirs in pairs
    )
