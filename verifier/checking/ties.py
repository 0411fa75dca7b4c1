"""Tells whether two kernels differ only where input values tie."""

import time
from collections.abc import Hashable
from contextlib import suppress
from itertools import combinations

import numpy as np

from verifier.base.results import WHOLE_DST
from verifier.decide.components import Goal
from verifier.decide.evidence import Evidence
from verifier.decide.explain import Failure
from verifier.solve.networks import impossible_without_ties, is_network
from verifier.solve.prove import find_witness
from verifier.solve.sampling import outcomes
from verifier.solve.solver import UndecidedError
from verifier.spec import rank
from verifier.spec.claims import Problem
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import FALSE, Term, all_of, ite, outline, variables
from verifier.terms.operators import dtype

_MOST_PAIRED = 16  # Values for which "no two tie" is still a small formula.
_ORDERS = 256
_QUERIES = 2  # Time-outs after which no more outputs are looked at.


def _families(problem: Problem, condition: Term) -> dict[Hashable, list[Term]]:
    """Values that can tie with each other: all but indices, or with no spec those of one tile."""
    families: dict[Hashable, list[Term]] = {}
    for variable in variables([condition]):
        if (place := problem.inputs.get(variable)) and place.position is None:
            tile = place.cell[0] // TILE_ROWS if place.name == WHOLE_DST else None
            families.setdefault((place.name == WHOLE_DST, tile, place.format), []).append(variable)
    return families


def _tied_family(failure: Failure) -> Hashable:
    deciding = {value.label: value.bits for value in failure.counterexample.inputs if value.deciding}
    for family, members in _families(failure.goal.problem, failure.goal.counter).items():
        bits = [deciding[member.name] for member in members if member.name in deciding]
        if len(set(bits)) < len(bits):
            return family
    return None


def _fails_without_ties(failure: Failure) -> bool:
    """Tries some orders of distinct numbers, which spares the solver most differences that no tie causes."""
    counter = failure.goal.counter
    inputs = variables([counter])
    orders = np.random.default_rng(0).random((len(inputs), _ORDERS)).argsort(axis=0)
    samples = {
        variable: (failure.goal.problem.format_of(variable).encode(1) + order).astype(dtype(variable.width))
        for variable, order in zip(inputs, orders, strict=True)
    }
    return bool(outcomes([counter], samples)[0].any())


def _one_winner(ranks: list[Term]) -> Term:
    best, tied = ranks[0], FALSE
    for ranked in ranks[1:]:
        wins = ranked.ugt(best)
        best, tied = ite(wins, ranked, best), ~wins & (tied | ranked.eq(best))
    return ~tied


class Ties:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + _QUERIES * seconds
        self._untied: dict[tuple[int, str], set[Term]] = {}  # By component and property.
        self._settled: dict[Hashable, bool] = {}  # The rows of a tile mostly pose one question.

    def explain(self, evidence: Evidence) -> bool:
        """Whether a refuted comparison is proved for inputs without the kind of tie that its counterexample has."""
        if not evidence.failure or _fails_without_ties(evidence.failure):
            return False
        if all(goal.counter in self._need_ties(goal) for goal in evidence.goals):
            return True
        family = time.monotonic() < self._deadline and _tied_family(evidence.failure)
        return bool(family) and all(self._needs_tie(goal.problem, goal.counter, family) for goal in evidence.goals)

    def _need_ties(self, goal: Goal) -> set[Term]:
        """Those counterexamples to a sorting network that need two values to tie. All its outputs share one proof."""
        problem, component, property = goal.problem, goal.component, goal.claim.property
        if (key := (id(component), property)) not in self._untied:
            counters = [
                component.counter(at) for at, claim in enumerate(component.claims) if claim.property == property
            ]
            values = [member for family in _families(problem, all_of(counters)).values() for member in family]
            ranks = [rank(value, problem.format_of(value)) for value in values]
            self._untied[key] = (
                impossible_without_ties(counters, ranks, self._seconds) if is_network(counters) else set()
            )
        return self._untied[key]

    def _needs_tie(self, problem: Problem, counter: Term, family: Hashable) -> bool:
        members = _families(problem, counter).get(family, [])
        shape = outline([counter, *members])[0]
        if shape not in self._settled:
            ranks = [rank(member, problem.format_of(member)) for member in members]
            if len(ranks) > _MOST_PAIRED:  # With no tie, the highest and the lowest each stand alone.
                premises = [_one_winner(ranks), _one_winner([~ranked for ranked in ranks])]
            else:
                premises = [all_of(a.ne(b) for a, b in combinations(ranks, 2))]
            self._settled[shape] = any(self._impossible(counter & premise) for premise in premises)
        return self._settled[shape]

    def _impossible(self, condition: Term) -> bool:
        with suppress(UndecidedError):
            return find_witness(condition, self._seconds).witness is None
        return False
