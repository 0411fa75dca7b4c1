"""What a kernel's loads and stores take Dst to hold."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from verifier.apps.building import differ
from verifier.apps.diff.accounting import PROPERTY, TwoFiles
from verifier.apps.diff.footprints import footprint
from verifier.apps.diff.reach import files_of
from verifier.base.errors import UnsupportedError
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.frontend.compute.build import ComputeProgram

Modes = dict[str, list[tuple[int, int]]]  # The mode and address of each load, and of each store, in order.
CONFIGURED, BF16 = 0, 2
_DIRECTIONS = {"SFPLOAD": "load", "SFPLOADMACRO": "load", "SFPSTORE": "store"}
_NAMES_BF16 = (
    "a load or store now names bf16, where the old version follows the format of Dst and so also takes Float16. "
    'If no caller has that format, waive the file: [diff] waive = ["PATH"], or --waive for two files'
)


def dst_modes(entry: Subject) -> Modes:
    """From a run, since the mode of a store that a load macro schedules is in none of the words."""
    modes: Modes = {direction: [] for direction in _DIRECTIONS.values()}
    with suppress(UnsupportedError):  # The comparison reports it.
        run = footprint(entry)
        for step in (step for stage in (run.init, *run.calls) for step in stage.steps if step.mnemonic in _DIRECTIONS):
            modes[_DIRECTIONS[step.mnemonic]].append((step.fields["mode"], step.fields["address"]))
    return modes


def newly_named_formats(compared: Iterable[tuple[Subject, Subject]], files: Iterable[TwoFiles]) -> Iterator[Result]:
    """No format of ours is Float16, where a mode that follows the configuration and one that names bf16 part."""
    edited = {new for _, new in files}  # But for those that are waived.
    for old, new in (pair for pair in compared if not edited.isdisjoint(files_of(pair[1]))):
        is_run = old.program and new.program and not isinstance(new.program, ComputeProgram)
        if is_run and new.format == "bf16" and differ(old, new) and _newly_names_bf16(dst_modes(old), dst_modes(new)):
            job = Job(kernel=new.kernel, chip=new.chip.name, format=new.format)
            yield job.result(PROPERTY, "unknown", reason=_NAMES_BF16)


def _newly_names_bf16(old: Modes, new: Modes) -> bool:
    before, after = ({(way, *access) for way in own for access in own[way]} for own in (old, new))
    return any(mode == CONFIGURED for _, mode, _ in before) and any(mode == BF16 for _, mode, _ in after - before)


def use_otherwise(old: Modes, new: Modes, mode: int) -> bool:
    """Whether some access may have that mode in only one version. Among mixed modes, any difference may mean so."""
    for direction in old:
        used = {each for each, _ in old[direction] + new[direction]}
        is_uniform = used == {mode} and old[direction] and new[direction]
        if mode in used and not is_uniform and old[direction] != new[direction]:
            return True
    return False
