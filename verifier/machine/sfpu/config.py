"""SFPCONFIG: the programmable constants, the lane configuration and the load-macro settings."""

import operator
from collections.abc import Sequence

from verifier.machine.operation import Instructions, Operation
from verifier.machine.schedule import MACRO_OPTIONS
from verifier.machine.sfpu.operands import INDEX_TRACKING, NO_TEMPLATE_WRITES
from verifier.machine.state import LANE_CONFIG, Vector, register
from verifier.terms import FALSE, Term, const

INSTRUCTIONS = Instructions()

DEFAULT_CONSTANTS = {11: 0xBF800000, 12: 0x3B000000, 13: 0xBF2CC4C7, 14: 0xBEB08FF9}
TEMPLATES = [f"macro template {number}" for number in range(4)]
SEQUENCES = [f"macro sequence {number}" for number in range(4)]
MACRO_SETTINGS = [*TEMPLATES, *SEQUENCES, MACRO_OPTIONS]  # In the order of their destination numbers.
_COMBINE = {2: operator.or_, 4: operator.and_, 6: operator.xor}
_RANDOM, _LANE_CONFIG = 9, 15


def read_back(op: Operation, source: int) -> Vector:
    """What SFPMOV reads in place of a register."""
    if source == _RANDOM:
        return op.arbitrary("random")
    if source == _LANE_CONFIG:
        return tuple([const(bits, 32) for bits in op.setting(LANE_CONFIG)])
    return op.broadcast(op.needed(MACRO_SETTINGS[source]) if source < len(MACRO_SETTINGS) else 0)


@INSTRUCTIONS("SFPCONFIG")
def configure(op: Operation) -> None:
    """The first row of lanes decides for all four."""
    if op.scheduled:
        raise op.unsupported("a load macro schedules SFPCONFIG, which is not modelled")
    op.sets_up = True
    target, rows = op["vd"], op.chip.lanes // 8
    if op.mode & 1 and target >= len(TEMPLATES):
        values = op.broadcast(DEFAULT_CONSTANTS.get(target, op["imm"]))[:8]
    else:
        values = op.read(0, watched=False)[:8]
    columns = [FALSE if op.mode & 8 and not op["imm"] >> 2 * at & 1 else on for at, on in enumerate(op.flagged()[:8])]
    if target in DEFAULT_CONSTANTS:
        op.write_vector(register(target), values * rows, tuple(columns) * rows)
    elif target == _LANE_CONFIG:
        _configure_lanes(op, _known(op, columns), _known(op, [value.bits(17, 0) for value in values]))
    elif target < len(MACRO_SETTINGS):
        name = MACRO_SETTINGS[target]
        values = tuple([value.bits(11, 0) for value in values]) if name == MACRO_OPTIONS else values
        _configure_macro(op, name, _known(op, columns), _known(op, values))
    else:
        op.undefined(f"destination {target}")


def _known(op: Operation, terms: Sequence[Term]) -> list[int]:
    values = [term.value for term in terms if term.value is not None]
    if len(values) < len(terms):
        raise op.unsupported("SFPCONFIG writes a setting that depends on data, which is not modelled")
    return values


def _configure_lanes(op: Operation, columns: list[int], values: list[int]) -> None:
    combine = _COMBINE.get(op.mode & 6)
    old = op.setting(LANE_CONFIG) if combine or not all(columns) else op.state.settings[LANE_CONFIG]
    kept = ~0xFFFF if op.mode & 1 else 0  # An immediate does not reach the highest bits.
    new = [
        (combine(before, value) if combine else value) | before & kept if chosen else before
        for before, value, chosen in zip(old[:8], values, columns, strict=True)
    ]
    if any(bits & INDEX_TRACKING for bits in new):
        op.require("index_tracking")
    op.settings[LANE_CONFIG] = tuple(new) * (op.chip.lanes // 8)
    if any((before ^ after) & NO_TEMPLATE_WRITES for before, after in zip(old[:8], new, strict=True)):
        op.forbids_next = lambda other: "it may or may not become a template" if names_template(other) else ""


def _configure_macro(op: Operation, name: str, columns: list[int], values: list[int]) -> None:
    if not all(columns) or len(set(values)) > 1:
        raise op.unsupported("SFPCONFIG gives lanes different load-macro settings, which is not modelled")
    combine = _COMBINE.get(op.mode & 6) if name == MACRO_OPTIONS else None
    op.settings[name] = combine(op.needed(name), values[0]) if combine else values[0]
    if name in TEMPLATES:
        op.forbids_next = lambda other: "either may end up in the template" if names_template(other) else ""
    elif op.settings[name] != op.state.settings.get(name):
        op.forbids_next = lambda other: "it may see the old setting" if other.starts_macro else ""


def names_template(op: Operation) -> bool:
    """Whether the destination is 12 to 15, which normally makes the instruction a load macro's template."""
    return not op.scheduled and op.name not in ("SFPCONFIG", "SFPLOADMACRO") and op.fields.get("vd", 0) % 16 >= 12
