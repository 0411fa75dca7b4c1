"""Decides conditions on sorting networks, many at a time, from lemmas about single exchanges."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from verifier.solve.premises import conjuncts
from verifier.solve.sampling import plain_samples, witnesses
from verifier.solve.smt import solve
from verifier.solve.solver import UndecidedError
from verifier.solve.states import satisfy
from verifier.solve.thresholds import Thresholds
from verifier.solve.twins import Untied, merge_twins
from verifier.solve.windows import Windows
from verifier.terms import FALSE, Function, Term, all_of, any_of, evaluate, var, variables, walk
from verifier.terms import operators as op
from verifier.terms.multisets import Subset

METHOD = "z3 lemmas on exchanges"
Witness = dict[Term, int]
Answers = Iterator[tuple[Term, Witness | None]]
_ARITHMETIC = (op.ADD, op.SUB, op.MUL, op.SHL, op.LSHR, op.ASHR)
_FEW_EXCHANGES, _MANY_CLAIMS = 4, 8
_LARGEST_PREMISE = 200  # Nodes.
_WITNESS_SECONDS = 10


def is_network(claims: Sequence[Term]) -> bool:
    """Whether claims are about a list, or about many results of exchanges with no arithmetic between them."""
    order = walk(claims)
    if any(isinstance(term.op, Subset) for term in order):
        return True
    choices = {term.args for term in order if term.op is op.ITE and term.width > 1}
    arms = [a for condition, a, b in choices if (condition, b, a) in choices]
    if any(arm.op in _ARITHMETIC or isinstance(arm.op, Function) for arm in arms):
        return False
    return len(claims) >= _MANY_CLAIMS and len(arms) // 2 >= _FEW_EXCHANGES


def decide(conditions: Sequence[Term], seconds: float) -> dict[Term, Witness | None]:
    """For each condition that it settles, an input that makes it true, or None if there is none."""
    answers = dict(_sample(conditions))
    with suppress(UndecidedError):
        batch = _Batch([condition for condition in conditions if condition not in answers], seconds)
        for condition, witness in batch.answers():
            answers[condition] = witness
    return answers


def impossible_without_ties(conditions: Sequence[Term], keys: Sequence[Term], seconds: float) -> set[Term]:
    """Those conditions that are false wherever the keys, each a formula of one input, all differ."""
    with suppress(UndecidedError):
        batch = _Batch(conditions, seconds)
        merged = merge_twins(list(batch.goals.values()), batch.windows, Untied(batch.windows, keys).equal)
        return {FALSE, *[condition for condition, goal in zip(batch.goals, merged, strict=True) if goal is FALSE]}
    return set()


def _sample(conditions: Sequence[Term]) -> Answers:
    """A difference on ties is easier to hit than to solve for."""
    if inputs := variables(conditions):
        yield from witnesses(conditions, plain_samples(inputs, ties=True))


class _Batch:
    """Conditions as the premises that they share, and the goal that is left of each."""

    def __init__(self, conditions: Sequence[Term], seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        parts = {condition: conjuncts(condition) for condition in conditions if condition.value is None}
        counts = Counter(term for terms in parts.values() for term in terms)
        shared = {term: walk([term]) for term, count in counts.items() if count == len(parts)}
        self._premises = {term: nodes for term, nodes in shared.items() if len(nodes) <= _LARGEST_PREMISE}
        unary = [term for term, nodes in self._premises.items() if sum(bool(node.name) for node in nodes) == 1]
        self._relations = [term for term in self._premises if term not in unary]
        self.windows = Windows(unary, self._deadline)
        given = self._premises if len(parts) > 1 else unary  # A lone condition shares even its goal.
        self.goals = {c: all_of(term for term in terms if term not in given) for c, terms in parts.items()}

    def answers(self) -> Answers:
        goals = list(self.goals.values())
        if any(term.op is op.NOT and term.args[0].op is op.EQ for goal in goals for term in conjuncts(goal)):
            goals = merge_twins(goals, self.windows, self.windows.equal)
        thresholds, hard = Thresholds(self.windows), {}
        for condition, goal in zip(self.goals, goals, strict=True):
            circuit = thresholds.circuit(goal)
            if circuit.somewhere is FALSE:
                yield condition, None
            elif circuit.depth:
                hard[condition] = circuit.somewhere
        if hard:
            given = all_of(thresholds.circuit(term).everywhere for term in self._relations)
            bits = self._satisfy(given & any_of(hard.values()))
            if bits is None:
                yield from dict.fromkeys(hard).items()
            elif (witness := self._keys_that_reach(thresholds, bits)) is not None:
                # The circuit may leave things out, so only a run can tell.
                values = evaluate(walk(hard), witness)
                yield from ((condition, witness) for condition in hard if values[condition])

    def _satisfy(self, circuit: Term) -> Witness | None:
        with suppress(UndecidedError):
            return satisfy(conjuncts(circuit), self._deadline)
        return solve(circuit, self._deadline - time.monotonic())

    def _keys_that_reach(self, thresholds: Thresholds, bits: Witness) -> Witness | None:
        """An input that meets the premises, and whose keys reach some threshold just where the bits say."""
        wanted = [
            key.uge(var("threshold", key.width)).eq(bits[bit]) for key, bit in thresholds.inputs.items() if bit in bits
        ]
        return solve(all_of([*self._premises, *wanted]), min(self._deadline - time.monotonic(), _WITNESS_SECONDS))
