"""The instructions that compute settings in the scalar registers, and put them in place."""

import operator
from collections.abc import Callable

from verifier.machine.context import Meanings
from verifier.machine.units.issue import Issue
from verifier.machine.units.shapes import ALL, UNSET, Bits

INSTRUCTIONS = Meanings[Issue]()

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "ADDDMAREG": operator.add,
    "SUBDMAREG": operator.sub,
    "MULDMAREG": lambda a, b: (a & 0xFFFF) * (b & 0xFFFF),
}


@INSTRUCTIONS("NOP", "DMANOP", "GATESRCRST", "CLEARDVALID")
def pass_time(_: Issue) -> None:
    """GATESRCRST empties a cache that the model does without. The thread itself hands back banks."""


@INSTRUCTIONS("SETDMAREG")
def set_half(issue: Issue) -> None:
    issue.admit(from_signals=0)
    number, shift = issue["half"] // 2, 16 * (issue["half"] % 2)
    issue.set_scalar(number, Bits((issue["high"] << 14 | issue["low"]) << shift), 0xFFFF << shift)


@INSTRUCTIONS(*_ARITHMETIC)
def compute(issue: Issue) -> None:
    a, b = issue.scalar(issue["a"]), Bits(issue["b"]) if issue["immediate"] else issue.scalar(issue["b"])
    unset = (a.unset | b.unset) & (0xFFFF if issue.name == "MULDMAREG" else ALL)
    result = UNSET if unset else Bits(_ARITHMETIC[issue.name](a.value, b.value) & ALL)
    issue.set_scalar(issue["result"], result)


def copy_scalars(issue: Issue, register: int, count: int) -> None:
    """Four at once go between aligned groups."""
    for step in range(count):
        issue.configure((register & -count) + step, issue.scalar((issue["scalar"] & -count) + step))


@INSTRUCTIONS("WRCFG")
def write_configuration(issue: Issue) -> None:
    copy_scalars(issue, issue["register"], 4 if issue["wide"] else 1)


@INSTRUCTIONS("RMWCIB0", "RMWCIB1", "RMWCIB2", "RMWCIB3")
def change_byte(issue: Issue) -> None:
    shift = 8 * int(issue.name[-1])
    issue.configure(issue["register"], Bits(issue["value"] << shift), issue["mask"] << shift)
