"""Poses all the properties of one kernel, on one chip and in one format, and gathers their results."""

import time
from dataclasses import replace

from msgspec import structs

from verifier.base.errors import InputError, blaming, require_known
from verifier.base.options import Options
from verifier.base.results import Result
from verifier.checking.calls import Calls, Runs
from verifier.checking.comparison import Comparison
from verifier.checking.execution import Execution
from verifier.checking.induction import EARLIER, LATER
from verifier.checking.job import Job
from verifier.decide.decider import Decider
from verifier.decide.evidence import SCRATCH, UNREACHED
from verifier.spec.claims import Problem, joined
from verifier.terms import FALSE

INVARIANT = "chunk-invariant"
ENTRY_STATE = "the kernel starts as the launch code leaves the chip; Dst and the data registers are arbitrary"
_LATER_CALL = "only in call {}; set `chunks = 1` if `init` comes before every call"
_BUILT_IN = ("frame", "hazard-free", "equivalent", "chips-agree")
_TIMEOUTS_FOR_ALL_CALLS = 4


def check_kernel(job: Job, options: Options, is_diff: bool) -> list[Result]:
    with blaming(job.subjects["kernel"].build.origin):
        return _Check(job, options, is_diff).results()


class _Check:
    def __init__(self, job: Job, options: Options, is_diff: bool) -> None:
        self._job, self._subject = job, job.subjects["kernel"]
        self._is_diff = is_diff
        self._decider = Decider(options, job.regressions)
        self._evidence = self._decider.evidence
        self._comparisons = {
            role: Comparison(role, self._subject, other, is_diff=is_diff)
            for role, other in job.subjects.items()
            if role != "kernel"
        }
        self._assumptions = dict.fromkeys([ENTRY_STATE])
        self._spec_properties: set[str] = set()
        self._leaves: dict[str, None] = {}
        self._inherits: dict[str, None] = {}
        self._asked: set[object] = set()

    def results(self) -> list[Result]:
        self._decide_all_calls()
        self._require_invariant()
        for property, comparison in self._comparisons.items():
            if doubt := comparison.doubt(self._evidence):
                self._evidence.leave_open(doubt, [property])
        properties = [name for name in self._evidence if name != SCRATCH]
        require_known("property", self._job.known, {*properties, *self._spec_properties, "chips-agree"}, "`known`")
        return [self._result(name) for name in properties]

    def _decide_all_calls(self) -> None:
        options, calls = self._decider.options, Calls(self._job.subjects)
        deadline = time.monotonic() + _TIMEOUTS_FOR_ALL_CALLS * options.timeout
        for runs in calls:
            if calls.made > 3 and options.only != "fuzz" and time.monotonic() > deadline:
                reason = f"time ran out after {calls.made} calls that differ; lower `chunks`"
                self._evidence.leave_open(reason, self._evidence)
                break
            self._decide(runs, -(-options.cases // calls.expected))
        doubted = any(account.reason == UNREACHED for parts in self._evidence.values() for account in parts.values())
        saved = [value.name for inputs in self._job.regressions for value in inputs]
        if doubted and options.only == "replay" and any(name.startswith(LATER) for name in saved):
            # Release 0.1.0 saved the registers, not the earlier calls' inputs, so those must be searched for.
            self._decider.options = structs.replace(options, only=None)
        if doubted or (any(EARLIER in name for name in saved) and not calls.numbered):
            for runs in calls.first_few():
                self._decide(runs, options.cases)
        self._assumptions |= dict.fromkeys([*calls.bounds, *self._subject.chip.assumptions])

    def _decide(self, runs: Runs, cases: int) -> None:
        own = runs["kernel"]
        problems = [self._despite_stops(self._own_problem(own), own.unsupported)]
        for role, comparison in self._comparisons.items():
            stop = own.unsupported or runs[role].unsupported
            problems.append(self._despite_stops(comparison.problem(own, runs[role]), stop))
        for problem in joined(problems):
            # A repeated call mostly asks just what the first did.
            if (question := problem.question()) not in self._asked or self._subject.build.chunks > 1:
                self._asked.add(question)
                self._decider.decide(problem, cases)
        for role, run in runs.items():
            if hazard := next((hazard for hazard in run.machine.hazards if hazard.blinding), None):
                affected = self._evidence.keys() - {"hazard-free"} if run is own else [role]
                self._evidence.leave_open(f"{hazard.word.where}: {hazard.message}; is `init` missing?", affected)
        self._assumptions |= dict.fromkeys(own.assumptions)
        self._leaves |= dict.fromkeys(own.machine.changed())
        self._inherits |= dict.fromkeys(own.machine.inherited)

    def _own_problem(self, run: Execution) -> Problem:
        problem = run.kernel.problem
        self._spec_properties.update(claim.property for claim in problem.claims)
        if reserved := self._spec_properties & {*_BUILT_IN, SCRATCH}:
            raise InputError(f"a spec may not claim '{min(reserved)}', which is checked for it")
        spec = self._subject.spec
        if self._is_diff:
            problem.claims.clear()
        elif spec and spec.chunked and all(claim.property != INVARIANT for claim in problem.claims):
            raise InputError(f"the chunked spec '{spec.name}' must claim '{INVARIANT}' for every chunk")
        if spec:
            run.claim_frame()
        problem.claims += run.hazard_claims()
        return problem

    def _despite_stops(self, problem: Problem, reason: str) -> Problem:
        """A run that stopped short, for that reason, shows only the hazards that it had certainly hit by then."""
        if not reason:
            return problem
        for claim in problem.claims:
            self._evidence.of(claim).leave_open(reason, "unsupported")
        return replace(problem, claims=[claim for claim in problem.claims if claim.word and claim.holds is FALSE])

    def _require_invariant(self) -> None:
        """A chunked spec's steps assume its invariant, so they prove nothing without it."""
        spec, accounts = self._subject.spec, self._evidence
        if not (spec and spec.chunked) or self._is_diff:
            return
        if (verdict := accounts[INVARIANT][""].verdict) != "proved":
            proved = [name for name in self._spec_properties if accounts[name][""].verdict == "proved"]
            accounts.leave_open(f"its induction rests on {INVARIANT}, which is {verdict}", proved)

    def _result(self, property: str) -> Result:
        details, assumptions = self._evidence.summary(property), self._assumptions
        if comparison := self._comparisons.get(property):
            details, assumptions = details | comparison.details(self._decider), assumptions | comparison.assumptions
        result = self._job.result(property, assumptions=list(assumptions), **details)
        if (example := result.counterexample) and example.chunk and self._subject.build.chunks == 1:
            example.summary = f"{example.summary} ({_LATER_CALL.format(example.chunk + 1)})"
        if property == "frame" and not self._spec_properties and not self._comparisons:
            result.notes = ["the spec claims nothing, so no result is checked"]
        if property == "hazard-free":
            result.leaves, result.inherits = list(self._leaves), list(self._inherits)
            if example and self._is_diff and self._comparisons["equivalent"].adds_no_hazard:
                result.known = result.known or "the old version breaks the same rules as often"
        return result
