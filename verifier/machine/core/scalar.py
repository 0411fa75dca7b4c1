"""The scalar unit and the configuration unit: they compute settings, and put them in place."""

import operator
from collections.abc import Callable

from verifier.machine import addressing
from verifier.machine.core.issue import Instructions, Issue
from verifier.machine.core.registers import ALL, UNSET, Bits, field_name

INSTRUCTIONS = Instructions()

_REGISTER_WINDOW = 0xFFB00000  # Where STOREREG's addresses start.
_OWN_SCRATCH = 3
_DST_ADDRESSING = ("dst_offset", "dst_step", "bias_step", "modifier_bank")
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "ADDDMAREG": operator.add,
    "SUBDMAREG": operator.sub,
    "MULDMAREG": lambda a, b: (a & 0xFFFF) * (b & 0xFFFF),
}
_COMBINATIONS = (operator.or_, operator.and_, operator.xor, operator.add)


def _scalar(issue: Issue, number: int) -> Bits:
    if number >= len(issue.thread.scalars):
        raise issue.refuse(f"for scalar register {number}")
    bits: Bits = issue.thread.scalars[number].read(issue.moment)
    return bits


def _known(issue: Issue, bits: Bits, what: str) -> int:
    return issue.report_unset(what) if bits.unset else bits.value


@INSTRUCTIONS("NOP", "DMANOP")
def pass_time(_: Issue) -> None:
    """Only the next instruction notices these."""


@INSTRUCTIONS("SETDMAREG")
def set_half(issue: Issue) -> None:
    issue.admit(from_signals=0)
    register, shift = issue.thread.scalars[issue["half"] // 2], 16 * (issue["half"] % 2)
    new = Bits((issue["high"] << 14 | issue["low"]) << shift)
    register.write(issue.moment, register.value.merged(new, 0xFFFF << shift))


@INSTRUCTIONS(*_ARITHMETIC)
def compute(issue: Issue) -> None:
    a, b = _scalar(issue, issue["a"]), Bits(issue["b"]) if issue["immediate"] else _scalar(issue, issue["b"])
    unset = (a.unset | b.unset) & (0xFFFF if issue.name == "MULDMAREG" else ALL)
    result = UNSET if unset else Bits(_ARITHMETIC[issue.name](a.value, b.value) & ALL)
    issue.thread.scalars[issue["result"]].write(issue.moment, result)


@INSTRUCTIONS("STOREREG")
def store_register(issue: Issue) -> None:
    value = _known(issue, _scalar(issue, issue["scalar"]), f"scalar register {issue['scalar']}")
    issue.shared.count(issue.moment, _REGISTER_WINDOW + 4 * issue["word"], value)


def _configure(issue: Issue, register: int, new: Bits, mask: int = ALL) -> None:
    issue.shared.configure(issue.moment, issue.thread.configuration_bank, register, new, mask)


def _copy_scalars(issue: Issue, register: int, count: int) -> None:
    """Four at once go between aligned groups."""
    for step in range(count):
        _configure(issue, (register & -count) + step, _scalar(issue, (issue["scalar"] & -count) + step))


@INSTRUCTIONS("WRCFG")
def write_configuration(issue: Issue) -> None:
    _copy_scalars(issue, issue["register"], 4 if issue["wide"] else 1)


@INSTRUCTIONS("REG2FLOP")
def write_near_configuration(issue: Issue) -> None:
    register = issue.description.first_thcon_register + issue["register"]
    if register >= issue.description.first_global_register:
        raise issue.refuse(f"for configuration register {register}")
    _copy_scalars(issue, register, 1 if issue["size"] else 4)


def _configuration(issue: Issue) -> Bits:
    return issue.shared.configuration.read(issue.moment, issue.thread.configuration_bank, issue["register"])


@INSTRUCTIONS("RDCFG")
def read_configuration(issue: Issue) -> None:
    issue.thread.scalars[issue["scalar"]].write(issue.moment, _configuration(issue))


@INSTRUCTIONS("RMWCIB0", "RMWCIB1", "RMWCIB2", "RMWCIB3")
def change_byte(issue: Issue) -> None:
    shift = 8 * int(issue.name[-1])
    _configure(issue, issue["register"], Bits(issue["value"] << shift), issue["mask"] << shift)


@INSTRUCTIONS("CFGSHIFTMASK")
def combine_with_scratch(issue: Issue) -> None:
    """The last four operations negate the scratch value first."""

    def rotated(bits: int) -> int:
        return (bits >> issue["rotation"] | bits << 32 - issue["rotation"]) & ALL

    mask = (2 << issue["width"]) - 1
    scratch = issue.field("scratch", issue.thread.number if issue["scratch"] == _OWN_SCRATCH else issue["scratch"])
    operand, combination = rotated(scratch & mask), _COMBINATIONS[issue["operation"] % 4]
    if issue["operation"] >= len(_COMBINATIONS):
        operand = -operand if combination is operator.add else ~operand
    old = _known(issue, _configuration(issue), f"configuration register {issue['register']}")
    _configure(
        issue, issue["register"], Bits(combination(old if issue["keep"] else old & ~rotated(mask), operand) & ALL)
    )


@INSTRUCTIONS("SETC16")
def set_own_configuration(issue: Issue) -> None:
    layout, register = issue.description.thread_layout, issue["register"]
    if stray := layout.undescribed(register, issue["value"]):
        raise issue.unsupported(f"SETC16 sets bits {stray:#x} of thread register {register}, which are not modelled")
    for instance, field in layout.within.get(register, ()):
        issue.settings[field_name(instance)] = field.of(issue["value"])
        if instance[0] in _DST_ADDRESSING:
            addressing.configure(issue)
