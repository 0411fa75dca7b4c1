"""Decides problems, by saved inputs first, then the fuzzer, then the prover, and keeps each property's account."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from verifier.claims import Claim, Problem
from verifier.deciding.explain import Failure
from verifier.errors import InputError
from verifier.fuzzer.fuzz import Fuzzer
from verifier.options import Options
from verifier.prover import networks
from verifier.prover.prove import Answer, find_witness
from verifier.prover.solver import UndecidedError
from verifier.results import Value, Verdict, worst
from verifier.templates import Template, templates
from verifier.terms import Term, all_of, evaluate, outline, walk

SCRATCH = "scratch"  # Not a property: its claims are shown as parts of `equivalent`, and do not count.
_FIRST_TRY_SECONDS = 2
_MOOT_SHARE = 1 / 4  # Of the time-out, for parts that can no longer change a verdict.


@dataclass
class Account:
    """What is known of one part of one property. Each of its claims adds a verdict."""

    verdicts: list[Verdict] = field(default_factory=list)
    methods: dict[str, None] = field(default_factory=dict)
    reason: str = ""
    cases: int = 0
    failure: Failure | None = None
    claims: list[tuple[Problem, Template, int]] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        return worst(self.verdicts)

    def refute(self, failure: Failure, method: str) -> None:
        if self.failure:
            return
        if failure.rests_on_the_unspecified():
            self.leave_open("it fails only for some results that the chip's sources leave unspecified")
        else:
            self.verdicts.append("refuted")
            self.failure, self.methods = failure, {method: None}

    def leave_open(self, reason: str, verdict: Verdict = "unknown") -> None:
        self.verdicts.append(verdict)
        self.reason = self.reason or reason


class Ledger:
    def __init__(self, options: Options, regressions: Sequence[Sequence[Value]] = ()) -> None:
        self.options, self._regressions = options, regressions
        self.accounts: dict[str, dict[str, Account]] = defaultdict(lambda: defaultdict(Account))
        self._seconds: dict[str, float] = defaultdict(float)
        self._proving: dict[str, float] = defaultdict(float)

    def account(self, claim: Claim) -> Account:
        return self.accounts[claim.property][claim.part]

    def decide(self, problem: Problem, cases: int | None = None) -> None:
        """Adds a problem's claims to the accounts. `cases` is its share of the fuzzing, if not all."""
        for claim in problem.claims:
            self.account(claim)
        parts = templates(problem)
        legal = [self._legal_input(template) for template in parts]
        for template in parts:
            for position, claim in enumerate(template.claims):
                self.account(claim).claims.append((problem, template, position))
            self._replay(problem, template)
        if self.options.only in (None, "fuzz"):
            self._fuzz(problem, parts, legal, cases or self.options.cases)
        if self.options.only in (None, "prove"):
            self._prove(problem, parts)
        else:
            for account in (self.account(claim) for template in parts for claim in template.claims):
                if account.cases or self.options.only == "replay":
                    account.verdicts.append("tested")
                else:
                    account.leave_open("the fuzzer found no input that meets the assumptions")

    def summary(self, property: str) -> dict[str, Any]:
        """The verdict on a property and its details, as arguments for `Job.result`."""
        accounts = self.accounts[property].values()
        verdict = worst(account.verdict for account in accounts)
        deciding = [account for account in accounts if account.verdict == verdict]
        methods = dict.fromkeys(method for account in deciding for method in account.methods)
        if len(methods) > 1:
            methods.pop("simplification", None)
        return {
            "verdict": verdict,
            "seconds": self._seconds[property],
            "cases": min(account.cases for account in accounts),
            "method": "; ".join(methods) if verdict in ("proved", "refuted") else "",
            "reason": "" if verdict == "refuted" else deciding[0].reason,
            "counterexample": deciding[0].failure.counterexample if deciding[0].failure else None,
        }

    def _legal_input(self, template: Template) -> dict[Term, int]:
        """Shows that the question is not empty."""
        try:
            witness = find_witness(all_of(template.premises), max(self.options.timeout, _FIRST_TRY_SECONDS)).witness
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
                            failure = Failure(problem, template, position, witness, deciding)
                            self.account(claim).refute(failure, "saved counterexample")

    def _fuzz(self, problem: Problem, parts: list[Template], legal: list[dict[Term, int]], cases: int) -> None:
        counts: dict[tuple[str, str], int] = {}
        for template, legal_input in zip(parts, legal, strict=True):
            if template.claims:
                with self._timed(*{claim.property for claim in template.claims}):
                    fuzzer = Fuzzer(problem, template, legal_input)
                    fuzzer.run(cases, self.options)
                for position, claim in enumerate(template.claims):
                    goal = claim.property, claim.part
                    counts[goal] = min(counts.get(goal, cases), fuzzer.cases(position))
                    if position in fuzzer.failures:
                        self.account(claim).refute(
                            Failure(problem, template, position, fuzzer.failures[position]), "fuzzing"
                        )
        for (property, part), count in counts.items():
            self.accounts[property][part].cases += count

    def _prove(self, problem: Problem, parts: list[Template]) -> None:
        """Gives every claim a short try first, so that a hard one does not hide an easy counterexample."""
        open_claims: dict[str, dict[Hashable, tuple[Template, int]]] = defaultdict(dict)
        for template in parts:
            settled = self._prove_together(problem, template)
            for position, claim in enumerate(template.claims):
                if not self.account(claim).failure and position not in settled:
                    shape = outline([template.counter(position)])[0]
                    open_claims[claim.property].setdefault((claim.part, shape), (template, position))
        for property, distinct in open_claims.items():
            claims = list(distinct.values())
            if len(claims) > 1:
                claims = [claim for claim in claims if self._attempt(problem, *claim, _FIRST_TRY_SECONDS)]
            for template, position in claims:
                if reason := self._attempt(problem, template, position, self.options.timeout):
                    self.accounts[property][template.claims[position].part].leave_open(reason)

    def _prove_together(self, problem: Problem, template: Template) -> set[int]:
        """The claims on a sorting network share nearly all of their proof. Returns those that this settles."""
        counters: dict[str, dict[int, Term]] = defaultdict(dict)
        for position, claim in enumerate(template.claims):
            if not self.account(claim).failure:
                counters[claim.property][position] = template.counter(position)
        settled: set[int] = set()
        if not any(networks.is_network(list(own.values())) for own in counters.values()):
            return settled
        for property, own in counters.items():
            with self._proof_time(property) as seconds:
                answers = networks.decide(list(own.values()), seconds / 2)
            for position, counter in own.items():
                if counter in answers:
                    self._record(problem, template, position, Answer(networks.METHOD, answers[counter]))
                    settled.add(position)
        return settled

    def _attempt(self, problem: Problem, template: Template, position: int, seconds: float) -> str:
        """Settles a claim, or says why not."""
        claim = template.claims[position]
        if self.account(claim).failure:
            return ""
        try:
            with self._proof_time(claim.property) as left:
                answer = find_witness(template.counter(position), min(seconds, left), exhaust_bits=self.options.exhaust)
        except UndecidedError as error:
            return f"{error} (the limit is {self.options.timeout:g} s)"
        self._record(problem, template, position, answer)
        return ""

    def _record(self, problem: Problem, template: Template, position: int, answer: Answer) -> None:
        account = self.account(template.claims[position])
        if answer.witness is not None:
            account.refute(Failure(problem, template, position, answer.witness), answer.method)
        elif not account.failure:
            account.verdicts.append("proved")
            account.methods[answer.method] = None

    @contextmanager
    def _proof_time(self, property: str) -> Iterator[float]:
        """Gives the seconds that the property's proof has left, and counts those that it spends."""
        start = time.monotonic()
        moot = property == SCRATCH or any(account.failure for account in self.accounts[property].values())
        try:
            with self._timed(property):
                yield self.options.timeout * (_MOOT_SHARE if moot else 1) - self._proving[property]
        finally:
            self._proving[property] += time.monotonic() - start

    @contextmanager
    def _timed(self, *properties: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            for property in properties:
                self._seconds[property] += (time.monotonic() - start) / len(properties)
