"""Decides problems: by saved inputs first, then the fuzzer, then the prover."""

from collections.abc import Sequence
from dataclasses import replace

from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.options import Options
from verifier.base.results import Value
from verifier.decide.components import Component, Goal, components
from verifier.decide.evidence import EvidenceByProperty
from verifier.decide.explain import Failure
from verifier.decide.fuzzer.fuzz import fuzzed
from verifier.decide.proving import FIRST_TRY_SECONDS, Proving
from verifier.decide.sweep.sweeping import Sweeping
from verifier.solve.prove import find_witness
from verifier.solve.solver import UndecidedError
from verifier.spec.bounds import WithinBound
from verifier.spec.claims import Problem
from verifier.terms import Term, all_of, evaluate, walk


class Decider:
    def __init__(self, options: Options, regressions: Sequence[Sequence[Value]] = ()) -> None:
        self.options, self._regressions = options, regressions
        self.evidence = EvidenceByProperty()
        self._proving = Proving(self.evidence, options)
        self._sweeping = Sweeping(self.evidence, regressions)

    def decide(self, problem: Problem, cases: int | None = None) -> None:
        """Adds a problem's claims to the evidence. `cases` is its share of the fuzzing, if not all."""
        bounds = [claim for claim in problem.claims if isinstance(claim.holds.op, WithinBound)]
        others = [claim for claim in problem.claims if not isinstance(claim.holds.op, WithinBound)]
        for claim in bounds if self.options.measure_only else problem.claims:  # Results come in this order.
            self.evidence.of(claim)
        problem = replace(problem, claims=[] if self.options.measure_only else others)
        parts = components(problem)
        legal = [self._legal_input(component) for component in parts]
        if bounds:
            self._sweeping.decide(replace(problem, claims=bounds), self.options)
        goals = [Goal(problem, component, position) for component in parts for position in range(len(component.claims))]
        for component in parts:
            self._replay(problem, component)
        if self.options.only in (None, "fuzz"):
            self._fuzz(problem, parts, legal, cases or self.options.cases)
        if self.options.only in (None, "prove"):
            self._proving.prove(goals)
        else:
            self._conclude_tests(goals)
        for own in grouped(goals, lambda goal: (goal.claim.property, goal.claim.part)).values():
            self.evidence.of(own[0].claim).keep_goals(own)

    def _conclude_tests(self, goals: list[Goal]) -> None:
        for part in (self.evidence.of(goal.claim) for goal in goals):
            if part.cases or self.options.only == "replay":
                part.verdicts.append("tested")
            else:
                part.leave_open("the fuzzer found no input that meets the assumptions")

    def _legal_input(self, component: Component) -> dict[Term, int]:
        """Shows that the question is not empty."""
        try:
            witness = find_witness(all_of(component.premises), max(self.options.timeout, FIRST_TRY_SECONDS)).witness
        except UndecidedError as error:
            raise InputError(f"cannot tell whether any input meets the assumptions: {error}") from None
        if witness is None:
            raise InputError("no input meets the assumptions, so nothing would be checked")
        return witness

    def _replay(self, problem: Problem, component: Component) -> None:
        for inputs in self._regressions:
            saved = {value.label: value for value in inputs}
            touched = [instance for instance in component.instances if any(v.name in saved for v in instance)]
            for instance in touched or component.instances[:1]:
                given = {
                    own: saved[v.name] for own, v in zip(component.variables, instance, strict=True) if v.name in saved
                }
                witness = {variable: int(value.bits, 16) % (1 << variable.width) for variable, value in given.items()}
                values = evaluate(walk([*component.premises, *component.conditions]), witness)
                if all(values[premise] for premise in component.premises):
                    deciding = {variable for variable, value in given.items() if value.deciding}
                    for position, claim in enumerate(component.claims):
                        if not values[component.conditions[position]]:
                            failure = Failure(Goal(problem, component, position), witness, deciding)
                            self.evidence.of(claim).refute(failure, "saved counterexample")

    def _fuzz(self, problem: Problem, parts: list[Component], legal: list[dict[Term, int]], cases: int) -> None:
        counts: dict[tuple[str, str], int] = {}
        for component, legal_input in zip(parts, legal, strict=True):
            if component.claims:
                with self.evidence.timed(*{claim.property for claim in component.claims}):
                    checked, failures = fuzzed(problem, component, legal_input, cases, self.options)
                for position, claim in enumerate(component.claims):
                    key = claim.property, claim.part
                    counts[key] = min(counts.get(key, cases), checked[position])
                    if position in failures:
                        failure = Failure(Goal(problem, component, position), failures[position])
                        self.evidence.of(claim).refute(failure, "fuzzing")
        for (property, part), count in counts.items():
            self.evidence[property][part].cases += count
