"""The sync unit, and the waits that it leaves at a thread's gate."""

from collections.abc import Iterable

from verifier.machine.context import Meanings
from verifier.machine.core.ordering import Moment
from verifier.machine.core.semaphores import DOWN, UP, Semaphore
from verifier.machine.core.thread_issue import ThreadIssue
from verifier.machine.units.shapes import NAMES

INSTRUCTIONS = Meanings[ThreadIssue]()

STEPS = {"SEMPOST": UP, "SEMGET": DOWN}
_MUTEXES = (0, 2, 3, 4, 5, 6, 7)


def named(semaphores: Iterable[Semaphore], mask: int) -> list[Semaphore]:
    return [semaphore for number, semaphore in enumerate(semaphores) if mask >> number & 1]


class Latch:
    """A wait that holds back the first instruction that it blocks, and all after it. Others slip past before that."""

    def __init__(self, issue: ThreadIssue, conditions: int, targets: list[tuple[Semaphore, int, int]]) -> None:
        description, self._sources = issue.description, issue.shared.sources
        self.blocks = issue["block"] or description.units["matrix"].blocked_by
        self.asked = issue.at_gate
        self._targets = targets  # Each semaphore, the direction in which it must go, and how far.
        if conditions >> len(description.waits.conditions):
            raise issue.refuse(f"with the conditions {conditions:#x}")
        names = [name for bit, name in enumerate(description.waits.conditions) if conditions >> bit & 1]
        self._banks = [
            (NAMES.index(name.split()[0]), name.endswith("given")) for name in names if name.startswith(NAMES)
        ]
        self._causes = [issue.thread.latest(name) for name in names if name and not name.startswith(NAMES)]
        self._is_met = False

    def obstacle(self) -> str:
        """What it still waits for. Once it is met, it stays so."""
        if self._is_met:
            return ""
        for semaphore, direction, target in self._targets:
            if not semaphore.reached(direction, target):
                return f"{semaphore.what} to {'rise' if direction == UP else 'fall'} to {target}"
        banks = [
            (self._sources[n].matrix_bank if given else self._sources[n].unpacker_bank, given)
            for n, given in self._banks
        ]
        for bank, given in banks:
            if bank.is_given != given:
                return f"{bank.name} to change hands"
        self._causes += [
            semaphore.cause(direction, target, self.asked) for semaphore, direction, target in self._targets
        ]
        self._causes += [bank.handed for bank, _ in banks]
        self._is_met = True
        return ""

    def awaits(self, moment: Moment | None) -> bool:
        return moment is not None and any(cause is moment for cause in self._causes)

    def lift(self) -> None:
        """At the first instruction that it blocks."""
        gate = self.asked.timeline
        for cause in self._causes:
            gate.follow(cause)
        over = gate.step(self.asked.site)
        for semaphore, direction, _ in self._targets:
            semaphore.awaited(direction, over)


@INSTRUCTIONS("STALLWAIT")
def wait_for_units(issue: ThreadIssue) -> None:
    issue.thread.latch = Latch(issue, issue["wait"] or issue.description.waits.default, [])


@INSTRUCTIONS("SEMWAIT")
def wait_for_semaphores(issue: ThreadIssue) -> None:
    if not issue["while_zero"] and not issue["while_full"]:
        raise issue.refuse("without a condition")
    semaphores = named(issue.shared.semaphores, issue["semaphores"])
    targets = [(each, UP, 1) for each in semaphores if issue["while_zero"]]
    for each in semaphores if issue["while_full"] else ():
        if each.maximum is None:
            issue.report_unset(f"the maximum of {each.what}")
        targets.append((each, DOWN, 0 if each.maximum is None else each.maximum - 1))
    issue.thread.latch = Latch(issue, 0, targets)


@INSTRUCTIONS("SEMINIT")
def set_semaphores(issue: ThreadIssue) -> None:
    for semaphore in named(issue.shared.semaphores, issue["semaphores"]):
        semaphore.set(issue.moment, issue["value"], issue["maximum"])


@INSTRUCTIONS(*STEPS)
def step_semaphores(issue: ThreadIssue) -> None:
    for semaphore in named(issue.shared.semaphores, issue["semaphores"]):
        issue.thread.step_semaphore(semaphore, STEPS[issue.name], issue.moment)


@INSTRUCTIONS("ATGETM")
def take_mutex(issue: ThreadIssue) -> None:
    """A mutex keeps two threads apart, but lets either go first. So it orders nothing."""
    issue.admit(mutex=_MUTEXES)
    issue.shared.mutexes[issue["mutex"]] = issue.moment.site


@INSTRUCTIONS("ATRELM")
def free_mutex(issue: ThreadIssue) -> None:
    holder = issue.shared.mutexes.get(issue["mutex"])
    if holder and holder.thread == issue.thread.name:
        del issue.shared.mutexes[issue["mutex"]]
