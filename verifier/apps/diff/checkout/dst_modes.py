"""What a kernel's loads and stores take Dst to hold."""

from contextlib import suppress

from verifier.apps.diff.footprints import footprint
from verifier.base.errors import UnsupportedError
from verifier.checking.job import Subject

Modes = dict[str, list[tuple[int, int]]]  # The mode and address of each load, and of each store, in order.
CONFIGURED, BF16 = 0, 2
_DIRECTIONS = {"SFPLOAD": "load", "SFPLOADMACRO": "load", "SFPSTORE": "store"}


def dst_modes(entry: Subject) -> Modes:
    """From a run, since the mode of a store that a load macro schedules is in none of the words."""
    modes: Modes = {direction: [] for direction in _DIRECTIONS.values()}
    with suppress(UnsupportedError):  # The comparison reports it.
        run = footprint(entry)
        for step in (step for stage in (run.init, *run.calls) for step in stage.steps if step.mnemonic in _DIRECTIONS):
            modes[_DIRECTIONS[step.mnemonic]].append((step.fields["mode"], step.fields["address"]))
    return modes


def use_otherwise(old: Modes, new: Modes, mode: int) -> bool:
    """Whether some access may have that mode in only one version. Among mixed modes, any difference may mean so."""
    for direction in old:
        used = {each for each, _ in old[direction] + new[direction]}
        is_uniform = used == {mode} and old[direction] and new[direction]
        if mode in used and not is_uniform and old[direction] != new[direction]:
            return True
    return False
