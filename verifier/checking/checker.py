"""Poses all the properties of one kernel, on one chip and in one format, and gathers their results."""

import time
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

from msgspec.structs import astuple

from verifier.checking import comparison
from verifier.checking.calls import Calls, Runs
from verifier.checking.execution import Execution, program_of
from verifier.deciding.ledger import SCRATCH, Ledger
from verifier.errors import InputError, require_known
from verifier.jobs import Subject
from verifier.manifest import blaming
from verifier.options import Options
from verifier.results import Cost, Result
from verifier.terms import FALSE

if TYPE_CHECKING:
    from verifier.checking.job import KernelJob

INVARIANT = "chunk-invariant"
ENTRY_STATE = "the kernel starts as the launch code leaves the chip; Dst and the data registers are arbitrary"
_LATER_CALL = "only in call {}; set `chunks = 1` if `init` comes before every call"
_BUILT_IN = ("frame", "hazard-free", "equivalent", "chips-agree")
_TIMEOUTS_FOR_ALL_CALLS = 4


def check_kernel(job: "KernelJob", options: Options) -> list[Result]:
    with blaming(job.subjects["kernel"].build.origin):
        return _Check(job, options).results()


class _Check:
    def __init__(self, job: "KernelJob", options: Options) -> None:
        self._job, self._subject = job, job.subjects["kernel"]
        self._ledger = Ledger(options, job.regressions)
        self._assumptions = dict.fromkeys([ENTRY_STATE])
        self._costs: dict[str, Cost] = {}
        self._spec_properties: dict[str, None] = {}
        self._writers: comparison.Writers = {}
        self._leaves: dict[str, None] = {}
        self._inherits: dict[str, None] = {}
        self._old_hazards_only = job.comparison_only
        self._asked: set[Hashable] = set()
        self._stores_a_result = False
        # With no spec, nothing declares what one chunk hands to the next.
        self._watches_scratch = bool(self._subject.outputs) and self._subject.build.chunks > 1
        self._carried: set[str] = set()

    def results(self) -> list[Result]:
        self._decide_all_calls()
        self._require_invariant()
        if doubt := self._doubt_about_equivalence():
            self._leave_open(doubt, ["equivalent"])
        properties = [name for name in self._ledger.accounts if name != SCRATCH]
        require_known("property", self._job.known, {*properties, *self._spec_properties, "chips-agree"}, "`known`")
        return [self._result(name) for name in properties]

    def _decide_all_calls(self) -> None:
        options, calls = self._ledger.options, Calls(self._job.subjects)
        deadline = time.monotonic() + _TIMEOUTS_FOR_ALL_CALLS * options.timeout
        for runs in calls:
            if calls.made > 3 and options.only != "fuzz" and time.monotonic() > deadline:
                reason = f"time ran out after {calls.made} calls that differ; lower `chunks`"
                self._leave_open(reason, self._ledger.accounts)
                break
            self._decide(runs, -(-options.cases // calls.expected))
        self._assumptions[calls.bound] = None
        if self._watches_scratch:
            self._assumptions["the scratch rows in the outputs' tiles are filled anew for each chunk"] = None

    def _decide(self, all_runs: Runs, cases: int) -> None:
        runs = dict(all_runs)
        own = runs.pop("kernel")
        problem = own.kernel.problem
        self._spec_properties.update(dict.fromkeys(claim.property for claim in problem.claims))
        for name in self._spec_properties.keys() & {*_BUILT_IN, SCRATCH}:
            raise InputError(f"a spec may not claim '{name}', which is checked for it")
        if self._job.comparison_only:
            problem.claims.clear()
            self._old_hazards_only &= _rules(own) <= _rules(runs["equivalent"])
        if self._subject.spec:
            problem.claims += own.frame_claims()
        problem.claims += own.hazard_claims()
        for role, other in runs.items():
            with_scratch = self._job.comparison_only or self._watches_scratch
            comparison.add_claims(role, own, other, self._writers, with_scratch=with_scratch)
            self._assumptions.update(dict.fromkeys(other.kernel.notes) | other.machine.assumptions)
        self._assumptions.update(dict.fromkeys(own.kernel.notes) | own.machine.assumptions)
        self._stores_a_result |= any(map(comparison.stores_a_result, all_runs.values()))
        if self._watches_scratch and not own.kernel.first_chunk:
            self._carried |= comparison.carried_rows(own)
        self._leaves |= dict.fromkeys(own.machine.changed())
        self._inherits |= dict.fromkeys(own.machine.inherited)

        # A run that stopped short shows nothing, but for the hazards that it had certainly hit by then.
        stopped = {role: other.unsupported for role, other in runs.items()}
        stopped[SCRATCH] = stopped.get("equivalent", "")
        claims, problem.claims = problem.claims, []
        for claim in claims:
            reason = own.unsupported or stopped.get(claim.property)
            if reason:
                self._ledger.account(claim).leave_open(reason, "unsupported")
            if not reason or (claim.word and claim.holds is FALSE):
                problem.claims.append(claim)
        # A repeated call mostly asks just what the first did.
        question = frozenset([*((c.property, c.part, c.holds) for c in problem.claims), *problem.assumptions])
        if self._subject.build.chunks > 1 or question not in self._asked:
            self._asked.add(question)
            self._ledger.decide(problem, cases)
        for role, run in all_runs.items():
            for hazard in [hazard for hazard in run.machine.hazards if hazard.blinding][:1]:
                affected = self._ledger.accounts.keys() - {"hazard-free"} if run is own else [role]
                self._leave_open(f"{hazard.word.where}: {hazard.message}; is `init` missing?", affected)
        self._costs = {
            role: Cost(*astuple(run.cost)) for role, run in (runs | {"kernel": own}).items() if not run.unsupported
        }

    def _leave_open(self, reason: str, properties: Iterable[str]) -> None:
        for property in properties:
            for account in self._ledger.accounts[property].values():
                account.leave_open(reason)

    def _doubt_about_equivalence(self) -> str:
        """Why equal results would not show that the two kernels do the same, if so."""
        if (other := self._job.subjects.get("equivalent")) is None:
            return ""
        if not self._stores_a_result and _bits(self._subject) != _bits(other):
            return "the instructions differ, but neither kernel stores to a cell that is compared"
        for row, account in self._ledger.accounts.get(SCRATCH, {}).items():
            if row in self._carried and account.verdict not in ("proved", "tested"):
                return f"a later chunk reads Dst row {row}, which the two may leave differently: add it to `outputs`"
        return ""

    def _require_invariant(self) -> None:
        """A chunked spec's steps assume its invariant, so they prove nothing without it."""
        spec, accounts = self._subject.spec, self._ledger.accounts
        if not (spec and spec.chunked) or self._job.comparison_only:
            return
        if INVARIANT not in self._spec_properties:
            raise InputError(f"the chunked spec '{spec.name}' must claim '{INVARIANT}'")
        if (verdict := accounts[INVARIANT][""].verdict) != "proved":
            for account in (accounts[name][""] for name in self._spec_properties):
                if account.verdict == "proved":
                    account.leave_open(f"its induction rests on {INVARIANT}, which is {verdict}")

    def _result(self, property: str) -> Result:
        other = self._job.subjects.get(property)
        chips = [self._subject.chip, *([other.chip] if other else [])]
        details: dict[str, Any] = self._ledger.summary(property)
        details["assumptions"] = list(dict.fromkeys([*self._assumptions, *(a for c in chips for a in c.assumptions)]))
        if other:
            details["against"] = other.kernel if property == "equivalent" else other.chip.name
            details |= comparison.breakdown(self._ledger, property, self._writers)
        if property == "hazard-free":
            details |= {"leaves": list(self._leaves), "inherits": list(self._inherits)}
        if property == "equivalent":
            details |= {"cost": self._costs.get("kernel"), "reference_cost": self._costs.get(property)}
            if lender := self._subject.chip.latencies_from:
                details["notes"] = [f"{self._job.chip} has no latencies of its own: cycles use those of {lender}"]
        if (example := details["counterexample"]) and example.chunk and self._subject.build.chunks == 1:
            example.summary = f"{example.summary} ({_LATER_CALL.format(example.chunk + 1)})"
        result = self._job.result(property, **details)
        if property == "hazard-free" and result.verdict == "refuted" and self._old_hazards_only:
            result.known = result.known or "the old version breaks the same rules as often"
        return result


def _bits(subject: Subject) -> object:
    program = program_of(subject)
    return [[word.bits for word in stream] for stream in (program.init, *program.calls)], program.schedule


def _rules(run: Execution) -> Counter[tuple[str, int]]:
    """How often each rule is broken by each opcode."""
    return Counter((hazard.rule, hazard.word.bits >> 24) for hazard in run.machine.hazards)
