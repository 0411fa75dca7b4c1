"""Shares the prover's time among the goals of each property."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from verifier.base.grouping import grouped
from verifier.base.options import Options
from verifier.decide.components import Goal
from verifier.decide.evidence import SCRATCH, EvidenceByProperty
from verifier.decide.explain import Failure
from verifier.solve.prove import Answer, exclude_together, find_witness, joint_methods
from verifier.solve.smt import Witness
from verifier.solve.solver import UndecidedError
from verifier.terms import Term, outline
from verifier.terms.term import memo

FIRST_TRY_SECONDS = 2
_MOST_AT_ONCE = 16
_MOOT_SHARE = 1 / 4  # Of the time-out, for parts that can no longer change a verdict.
# The method that proved each. Chips and calls often ask the same, and a hit saves writing the graph out.
_proved: dict[Hashable, str] = memo()


class Proving:
    def __init__(self, evidence: EvidenceByProperty, options: Options) -> None:
        self._evidence, self._options = evidence, options
        self._spent: dict[str, float] = defaultdict(float)

    def prove(self, goals: Sequence[Goal]) -> None:
        """Gives every goal a short try first, so that a hard one does not hide an easy counterexample."""
        goals = [goal for goal in goals if not self._recall(goal)]
        by_component = grouped(goals, lambda goal: id(goal.component)).values()
        left = [goal for own in by_component for goal in self._prove_all(self._prove_together(self._unrefuted(own)))]
        for own in _by_property(self._unrefuted(left)).values():
            distinct = _distinct(own)
            if len(distinct) > 1:
                distinct = [goal for goal in distinct if self._attempt(goal, FIRST_TRY_SECONDS)]
            for goal in distinct:
                if reason := self._attempt(goal, self._options.timeout):
                    self._evidence.of(goal.claim).leave_open(reason)

    def _recall(self, goal: Goal) -> bool:
        if method := _proved.get(self._key(goal)):
            self._record(goal, Answer(method, None))
        return bool(method)

    def _key(self, goal: Goal) -> Hashable:
        return goal.component.likeness, goal.position, self._options.exhaust

    def _unrefuted(self, goals: Sequence[Goal]) -> list[Goal]:
        return [goal for goal in goals if not self._evidence.of(goal.claim).failure]

    def _prove_together(self, goals: list[Goal]) -> list[Goal]:
        """Tries the methods that take all of a property's goals at once. Returns the goals that they leave open."""
        counters = {goal.position: goal.counter for goal in goals}

        def conditions(own: list[Goal]) -> list[Term]:
            return [counters[goal.position] for goal in own]

        for method in joint_methods([conditions(own) for own in _by_property(goals).values()]):
            answers: dict[Term, Witness | None] = {}
            for property, own in _by_property(goals).items():
                with self._time_for(property) as seconds:
                    answers |= method.attempt(conditions(own), method.share * seconds)
            for goal in goals:
                if counters[goal.position] in answers:
                    self._record(goal, Answer(method.name, answers[counters[goal.position]]))
            goals = [goal for goal in goals if counters[goal.position] not in answers]
        return goals

    def _prove_all(self, goals: list[Goal]) -> list[Goal]:
        """One short try at all of a component's goals, whatever their properties. Returns those left open."""
        real = [goal for goal in self._unrefuted(goals) if goal.counter.value is None]
        if not 1 < len(real) <= _MOST_AT_ONCE:
            return goals
        with self._evidence.timed(*_by_property(real)):
            answer = exclude_together([goal.counter for goal in real], min(FIRST_TRY_SECONDS, self._options.timeout))
        if answer is None:
            return goals
        for goal in real:
            self._record(goal, answer)
        return [goal for goal in goals if goal.counter.value is not None]

    def _attempt(self, goal: Goal, seconds: float) -> str:
        """Settles a goal, or says why not."""
        if self._evidence.of(goal.claim).failure:
            return ""
        try:
            with self._time_for(goal.claim.property) as left:
                answer = find_witness(goal.counter, min(seconds, left), exhaust_bits=self._options.exhaust)
        except UndecidedError as error:
            return f"{error} (the limit is {self._options.timeout:g} s)"
        self._record(goal, answer)
        return ""

    def _record(self, goal: Goal, answer: Answer) -> None:
        part = self._evidence.of(goal.claim)
        if answer.witness is not None:
            part.refute(Failure(goal, answer.witness), answer.method)
            return
        _proved[self._key(goal)] = answer.method
        if not part.failure:
            part.verdicts.append("proved")
            part.methods[answer.method] = None

    @contextmanager
    def _time_for(self, property: str) -> Iterator[float]:
        """Gives the seconds that the property's proof has left, and counts those that it spends."""
        start = time.monotonic()
        moot = property == SCRATCH or any(part.failure for part in self._evidence[property].values())
        try:
            with self._evidence.timed(property):
                yield self._options.timeout * (_MOOT_SHARE if moot else 1) - self._spent[property]
        finally:
            self._spent[property] += time.monotonic() - start


def _distinct(goals: list[Goal]) -> list[Goal]:
    """One of each set of goals that count for the same part, and differ only in their variables."""
    if len(goals) == 1:  # An outline takes a walk of the whole graph.
        return goals
    alike = grouped(goals, lambda goal: (goal.claim.part, outline([goal.counter])[0]))
    return [first for first, *_ in alike.values()]


def _by_property(goals: Sequence[Goal]) -> dict[str, list[Goal]]:
    return grouped(goals, lambda goal: goal.claim.property)
