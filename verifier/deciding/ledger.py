"""Decides problems: by saved inputs first, then the fuzzer, then the prover."""

from collections.abc import Sequence

from verifier.claims import Problem
from verifier.deciding.accounts import Accounts
from verifier.deciding.explain import Failure
from verifier.deciding.proving import FIRST_TRY_SECONDS, Proving
from verifier.errors import InputError
from verifier.fuzzer.fuzz import Fuzzer
from verifier.options import Options
from verifier.prover.prove import find_witness
from verifier.prover.solver import UndecidedError
from verifier.results import Value
from verifier.templates import Goal, Template, templates
from verifier.terms import Term, all_of, evaluate, walk


class Ledger:
    def __init__(self, options: Options, regressions: Sequence[Sequence[Value]] = ()) -> None:
        self.options, self._regressions = options, regressions
        self.accounts = Accounts()
        self._proving = Proving(self.accounts, options)

    def decide(self, problem: Problem, cases: int | None = None) -> None:
        """Adds a problem's claims to the accounts. `cases` is its share of the fuzzing, if not all."""
        for claim in problem.claims:  # Results come in this order.
            self.accounts.of(claim)
        parts = templates(problem)
        legal = [self._legal_input(template) for template in parts]
        goals = [Goal(problem, template, position) for template in parts for position in range(len(template.claims))]
        for goal in goals:
            self.accounts.of(goal.claim).goals.append(goal)
        for template in parts:
            self._replay(problem, template)
        if self.options.only in (None, "fuzz"):
            self._fuzz(problem, parts, legal, cases or self.options.cases)
        if self.options.only in (None, "prove"):
            self._proving.prove(goals)
            return
        for account in (self.accounts.of(goal.claim) for goal in goals):
            if account.cases or self.options.only == "replay":
                account.verdicts.append("tested")
            else:
                account.leave_open("the fuzzer found no input that meets the assumptions")

    def _legal_input(self, template: Template) -> dict[Term, int]:
        """Shows that the question is not empty."""
        try:
            witness = find_witness(all_of(template.premises), max(self.options.timeout, FIRST_TRY_SECONDS)).witness
        except UndecidedError as error:
            raise InputError(f"cannot tell whether any input meets the assumptions: {error}") from None
        if witness is None:
            raise InputError("no input meets the assumptions, so nothing would be checked")
        return witness

    def _replay(self, problem: Problem, template: Template) -> None:
        for inputs in self._regressions:
            saved = {value.label: value for value in inputs}
            touched = [instance for instance in template.instances if any(v.name in saved for v in instance)]
            for instance in touched or template.instances[:1]:
                given = {
                    own: saved[v.name] for own, v in zip(template.variables, instance, strict=True) if v.name in saved
                }
                witness = {variable: int(value.bits, 16) % (1 << variable.width) for variable, value in given.items()}
                values = evaluate(walk([*template.premises, *template.conditions]), witness)
                if all(values[premise] for premise in template.premises):
                    deciding = {variable for variable, value in given.items() if value.deciding}
                    for position, claim in enumerate(template.claims):
                        if not values[template.conditions[position]]:
                            failure = Failure(Goal(problem, template, position), witness, deciding)
                            self.accounts.of(claim).refute(failure, "saved counterexample")

    def _fuzz(self, problem: Problem, parts: list[Template], legal: list[dict[Term, int]], cases: int) -> None:
        counts: dict[tuple[str, str], int] = {}
        for template, legal_input in zip(parts, legal, strict=True):
            if template.claims:
                with self.accounts.timed(*{claim.property for claim in template.claims}):
                    fuzzer = Fuzzer(problem, template, legal_input)
                    fuzzer.run(cases, self.options)
                for position, claim in enumerate(template.claims):
                    key = claim.property, claim.part
                    counts[key] = min(counts.get(key, cases), fuzzer.cases(position))
                    if position in fuzzer.failures:
                        failure = Failure(Goal(problem, template, position), fuzzer.failures[position])
                        self.accounts.of(claim).refute(failure, "fuzzing")
        for (property, part), count in counts.items():
            self.accounts[property][part].cases += count
