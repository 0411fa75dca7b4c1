"""Each thread's counters: those that address L1 and Dst for the unpackers and packers, and the matrix unit's."""

from collections.abc import Callable

from verifier.machine import addressing
from verifier.machine.context import Meanings
from verifier.machine.units.issue import Issue
from verifier.machine.units.shapes import NAMES, ROWS, A, B, chosen

INSTRUCTIONS = Meanings[Issue]()

PACKER = 2  # After the two unpackers.
X, Y, Z, W = range(4)
_SPANS = (1 << 18, 1 << 13, 1 << 8, 1 << 8)
_USERS = ("unpacker 0", "unpacker 1", "packer")
_OTHER_THREAD = 16  # From this bit on, SETADC's value names another thread.
FIDELITY, PHASES = "fidelity phase", 4
_CLEARS_FIDELITY = 8
_PACKER_MODIFIERS = 4
# For each user, its two channels; for each channel, its four counters.
ADDRESS_COUNTERS = [
    [[f"{user} {axis} of channel {channel}" for axis in "XYZW"] for channel in (0, 1)] for user in _USERS
]
SOURCE_COUNTERS = [f"{name} counter" for name in NAMES]


def saved(name: str) -> str:
    return f"saved {name}"


def _set(issue: Issue, name: str, value: int) -> None:
    issue.settings[name] = issue.settings[saved(name)] = value


def _step(issue: Issue, name: str, by: int, span: int, *, from_saved: int = 0, clear: int = 0) -> None:
    """A counter that is unset stays so, and matters only if something reads it."""
    if clear:
        _set(issue, name, 0)
    elif by or from_saved:
        base = issue.setting(saved(name) if from_saved else name)
        issue.settings[name] = None if base is None else (base + by) % span
        if from_saved:
            issue.settings[saved(name)] = issue.settings[name]


def offset(issue: Issue, user: int, channel: int, stride_of: Callable[[str], int]) -> int:
    """Y, Z and W, each times its stride. Where either factor is 0, the other may be unset."""
    counters = zip("yzw", ADDRESS_COUNTERS[user][channel][Y:], strict=True)
    strides = [(counter, stride_of(axis)) for axis, counter in counters if issue.setting(counter) != 0]
    return sum(issue.needed(counter) * stride for counter, stride in strides if stride)


def span_of_x(issue: Issue, user: int) -> tuple[int, int]:
    """The first element to move, and how many."""
    first, last = (issue.needed(channel[X]) for channel in ADDRESS_COUNTERS[user])
    if last < first:
        raise issue.refuse(f"with an X that runs from {first} down to {last}")
    return first, last - first + 1


def step_unpacker(issue: Issue, unpacker: int) -> None:
    for channel, counters in enumerate(ADDRESS_COUNTERS[unpacker]):
        steps = issue["steps"] >> 4 * channel
        _step(issue, counters[Z], steps & 3, _SPANS[Z])
        _step(issue, counters[Y], steps >> 2 & 3, _SPANS[Y])


def step_packer(issue: Issue) -> None:
    issue.admit(modifier=tuple(range(_PACKER_MODIFIERS)))
    steps = issue.own_field("packer_steps", issue["modifier"])
    for channel, counters in enumerate(ADDRESS_COUNTERS[PACKER]):
        y, z = steps >> 6 * channel, steps >> 12 + 2 * channel
        _step(issue, counters[Y], y & 0xF, _SPANS[Y], from_saved=y & 0x10, clear=y & 0x20)
        _step(issue, counters[Z], z & 1, _SPANS[Z], clear=z & 2)


def _chosen_users(issue: Issue) -> list[list[list[str]]]:
    return [channels for user, channels in enumerate(ADDRESS_COUNTERS) if issue["counters"] >> user & 1]


@INSTRUCTIONS("SETADC")
def set_one(issue: Issue) -> None:
    if issue["value"] >> _OTHER_THREAD:
        raise issue.refuse("for another thread's counters")
    for channels in _chosen_users(issue):
        _set(issue, channels[issue["channel"]][issue["dimension"]], issue["value"] % _SPANS[issue["dimension"]])


@INSTRUCTIONS("SETADCXX")
def set_span(issue: Issue) -> None:
    for channels in _chosen_users(issue):
        _set(issue, channels[0][X], issue["first"])
        _set(issue, channels[1][X], issue.narrow("last", 10))


@INSTRUCTIONS("SETADCXY", "SETADCZW", "INCADCXY", "INCADCZW", "ADDRCRXY", "ADDRCRZW")
def change_four(issue: Issue) -> None:
    """Two counters of each channel. An increment has no mask."""
    axes = (X, Y) if issue.name.endswith("XY") else (Z, W)
    for channels in _chosen_users(issue):
        for position, (counters, axis) in enumerate((counters, axis) for counters in channels for axis in axes):
            value = issue["values"] >> 3 * position & 7
            if not issue.fields.get("mask", -1) >> position & 1:
                continue
            if issue.name.startswith("SET"):
                _set(issue, counters[axis], value)
            else:
                _step(issue, counters[axis], value, _SPANS[axis], from_saved=issue.name.startswith("ADD"))


def apply_modifier(issue: Issue, *, steps_fidelity: bool = True) -> None:
    number = addressing.modifier_number(issue)
    if number >= issue.chip.modifiers:
        raise issue.refuse(f"with the operand modifier = {issue['modifier']}")
    issue.own_field("bias_step", number)
    addressing.apply_modifier(issue)
    for source, counter in enumerate(SOURCE_COUNTERS):
        steps = issue.own_field("source_steps", number) >> 8 * source
        _step(issue, counter, steps & 0x3F, ROWS, from_saved=steps & 0x40, clear=steps & 0x80)
    if steps_fidelity:
        steps = issue.own_field("fidelity_step", number)
        _step(issue, FIDELITY, steps & 3, PHASES, clear=steps & 4)


@INSTRUCTIONS("SETRWC")
def set_matrix_counters(issue: Issue) -> None:
    addressing.set_counter(issue)
    for source in chosen(issue["mask"]):
        counter, value = SOURCE_COUNTERS[source], issue["ab"[source]]
        if issue["saved"] >> source & 1:
            _step(issue, counter, value, ROWS, from_saved=True)
        else:
            _set(issue, counter, value)
    _step(issue, FIDELITY, 0, PHASES, clear=issue["mask"] & _CLEARS_FIDELITY)


@INSTRUCTIONS("INCRWC")
def step_matrix_counters(issue: Issue) -> None:
    addressing.step_counter(issue)
    for source in (A, B):
        _step(issue, SOURCE_COUNTERS[source], issue["ab"[source]], ROWS, from_saved=issue["saved"] >> source & 1)
