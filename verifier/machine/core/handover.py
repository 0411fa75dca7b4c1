"""How the banks of SrcA and SrcB change hands, and which instructions wait for that."""

from typing import NamedTuple

from verifier.chip.decode import Instruction
from verifier.machine.core.backend import Backend
from verifier.machine.core.sources import Bank
from verifier.machine.core.thread_issue import ThreadIssue
from verifier.machine.units.shapes import A, B, chosen

FILLS, IDLES, FILLS_LOWEST, GIVES = 1, 2, 5, 7  # The modes of UNPACR_NOP.
_BOTH = (A, B)
# The sources that each instruction of the matrix unit waits for at the gate.
_READS: dict[str, tuple[int, ...]] = {"MOVA2D": (A,), "MOVB2D": (B,), "MOVB2A": (B,), "TRNSPSRCB": (B,)}
_READS |= dict.fromkeys(("MVMUL", "GAPOOL", "GMPOOL", "ELWADD", "ELWSUB", "ELWMUL"), _BOTH)
_UNREAD_BANK = (
    "a bank that is handed back unread, together with one that was read, has arrived by then: "
    "the vendor's tile copy relies on this, and no wait ensures it"
)


class Needs(NamedTuple):
    """The banks that an instruction wants to be on one side."""

    awaited: list[Bank]
    expected: list[Bank]  # It goes on without these, and then does harm.
    given: bool


def side_job(operands: dict[str, int]) -> tuple[int | None, bool]:
    """The bits with which an UNPACR_NOP fills its bank, if it does, and whether it gives the bank away."""
    mode = operands["mode"]
    lowest = mode == FILLS_LOWEST or operands.get("filling")
    filling = (-1 if lowest else 0) if mode in (FILLS, FILLS_LOWEST) else None
    return filling, mode == GIVES or bool(operands.get("give"))


def needs(backend: Backend, instruction: Instruction) -> Needs | None:
    name, _, operands = instruction
    sources = backend.sources
    if name in backend.description.unmodelled:
        return None
    if name in _READS or operands.get("release"):
        awaited, released = _READS.get(name, ()), chosen(operands.get("release", 0))
        return Needs(
            [sources[each].matrix_bank for each in awaited], [sources[each].matrix_bank for each in released], True
        )
    if name == "SETDVALID":
        return Needs([], [sources[each].unpacker_bank for each in chosen(operands["sources"])], False)
    if "unpacker" not in operands:
        return None
    own = sources[operands["unpacker"]].unpacker_bank
    if name == "UNPACR":
        return Needs([own], [], False)
    filling, gives = side_job(operands)
    awaited_bank = own if operands["own_bank"] else sources[operands["unpacker"]].matrix_bank
    return Needs([] if filling is None else [awaited_bank], [own] if gives else [], False)


def enter_unpacker(issue: ThreadIssue, *awaited: Bank) -> None:
    """An unpacker waits for its bank by itself, so the thread learns nothing from that."""
    unit = f"unpacker {issue['unpacker']}"
    for bank in awaited:
        issue.thread.timelines[unit].follow(bank.handed)
    issue.enter(unit)


def _hand_over(issue: ThreadIssue, bank: Bank, *, given: bool) -> None:
    if bank.is_given == given:
        owner = "the matrix unit" if given else "the unpacker"
        issue.hazard("bank-owner", f"{issue.name} hands {bank.name} to {owner}, which has it already")
    issue.shared.races.require(bank.name, [bank.handed], issue.moment)
    bank.is_given, bank.handed = given, issue.moment


def give(issue: ThreadIssue, number: int) -> None:
    source = issue.shared.sources[number]
    bank = source.unpacker_bank
    if issue.has("implied_formats"):
        bank.format.write(issue.moment, issue.field("unpack_out_format", number))
    _hand_over(issue, bank, given=True)
    source.unpacker_choice.write(issue.moment, 1 - source.unpacker_choice.value)


def release(issue: ThreadIssue) -> None:
    """The thread's configuration may keep a bank while the matrix unit turns to the other, except from CLEARDVALID."""
    forced, flips = issue.name == "CLEARDVALID", not issue.fields.get("same_bank")
    numbers = chosen(issue["release"])
    banks = [
        issue.shared.sources[number].matrix_bank
        for number in numbers
        if forced or not issue.own_field("keep_bank", number)
    ]
    late = [bank for bank in banks if bank.is_given and bank.handed and not bank.handed.before(issue.moment)]
    if len(late) == 1 and len(banks) == len(_BOTH):
        issue.assume(_UNREAD_BANK)
        issue.follow(late[0].handed)
    for bank in banks:
        _hand_over(issue, bank, given=False)
    for number in numbers if flips else ():
        choice = issue.shared.sources[number].matrix_choice
        choice.write(issue.moment, 1 - choice.value)
