"""Shows that a run does the same however long the core idles between its words, or finds the idling that breaks it.

An idle cycle lets work in flight move on while the instructions stand still. After a few, nothing moves any more. So
there are finitely many states before each word, and all of them are run, on terms. Equal states merge, which keeps
them few: a sound kernel's differ only in how far the work in flight has come.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.cycles import Cycles
from verifier.machine.dst import Position
from verifier.machine.operation import Operation
from verifier.machine.records import Hazard, Step
from verifier.terms import TRUE, Term

MOST_STATES = 256  # Before one word. Seven cycles of delay give 128.
_STATES_AFTER_A_FAULT = 24  # The verdict is settled by then, and the search goes on only to name other faults.
_PAUSES_NAMED = 3


class Issue(NamedTuple):
    instruction: Instruction
    word: Word
    may_be_late: bool  # Whether idle cycles can come before it.


class _Store(NamedTuple):
    mnemonic: str
    word: Word
    found: list[Term]
    left: dict[Position, Term]


class Timing(Cycles):
    """A copy of a run, which goes on by itself with idle cycles of its own."""

    def __init__(self, source: Cycles, pauses: tuple[Word, ...] = ()) -> None:
        super().__init__(source.machine.fork())
        self._serial, self._free_at, self._blocked = source._serial, source._free_at, source._blocked
        self._waiting, self._previous, self._results = list(source._waiting), source._previous, dict(source._results)
        self._mover = source._mover.fork()
        self.machine.steps = []
        self.machine.hazard_counts.clear()
        self.pauses = pauses  # For each idle cycle so far, the word that it came before.
        self.stores: dict[tuple[int, bool], _Store] = {}  # Those not yet checked, by serial number and origin.
        self.stores_made: int = source.stores_made if isinstance(source, Timing) else 0

    def take(self, issue: Issue) -> None:
        self._issue(issue.instruction, issue.word)

    def after_pause(self, word: Word) -> Timing:
        later = Timing(self, (*self.pauses, word))
        later._run_cycle()
        return later

    def _commit(self, op: Operation, step: Step) -> None:
        if op.cells:
            found = [self.machine.dst.read(*position) for position in op.cells]
            self.stores[op.serial, op.scheduled] = _Store(op.name, op.word, found, op.cells)
            self.stores_made += 1
        super()._commit(op, step)

    def in_flight(self) -> tuple[Hashable, ...]:
        """Empty if an idle cycle would change nothing."""
        now = self.machine.cycle
        waiting = [(each.serial, each.unit, each.delay) for each in self._waiting]
        running = [(op.serial, op.unit, op.latched) for op, _ in self._previous if op.forbids or op.second_cycle]
        results = [
            (name, result.ready - now, result.writer.serial, result.writer.scheduled, result.replaces)
            for name, result in self._results.items()
            if result.ready > now
        ]
        holds = [(max(self._free_at - now, 0), self._blocked)] if self._free_at > now or self._blocked else []
        return *waiting, *running, *sorted(results), *holds

    def state(self) -> Hashable:
        """Dst is left out: the same stores, each finding and leaving the same cells, leave the same Dst."""
        vectors, draws = frozenset(self.machine.state.vectors.items()), self.machine.state.draws
        spilled = frozenset(self._mover.slots.items())
        return self.in_flight(), vectors, spilled, self.machine.control(), draws, self.stores_made

    @property
    def text(self) -> str:
        places = [word.where for word in self.pauses]
        pauses = [f"{places.count(place)} cycle(s) before {place}" for place in dict.fromkeys(places)]
        more = " and more" if pauses[_PAUSES_NAMED:] else ""
        return f"if the core idles for {' and '.join(pauses[:_PAUSES_NAMED])}{more}"


def faults_when_idling(start: Timing, issues: Sequence[Issue]) -> list[Hazard]:
    """The faults that the instructions have, from that state on, only when the core idles."""
    return _Search(start, issues).faults() if issues else []


class _Search:
    def __init__(self, start: Timing, issues: Sequence[Issue]) -> None:
        self._start, self._issues = start, issues
        self._found: dict[Hashable, Hazard] = {}
        self._fewest_pauses: dict[Hashable, int] = {}
        self._steady = Timing(start)
        for issue in issues:
            self._steady.take(issue)
        self._steady.settle()
        self._steady_faults = set(map(_fault, self._steady.machine.hazards))

    def faults(self) -> list[Hazard]:
        timings, cut_short_at = [self._start], None
        for issue in self._issues:
            if issue.may_be_late:
                timings = self._with_pauses(timings, issue.word)
            limit = _STATES_AFTER_A_FAULT if self._found else MOST_STATES
            if len(timings) > limit:
                timings, cut_short_at = timings[:limit], issue.word
            for timing in timings:
                timing.take(issue)
            timings = list(self._distinct(timings, set()))
        for timing in timings:
            timing.settle()
        for timing in self._distinct(timings, set()):
            self._compare_ends(timing)
        if cut_short_at and not any(hazard.condition is TRUE for hazard in self._found.values()):
            raise UnsupportedError(f"{cut_short_at.where}: an idle core leads to more than {MOST_STATES} states here")
        return list(self._found.values())

    def _with_pauses(self, timings: list[Timing], word: Word) -> list[Timing]:
        """Adds what any number of idle cycles makes of them. Those with the fewest come first."""
        seen, latest = {timing.state() for timing in timings}, timings
        while latest:
            latest = list(self._distinct([timing.after_pause(word) for timing in latest if timing.in_flight()], seen))
            timings = timings + latest
        return sorted(timings, key=lambda timing: len(timing.pauses))

    def _distinct(self, timings: Iterable[Timing], seen: set[Hashable]) -> Iterator[Timing]:
        """Those that have no fault so far, and whose state is new."""
        for timing in timings:
            if self._is_sound(timing) and (state := timing.state()) not in seen:
                seen.add(state)
                yield timing

    def _is_sound(self, timing: Timing) -> bool:
        faults = [hazard for hazard in timing.machine.hazards if _fault(hazard) not in self._steady_faults]
        changed = [store for key, store in timing.stores.items() if store != self._steady.stores.get(key)]
        faults += [Hazard("", f"its {store.mnemonic} stores other values", store.word) for store in changed]
        timing.machine.hazard_counts.clear()
        timing.stores.clear()
        for fault in faults:
            self._report(timing, fault)
        return all(fault.condition is not TRUE for fault in faults)

    def _compare_ends(self, timing: Timing) -> None:
        """A later call may use whatever is left, in any register."""
        ours, steady = (each.machine.state.vectors | each.machine.state.settings for each in (timing, self._steady))
        last = self._issues[-1].word
        if timing.stores_made != self._steady.stores_made:
            self._report(timing, Hazard("", "a load macro cancels an earlier one's store", last))
        elif names := sorted(name for name in ours | steady if ours.get(name) != steady.get(name)):
            self._report(timing, Hazard("", f"the kernel leaves other values in {', '.join(names)}", last))

    def _report(self, timing: Timing, fault: Hazard) -> None:
        hazard = Hazard("idle-core", f"{timing.text}, {fault.message}", fault.word, fault.condition)
        key = _fault(fault)
        if len(timing.pauses) < self._fewest_pauses.get(key, math.inf):
            self._found[key], self._fewest_pauses[key] = hazard, len(timing.pauses)


def _fault(hazard: Hazard) -> Hashable:
    return hazard.rule, hazard.word, hazard.condition
