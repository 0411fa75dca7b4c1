"""What a kernel's loads and stores take Dst to hold."""

from contextlib import suppress

from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject

Modes = dict[str, list[tuple[int, int]]]  # The mode and address of each load, and of each store, in order.
CONFIGURED, BF16 = 0, 2
_DIRECTIONS = {"SFPLOAD": "load", "SFPLOADMACRO": "load", "SFPSTORE": "store"}


def dst_modes(entry: Subject) -> Modes:
    """From a run, since the mode of a store that a load macro schedules is in none of the words."""
    from verifier.checking.execution import with_faces  # A cached run needs none of the engine.
    from verifier.checking.launcher import Launcher, entry_machine

    modes: Modes = {direction: [] for direction in _DIRECTIONS.values()}
    with suppress(UnsupportedError):  # The comparison reports it.
        launcher, machine = Launcher(with_faces(entry)), entry_machine(entry)
        launcher.prepare(machine, 0)
        for number in launcher.distinct_calls():
            launcher.call(machine, number)
            for step in (step for step in machine.steps if step.mnemonic in _DIRECTIONS):
                modes[_DIRECTIONS[step.mnemonic]].append((step.fields["mode"], step.fields["address"]))
            machine.end_call()
    return modes


def use_otherwise(old: Modes, new: Modes, mode: int) -> bool:
    """Whether some access may have that mode in only one version. Among mixed modes, any difference may mean so."""
    for direction in old:
        used = {each for each, _ in old[direction] + new[direction]}
        is_uniform = used == {mode} and old[direction] and new[direction]
        if mode in used and not is_uniform and old[direction] != new[direction]:
            return True
    return False
