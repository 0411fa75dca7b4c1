"""The other instructions that read and write the registers of a whole core."""

import operator

from verifier.machine import addressing
from verifier.machine.context import Meanings
from verifier.machine.core.registers import field_name
from verifier.machine.core.thread_issue import ThreadIssue
from verifier.machine.units.scalar import copy_scalars
from verifier.machine.units.shapes import ALL, Bits

INSTRUCTIONS = Meanings[ThreadIssue]()

_REGISTER_WINDOW = 0xFFB00000  # Where STOREREG's addresses start.
_OWN_SCRATCH = 3
_DST_ADDRESSING = ("dst_offset", "dst_step", "bias_step", "modifier_bank")
_COMBINATIONS = (operator.or_, operator.and_, operator.xor, operator.add)


def _known(issue: ThreadIssue, bits: Bits, what: str) -> int:
    return issue.report_unset(what) if bits.unset else bits.value


@INSTRUCTIONS("STOREREG")
def store_register(issue: ThreadIssue) -> None:
    value = _known(issue, issue.scalar(issue["scalar"]), f"scalar register {issue['scalar']}")
    issue.shared.count(issue.moment, _REGISTER_WINDOW + 4 * issue["word"], value)


@INSTRUCTIONS("REG2FLOP")
def write_near_configuration(issue: ThreadIssue) -> None:
    register = issue.description.first_thcon_register + issue["register"]
    if register >= issue.description.first_global_register:
        raise issue.refuse(f"for configuration register {register}")
    copy_scalars(issue, register, 1 if issue["size"] else 4)


def _configuration(issue: ThreadIssue) -> Bits:
    return issue.shared.configuration.read(issue.moment, issue.thread.configuration_bank, issue["register"])


@INSTRUCTIONS("RDCFG")
def read_configuration(issue: ThreadIssue) -> None:
    issue.set_scalar(issue["scalar"], _configuration(issue))


@INSTRUCTIONS("CFGSHIFTMASK")
def combine_with_scratch(issue: ThreadIssue) -> None:
    """The last four operations negate the scratch value first."""

    def rotated(bits: int) -> int:
        return (bits >> issue["rotation"] | bits << 32 - issue["rotation"]) & ALL

    mask = (2 << issue["width"]) - 1
    scratch = issue.field("scratch", issue.thread.number if issue["scratch"] == _OWN_SCRATCH else issue["scratch"])
    operand, combination = rotated(scratch & mask), _COMBINATIONS[issue["operation"] % 4]
    if issue["operation"] >= len(_COMBINATIONS):
        operand = -operand if combination is operator.add else ~operand
    old = _known(issue, _configuration(issue), f"configuration register {issue['register']}")
    kept = old if issue["keep"] else old & ~rotated(mask)
    issue.configure(issue["register"], Bits(combination(kept, operand) & ALL))


@INSTRUCTIONS("SETC16")
def set_own_configuration(issue: ThreadIssue) -> None:
    layout, register = issue.description.thread_layout, issue["register"]
    if stray := layout.undescribed(register, issue["value"]):
        raise issue.unsupported(f"SETC16 sets bits {stray:#x} of thread register {register}, which are not modelled")
    for instance, field in layout.within.get(register, ()):
        issue.settings[field_name(instance)] = field.of(issue["value"])
        if instance[0] in _DST_ADDRESSING:
            addressing.configure(issue)
